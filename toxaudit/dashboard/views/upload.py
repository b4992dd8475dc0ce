"""The parts of Data that take uploads: confirm the guessed columns against a preview, then import."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import get_args

import pandas as pd
import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from toxaudit.dashboard import state
from toxaudit.dashboard import widgets as ui
from toxaudit.dashboard.uploads import on_disk, uploaded_table
from toxaudit.data import parse
from toxaudit.data.columns import NO_COLUMN, Columns, find_layout
from toxaudit.data.joining import JoinBy
from toxaudit.data.scores import ScoreRequest, likely_scores
from toxaudit.data.tables import SUFFIXES, TableFile
from toxaudit.errors import UserError
from toxaudit.importing.tables import ImportRequest, ScoresFile, add_scores, import_file
from toxaudit.metrics.calibration import ScoreKind
from toxaudit.store.run import Run
from toxaudit.store.workspace import Workspace, default_run_name

TYPES = [suffix[1:] for suffix in SUFFIXES]
ROLES = {
    "text": "Comment",
    "label": "Label (the truth)",
    "id": "Id",
    "split": "Split",
    "weight": "Weight",
    "stratum": "Stratum",
}
KINDS = {
    "probability": "Probabilities, 0 to 1",
    "logit": "Logits",
    "ordinal": "Ratings, such as 0 to 7",
    "label": "Hard labels",
}
MOST_LABEL_VALUES = 50


class Upload:
    """A file, previewed."""

    def __init__(self, file: UploadedFile) -> None:
        self.file, self.key = file, file.file_id
        with st.expander("Encoding and sheet"), st.container(horizontal=True):
            self.encoding = st.text_input("Encoding", key=f"encoding {self.key}", placeholder="Detected") or None
            self.sheet = st.text_input("Sheet", key=f"sheet {self.key}", placeholder="The only one") or None
        self.table: pd.DataFrame = uploaded_table(file, self.encoding, self.sheet)
        self.header = list(self.table.columns)
        self.layout = find_layout(self.header, Columns())
        ui.say(f"{file.name} has {len(self.table):,} rows. The first five:", "quiet")
        ui.frame(self.table.head())

    def role(self, role: str) -> str:
        options = [NO_COLUMN, *self.header]
        return st.selectbox(
            ROLES[role], options, options.index(self.layout.roles.get(role, NO_COLUMN)), key=f"{role} {self.key}"
        )

    def scores(self, taken: list[str]) -> ScoreRequest:
        left, right = st.columns([2, 1])
        guessed = likely_scores(self.table.drop(columns=[name for name in taken if name in self.header]))
        chosen = left.multiselect("Score columns, one for each model", self.header, guessed, key=f"scores {self.key}")
        kind = right.selectbox(
            "The scores are", get_args(ScoreKind), format_func=KINDS.__getitem__, key=f"kind {self.key}"
        )
        maximum = len(chosen) > 1 and st.checkbox(
            "These are categories of one model: take the highest", key=f"max {self.key}"
        )
        name = (
            st.text_input("The model's name", key=f"name {self.key}", placeholder="The column's")
            if maximum or len(chosen) == 1
            else ""
        )
        return ScoreRequest(chosen, kind, name or None, maximum)

    def joining(self) -> tuple[ScoreRequest, Columns, JoinBy | None]:
        left, middle, right = st.columns(3)
        with left:
            id_column = self.role("id")
        with middle:
            text = self.role("text")
        by = right.selectbox(
            "Join by",
            [None, *get_args(JoinBy)],
            format_func=lambda by: by or "id, or else exact text",
            key=f"join {self.key}",
        )
        return self.scores([id_column, text]), Columns(text=text, id=id_column), by


def _on_disk(file: UploadedFile) -> AbstractContextManager[Path]:
    return on_disk(file.name, file.getvalue())


def new_run(workspace: Workspace) -> None:
    left, right = st.columns(2)
    first = left.file_uploader("Comments and labels, with or without scores", TYPES)
    second = right.file_uploader("Scores, if they are in a file of their own", TYPES)
    if not first:
        ui.say(
            "CSV, Excel, Parquet or JSON, with one row for each comment. Saved replies from vendors work as they are.",
            "quiet",
        )
        return
    try:
        main = Upload(first)
        columns = _columns(main)
        taken = [*main.layout.roles.values(), *main.layout.any_of_labels, *columns.groups, str(columns.label)]
        scores = ScoreRequest(()) if second else main.scores(taken)
        other = Upload(second) if second else None
        joining = other.joining() if other else None
        flagged_only = st.checkbox(
            "This file holds only comments that were flagged or reported",
            help="Rates will then carry a warning that they do not describe all traffic.",
        )
        name = st.text_input("Name for this run", default_run_name(first.name), key=f"run {main.key}")
        if st.button("Import and audit", type="primary", disabled=not (joining[0] if joining else scores).columns):
            with _on_disk(first) as path, _on_disk(second or first) as other_path, ui.Progress() as progress:
                source = (
                    ScoresFile(TableFile(other_path, other.encoding, other.sheet), *joining)
                    if other and joining
                    else None
                )
                request = ImportRequest(
                    TableFile(path, main.encoding, main.sheet),
                    name,
                    scores,
                    columns,
                    flagged_only=flagged_only,
                    scores_file=source,
                )
                _open(import_file(workspace, request, progress), progress.messages)
    except UserError as error:
        ui.say(error, "error")


def more_scores(workspace: Workspace, run: Run) -> None:
    if file := st.file_uploader("Another model's scores for the same comments", TYPES):
        try:
            upload = Upload(file)
            joining = upload.joining()
            if st.button("Add to this run", type="primary", disabled=not joining[0].columns):
                with _on_disk(file) as path, ui.Progress() as progress:
                    source = ScoresFile(TableFile(path, upload.encoding, upload.sheet), *joining)
                    _open(add_scores(workspace, run.name, source, progress, replace=False), progress.messages)
        except UserError as error:
            ui.say(error, "error")


def _columns(upload: Upload) -> Columns:
    roles = {}
    for column, role in zip(st.columns(3) + st.columns(3), ROLES, strict=True):
        with column:
            roles[role] = upload.role(role)
    toxic_values: list[str] = []
    if roles["label"] != NO_COLUMN:
        label = upload.table[roles["label"]]
        values = sorted(set(label.str.strip().unique()) - {""})
        if not parse.reads_as_labels(label) and len(values) <= MOST_LABEL_VALUES:
            toxic_values = st.multiselect("Which labels mean toxic?", values, key=f"toxic {upload.key}")
    hint = "With none, groups come from English identity terms in the text."
    groups = st.multiselect("Group columns", upload.header, upload.layout.groups, help=hint, key=f"groups {upload.key}")
    # Wikipedia's six label columns are read together unless the user picks another.
    together = upload.layout.any_of_labels and roles["label"] == upload.layout.roles["label"]
    return Columns(
        toxic_values=toxic_values, groups=groups or [NO_COLUMN], **roles | ({"label": None} if together else {})
    )


def _open(run: Run, messages: list[str]) -> None:
    state.change(run=run.name)
    st.session_state.update({"go to": "overview", "just imported": messages})
    st.rerun()
