"""An uploaded file, with the controls that say what its columns are."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import cycle
from typing import Any, NamedTuple, get_args

import pandas as pd
import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from toxaudit.dashboard import tables
from toxaudit.dashboard import widgets as ui
from toxaudit.dashboard.messages import CONTROLS
from toxaudit.dashboard.uploads import on_disk, uploaded_sheets, uploaded_table
from toxaudit.data.columns import NO_COLUMN, USUAL_NAMES, Columns, find_layout
from toxaudit.data.formats.source import Quotes, ReadOptions
from toxaudit.data.joining import JoinBy
from toxaudit.data.labels import label_lists, reads_as_labels
from toxaudit.data.scores import ScoreRequest, likely_scores
from toxaudit.data.tables import SUFFIXES, TableFile
from toxaudit.data.times import UTC, DateOrder
from toxaudit.metrics.calibration import ScoreKind

TYPES = [suffix[1:] for suffix in SUFFIXES]
KINDS = {
    "probability": "Probabilities, 0 to 1",
    "logit": "Logits",
    "ordinal": "Ratings, such as 0 to 7",
    "label": "Hard labels",
}
MOST_LABEL_VALUES = 50


class Joining(NamedTuple):
    scores: ScoreRequest
    columns: Columns
    by: JoinBy | None


class Preview:
    def __init__(self, file: UploadedFile) -> None:
        self.file, self.key = file, file.file_id
        self.options = self._options()
        self.table: pd.DataFrame = uploaded_table(file, self.options)
        self.key += f" {self.options}"
        self.header = list(self.table.columns)
        self.layout = find_layout(self.header, Columns())
        ui.say(f"{file.name}: the first rows of {len(self.table):,}.", "quiet")
        tables.words(self.table.head(3).map(lambda cell: cell[:80]), "The first rows")

    @contextmanager
    def on_disk(self) -> Iterator[TableFile]:
        with on_disk(self.file.name, self.file.getvalue()) as path:
            yield TableFile(path, self.options)

    def columns(self) -> Columns:
        roles = {}
        for column, role in zip(cycle(st.columns(3)), [role for role, names in USUAL_NAMES.items() if names]):
            with column:
                roles[role] = self._role(role)
        with st.expander("Categories, raters, segments, clusters, authors and times"):
            more = self._more()
        label_columns = more.categories or more.raters or [name for name in [roles["label"]] if name != NO_COLUMN]
        if more.categories or more.raters:
            roles["label"] = NO_COLUMN
        toxic_values: list[str] = []
        if label_columns:
            label = pd.concat([self.table[name] for name in label_columns])
            values = sorted({word for own in label_lists(label.str.strip()).values() for word in own})
            if not reads_as_labels(label) and len(values) <= MOST_LABEL_VALUES:
                toxic_values = st.multiselect(**self._control("--toxic-values"), options=values)
        hint = "With none, groups come from English identity terms in the text."
        groups = st.multiselect(
            **self._control("--group-columns"), options=self.header, default=self.layout.groups, help=hint
        )
        # Wikipedia's six label columns are read together unless the user picks another.
        together = self.layout.any_of_labels and roles["label"] == self.layout.roles["label"]
        chosen: dict[str, Any] = roles | ({"label": None} if together else {})
        return replace(more, toxic_values=toxic_values, groups=groups or [NO_COLUMN], **chosen)

    def _more(self) -> Columns:
        def several(flag: str) -> list[str]:
            return st.multiselect(**self._control(flag), options=self.header)

        left, middle, right = st.columns(3)
        with left:
            categories, authors, cluster = several("--categories"), several("--author-groups"), self._role("cluster")
        with middle:
            rater, raters = self._role("rater"), several("--rater-columns")
            share = st.number_input(**self._control("--toxic-share"), min_value=0.01, max_value=1.0, value=0.5)
        with right:
            segment, detect = self._role("segment"), st.checkbox(**self._control("--detect-language"))
        with left:
            time = self._role("time")
        with middle:
            order = self.date_order()
        zone = right.text_input(**self._control("--timezone"), placeholder=UTC) or None
        found = Columns(cluster=cluster, segment=segment, detect_language=detect, categories=categories)
        return replace(
            found,
            rater=rater,
            raters=raters,
            toxic_share=share,
            author_groups=authors,
            time=time,
            date_order=order,
            timezone=zone,
        )

    def date_order(self) -> DateOrder | None:
        return st.selectbox(**self._control("--date-order"), options=get_args(DateOrder), index=None, width=320)

    def scores(self, columns: Columns) -> ScoreRequest:
        taken = {*columns.named, *self.layout.any_of_labels}
        free = self.table[[name for name in self.header if name not in taken]]
        guessed = likely_scores(free, self.table.get(str(columns.label)))
        left, right = st.columns([2, 1])
        chosen = left.multiselect(
            **self._control("--scores"),
            options=self.header,
            default=guessed,
            accept_new_options=True,
            help="One for each model. For one model with categories, type CATEGORY=COLUMN for each.",
        )
        kind = right.selectbox(
            **self._control("--score-kind"), options=get_args(ScoreKind), format_func=KINDS.__getitem__
        )
        hint = "For columns that are categories of one model."
        maximum = len(chosen) > 1 and st.checkbox(**self._control("--max"), help=hint)
        name = toxic_output = ""
        if maximum or len(chosen) == 1 or any(entry not in self.header and "=" in entry for entry in chosen):
            name = st.text_input(**self._control("--name"), placeholder="The column's")
        if kind == "label" or any(
            column.endswith("score") and f"{column.removesuffix('score')}label" in self.header for column in chosen
        ):
            hint = "For hard labels in words, or a score that is the confidence in whichever label won."
            toxic_output = st.text_input(**self._control("--toxic-output"), help=hint)
        hint = "Tick it if a reply's results are parts of one comment. Otherwise each is a comment."
        merge = any(".1." in column for column in self.header) and st.checkbox(
            **self._control("--merge-entries"), help=hint
        )
        return ScoreRequest(chosen, kind, name or None, maximum, toxic_output or None, merge)

    def joining(self) -> Joining:
        left, middle, right = st.columns(3)
        with left:
            id_column = self._role("id")
        with middle:
            columns = Columns(text=self._role("text"), id=id_column)
        options = [None, *get_args(JoinBy)]
        by = right.selectbox(
            **self._control("--join"), options=options, format_func=lambda by: by or "id, or else exact text"
        )
        return Joining(self.scores(columns), columns, by)

    def _options(self) -> ReadOptions:
        sheets, sheet, encoding, quotes = uploaded_sheets(self.file), None, None, None
        with st.container(horizontal=True, vertical_alignment="bottom"):
            if len(sheets) > 1:
                sheet = st.selectbox(**self._control("--sheet"), options=sheets, width=320)
            elif not sheets:
                encoding = st.text_input(**self._control("--encoding"), placeholder="Detected", width=160) or None
                quotes = st.selectbox(
                    **self._control("--quotes"), options=get_args(Quotes), index=None, placeholder="Detected", width=160
                )
            return ReadOptions(encoding, sheet, not st.checkbox(**self._control("--no-header")), quotes)

    def _control(self, flag: str) -> dict[str, Any]:
        """Labelled as error messages call it."""
        return {"label": CONTROLS[flag], "key": f"{flag} {self.key}"}

    def _role(self, role: str) -> str:
        options = [NO_COLUMN, *self.header]
        guessed = options.index(self.layout.roles.get(role, NO_COLUMN))
        return st.selectbox(**self._control(f"--{role}-column"), options=options, index=guessed)
