"""What do I hand to a colleague or a regulator?"""

from functools import cache, partial

import streamlit as st

from toxaudit.audit.descriptions import has_seeds
from toxaudit.dashboard import widgets as ui
from toxaudit.dashboard.context import Context
from toxaudit.policy import tuning
from toxaudit.policy.files import POLICY_FILE
from toxaudit.policy.rules_file import starting_rules
from toxaudit.report.dictionary import COLUMNS, FILES
from toxaudit.report.export import export_files, zipped
from toxaudit.report.html import report_html

NO_BASELINE = "No comparison"


def show(context: Context) -> None:
    audit, point, run = context.audit, context.point, context.run
    ui.say(f"Everything here is for the policy on screen. {tuning.describe(point, run)}", "answer")
    left, right = st.columns(2, vertical_alignment="bottom")
    baseline = left.selectbox(
        "Compare the other models with", [NO_BASELINE, *context.models], disabled=len(context.models) < 2
    )
    with_text = right.toggle(
        "Include comment text",
        disabled=not run.manifest.has_text,
        help="In the report's examples and in predictions.csv.",
    )
    compared = baseline != NO_BASELINE and len(context.models) > 1

    # Made on the first click, on another thread, from the settings that drew this page.
    files = cache(lambda: export_files(audit, point, baseline if compared else None, with_text=with_text))
    report = cache(lambda: report_html(audit, point, with_text=with_text))

    def file(name: str) -> bytes:
        return context.policy(point).to_json() if name == POLICY_FILE else files()[name]

    with st.container(horizontal=True):
        ui.download("The report", f"{run.name}-report.html", report, type="primary")
        ui.download(
            "Everything, as one zip", f"{run.name}-audit.zip", lambda: zipped(files() | {"report.html": report()})
        )
    ui.say("The report is one HTML file that opens offline. Its first page is written for a director.", "quiet")

    st.subheader("Single files")
    absent = {
        "comparison.csv": not compared,
        "comparison_matched.csv": not compared,
        "daily.csv": not context.data.labelled,
    }
    absent["seeds.csv"] = not has_seeds(audit)
    for name, description in FILES.items():
        if not absent.get(name):
            button, text = st.columns([1, 2.4], vertical_alignment="center")
            with button:
                ui.download(name.replace("_", " "), name, partial(file, name), width="stretch")
            with text:
                ui.say(description)
    with st.expander("What each column means"):
        ui.bullets(f"{column}: {meaning}" for column, meaning in COLUMNS.items())

    if context.data.labelled:
        st.subheader("A release gate for your CI")
        ui.say(
            f"Save these rules beside {POLICY_FILE}, tighten them, then run: "
            f"toxaudit gate {run.name} --rules rules.toml"
        )
        ui.download("Starting rules", "rules.toml", lambda: starting_rules(audit, point).encode())
