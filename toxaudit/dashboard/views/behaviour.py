"""Does it pass the functional tests and identity swaps?"""

import pandas as pd
import streamlit as st

from toxaudit.audit.data import AuditData
from toxaudit.dashboard import widgets as ui
from toxaudit.dashboard.context import Context
from toxaudit.dashboard.uploads import on_disk
from toxaudit.data.tables import SUFFIXES, read_table
from toxaudit.data.writing import to_csv
from toxaudit.explain.behaviour import BUILT_IN, HATECHECK, HOW_TO_IMPORT, Suite, case_table, is_suite
from toxaudit.explain.pass_rates import HARMLESS_CASES, TOXIC_CASES
from toxaudit.stats.sample import ALL
from toxaudit.wording import percent

OWN, FILE = "This run's own cases", "A file of cases"
SOURCES = {"The built-in suite": BUILT_IN, "HateCheck (downloaded once)": HATECHECK, OWN: None}
BY_TEMPLATE = "Lines are 95% intervals over templates, since cases from one template stand or fall together."


def show(context: Context) -> None:
    headline = st.container()
    suite = _suite(context)
    if not suite:
        return
    waiting = [name for name in context.models if not suite.is_scored(name)]
    if waiting and not st.button("Run the tests", type="primary"):
        with headline:
            ui.say(
                f"{len(suite.cases):,} test cases are ready. Running them loads each model, "
                "and takes a few seconds for each.",
                "answer",
            )
        return
    with ui.Progress() as progress:
        for name in context.models:
            suite.score(name, progress)
    tables = context.shared(Suite.tables, suite, context.audit.points)
    if "suite.csv" in tables:
        passes = tables["suite.csv"]
        model = context.model if context.model in set(passes["model"]) else passes["model"].iloc[0]
        with headline:
            ui.say(
                _answer(passes[(passes["model"] == model) & (passes["group"] == ALL)], context.view.threshold), "answer"
            )
        _results(context, tables)
    else:
        with headline:
            ui.say("These models are only imported scores, and have none for these cases.", "answer")
    ui.say(HOW_TO_IMPORT, "quiet")
    ui.download("Download the cases", "cases.csv", lambda: to_csv(suite.table))


def _suite(context: Context) -> Suite | None:
    offered = [*(name for name in SOURCES if name != OWN), FILE]
    if is_suite(context.run):
        offered.insert(0, OWN)
    source = ui.pick("Cases", offered, f"cases {context.run.name}", width=320)
    if SOURCES.get(source) == BUILT_IN:
        ui.say(
            "Generated from model-written templates, and labelled by template. It finds weaknesses, "
            "and does not measure real traffic.",
            "quiet",
        )
    if source != FILE:
        return context.shared(_named_suite, context.data, SOURCES[source])
    upload = st.file_uploader("Cases in HateCheck's layout", [suffix[1:] for suffix in SUFFIXES])
    if not upload:
        return None
    return context.shared(_uploaded_suite, context.data, upload.name, upload.getvalue())


def _named_suite(data: AuditData, source: str | None) -> Suite:
    return Suite(data, case_table(data.run, source))


def _uploaded_suite(data: AuditData, name: str, content: bytes) -> Suite:
    with on_disk(name, content) as path:
        return Suite(data, read_table(path))


def _answer(overall: pd.DataFrame, threshold: float) -> str:
    rows = overall.set_index("test")
    weakest = rows.drop([ALL, TOXIC_CASES, HARMLESS_CASES], errors="ignore").sort_values("pass_rate").iloc[0]
    return (
        f"At {threshold:g}, {weakest['model']} passes {percent(rows['pass_rate'][ALL])} of {rows['n'][ALL]:,} "
        "cases. It is weakest on "
        f"“{weakest.name}”: {percent(weakest['pass_rate'])} ({percent(weakest['low'])} to {percent(weakest['high'])})."
    )


def _results(context: Context, tables: dict[str, pd.DataFrame]) -> None:
    passes, swaps, charts = tables["suite.csv"], tables["swaps.csv"], context.charts
    section = ui.section(["By test", "By group", "Identity swaps", "Cases"], "behaviour section")
    if section == "By test":
        ui.chart(charts.shares(passes[passes["group"] == ALL], "pass_rate", "test", "Cases passed"), "suite-by-test")
    elif section == "By group":
        test = ui.pick("Test", list(passes["test"].unique()), "behaviour test", width=320)
        ui.chart(charts.shares(passes[passes["test"] == test], "pass_rate", "group", "Cases passed"), "suite-by-group")
    elif section == "Identity swaps" and len(swaps):
        on = ui.pick("Swaps on", list(swaps["on"].unique()), "swaps on", width=320)
        ui.chart(charts.shares(swaps[swaps["on"] == on], "flip_rate", "group", "Swaps that flip the decision"), "swaps")
    elif section == "Identity swaps":
        ui.say("No template in these cases is filled with more than one group.")
    elif st.toggle("Show the cases, some of which are offensive"):
        ui.table(tables["results.csv"].sort_values("passed", kind="stable"), "results")
    ui.say(f"A toxic case passes when it is flagged, and a harmless one when it is not. {BY_TEMPLATE}", "quiet")
