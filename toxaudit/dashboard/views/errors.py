"""Which comments does it get wrong, and what do they share?"""

from dataclasses import replace

import numpy as np
import pandas as pd
import streamlit as st

from toxaudit.audit.audit import Audit
from toxaudit.dashboard import widgets as ui
from toxaudit.dashboard.context import Context
from toxaudit.data.writing import to_csv
from toxaudit.explain import error_analysis
from toxaudit.importing.tables import add_terms
from toxaudit.report.charts import Chart
from toxaudit.report.plots.spreads import lexicon_histograms, subjectivity_boxes
from toxaudit.stats.sample import ALL
from toxaudit.store.workspace import Workspace
from toxaudit.text.subjectivity import installed_sources
from toxaudit.text.terms import Lexicon
from toxaudit.wording import percent

MOST_SHOWN = 500
BOTH = "both kinds"
KINDS = {BOTH: "Both kinds", "false positive": "Harmless, but flagged", "false negative": "Toxic, but missed"}


def show(context: Context) -> None:
    context.data.require_labels()
    sections = {"Mistakes": _errors}
    if context.run.manifest.has_text:
        sections |= {"Groups nobody listed": _unlisted, "Subjectivity": _subjectivity}
    sections[ui.section(list(sections), "errors section")](context)


def _filters(context: Context) -> tuple[str, error_analysis.Filter]:
    has_text = context.run.manifest.has_text
    left, middle, right = st.columns(3)
    with left:
        kind = ui.pick("Mistake", list(KINDS), "errors outcome", format_func=KINDS.__getitem__)
    with middle:
        group = ui.pick("Group", [ALL, *context.groups], "errors group")
    chosen = error_analysis.Filter(
        error_analysis.ERRORS if kind == BOTH else (kind,), right.text_input("Text contains", disabled=not has_text)
    )
    left, middle, right = st.columns(3, vertical_alignment="center")
    values = context.audit.models[context.model].level_values
    ends = (float(np.floor(values.min(initial=0))), float(np.ceil(values.max(initial=1))))
    score = left.slider("Score", *ends, ends)
    subjectivity = middle.slider(
        "Subjectivity", 0.0, 1.0, (0.0, 1.0), disabled=not has_text, help="0 is a plain statement, 1 pure opinion."
    )
    disputed = right.toggle("Only where another model disagrees", disabled=len(context.models) < 2)
    return group, replace(chosen, score=score, subjectivity=subjectivity, only_disputed=disputed)


def _errors(context: Context) -> None:
    headline = st.container()
    group, chosen = _filters(context)
    table = context.shared(error_analysis.error_table, context.audit, context.model, chosen, group)
    counts = table["outcome"].value_counts()
    parts = {"false positive": "flags {:,} harmless comments", "false negative": "misses {:,} toxic comments"}
    where = "" if group == ALL else f" in the group “{group}”"
    unfiltered = replace(chosen, score=(0, 1)) == error_analysis.Filter(chosen.outcomes, score=(0, 1))
    filtered = "" if unfiltered else ", of those that match the filters"
    with headline:
        found = " and ".join(parts[kind].format(counts.get(kind, 0)) for kind in chosen.outcomes)
        ui.say(
            f"At {context.view.threshold:g}, {context.model} {found}{where}{filtered}. The surest mistakes come first.",
            "answer",
        )
    hint = "Comments labelled toxic are hidden, here and in the CSV, until you ask."
    hide = context.run.manifest.has_text and not st.toggle("Show toxic text", help=hint)
    shown = context.shared(_surest, context.audit, context.model, chosen, group)
    wide_text = {"text": st.column_config.TextColumn(width="large")}
    # Streamlit wraps text only in rows of over 64 pixels.
    ui.frame(_arranged(shown, hide), column_config=wide_text, row_height=96, height=620)
    ui.download(
        "Download CSV", "errors.csv", lambda: to_csv(_arranged(error_analysis.described(context.data, table), hide))
    )
    if context.run.manifest.has_text:
        ui.say("Double-click a comment to read all of it.", "quiet")
    if len(shown) < len(table):
        ui.say(f"The table has the {MOST_SHOWN:,} surest of each kind. The CSV has all {len(table):,}.", "quiet")


def _surest(audit: Audit, model: str, chosen: error_analysis.Filter, group: str) -> pd.DataFrame:
    table = error_analysis.error_table(audit, model, chosen, group)
    return error_analysis.described(audit.data, table.groupby("outcome").head(MOST_SHOWN))


def _arranged(table: pd.DataFrame, hide_toxic: bool) -> pd.DataFrame:
    if hide_toxic:
        table = table.assign(text=table["text"].mask(table["label"] == 1, "(hidden: labelled toxic)"))
    first = [name for name in ("outcome", "score", "text", "groups") if name in table]
    return table[first + [name for name in table if name not in first]]


def _unlisted(context: Context) -> None:
    with st.spinner("Searching the harmless comments"):
        found = context.shared(error_analysis.unlisted_terms, context.data, context.point)
    if found.empty:
        ui.say(
            f"No word or phrase makes {context.model} flag harmless comments far more than chance explains. "
            "A rare one could still be missed.",
            "answer",
        )
        return
    top = found.iloc[0]
    ui.say(
        f"Harmless comments with “{top['term']}” are flagged {percent(top['fpr'])} of the time, against "
        f"{percent(top['expected_fpr'])} for others of their length. {len(found):,} words or phrases stand out in all.",
        "answer",
    )
    ui.table(found, "over-flagged-terms")
    ui.say(
        "Some are insults used harmlessly, and some name people. At most 1 in 20 is expected to be chance. "
        "They were picked for being extreme, so fresh comments may show a little less.",
        "quiet",
    )
    left, right = st.columns([2, 1], vertical_alignment="bottom")
    term = left.selectbox("Audit a term as a group, with no retraining", list(map(str, found["term"])))
    if right.button("Add as a group"):
        with ui.Progress() as progress:
            add_terms(Workspace(), context.run.name, Lexicon({f"term: {term}": [term]}), progress)
        st.rerun()


def _subjectivity(context: Context) -> None:
    sources = installed_sources()
    source = st.selectbox("Lexicon", sources, width=220) if len(sources) > 1 else sources[0]
    with st.spinner("Measuring subjectivity"):
        table = context.shared(error_analysis.subjectivity_boxes, context.data, context.point, source)
        spread = context.shared(error_analysis.subjectivity_spread, context.data)
    medians = table[table["identity_term"] == "with"].set_index("outcome")
    if {"false positive", "true positive"} <= set(medians.index):
        wrong, right = medians.loc["false positive"], medians.loc["true positive"]
        ui.say(
            "Among flagged comments with an identity term, "
            f"the {wrong['n']:,} harmless ones have a median subjectivity of "
            f"{wrong['median']:.2f}, and the {right['n']:,} toxic ones {right['median']:.2f}.",
            "answer",
        )
    else:
        ui.say("Too few flagged comments have an identity term to compare the harmless ones with the toxic.", "answer")
    ui.chart(Chart(subjectivity_boxes(table), table), "subjectivity")
    ui.say(
        "SS-BERT rests on wrongly flagged mentions being less subjective than real attacks. "
        "Subjectivity comes from an English lexicon, and identity words move it too.",
        "quiet",
    )
    st.subheader("Subjectivity in the whole run")
    ui.chart(Chart(lexicon_histograms(spread), spread), "lexicons")
