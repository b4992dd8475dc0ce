"""What is in this run, and how do I bring my own?"""

import streamlit as st

from toxaudit.audit.data_quality import repeats, shortfalls, summary_table
from toxaudit.audit.descriptions import model_table
from toxaudit.dashboard import state
from toxaudit.dashboard import widgets as ui
from toxaudit.dashboard.context import Context
from toxaudit.dashboard.views import upload
from toxaudit.stats.sample import ALL
from toxaudit.store.workspace import Workspace
from toxaudit.training.train import TrainRequest, train
from toxaudit.wording import percent

THIS_RUN, NEW_RUN, MORE_SCORES = "This run", "Bring your own", "Add scores to this run"
ROWS_READ_AT_ONCE = 100_000


def welcome(workspace: Workspace) -> None:
    st.title("toxaudit")
    ui.say("There are no runs yet. Build the demo to look around, or bring a file of your own.", "answer")
    if st.button("Build the demo", type="primary"):
        with ui.Progress() as progress:
            state.change(run=train(workspace, TrainRequest(), progress).name)
        st.rerun()
    ui.say("The demo trains five models on synthetic comments, in about two minutes.", "quiet")
    st.subheader(NEW_RUN)
    upload.new_run(workspace)


def show(context: Context) -> None:
    section = ui.section([THIS_RUN, NEW_RUN, MORE_SCORES], "data section")
    if section == NEW_RUN:
        upload.new_run(Workspace())
    elif section == MORE_SCORES:
        upload.more_scores(Workspace(), context.run)
    else:
        _summary(context)


def _summary(context: Context) -> None:
    run, table = context.run, context.shared(summary_table, context.data)
    toxic, harmless = (table.loc[table["group"] == ALL, kind].sum() for kind in ("toxic", "harmless"))
    labels = (
        f"{percent(toxic / (toxic + harmless))} of the labelled ones toxic"
        if toxic + harmless
        else "none of them labelled"
    )
    ui.say(
        f"{run.name} has {run.manifest.rows:,} comments from {run.manifest.source}, {labels}. Groups: "
        f"{len(run.groups.names)}. Models: {len(run.models)}.",
        "answer",
    )
    st.subheader("Problems in the data")
    problems = context.shared(shortfalls, context.data)
    if run.manifest.rows <= ROWS_READ_AT_ONCE or st.toggle("Look for repeats and conflicting labels, in every comment"):
        problems = [*context.shared(repeats, context.data), *problems]
        problems = problems or ["No repeats, conflicting labels or tiny groups were found."]
    ui.bullets(problems)
    st.subheader("By group, split and label")
    ui.table(table, "summary")
    if run.models:
        st.subheader("Models")
        ui.table(model_table(context.audit), "models")
    st.subheader("How the file was read")
    ui.bullets(run.manifest.notes)
