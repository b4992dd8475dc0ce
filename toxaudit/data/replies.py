"""A vendor's reply may hold a list of results. Each is a comment of its own, unless the user says otherwise."""

import re
from dataclasses import replace

import pandas as pd

from toxaudit.data.columns import Columns, find_layout
from toxaudit.data.scores import MERGE_ADVICE, ScoreRequest
from toxaudit.data.tables import TableFile
from toxaudit.errors import UserError

ENTRY = "entry in its reply"
_ENTRY_COLUMN = re.compile(r"((?:.*\.)?(?:results|ResultList))\.(\d{1,6})\.(.+)", re.DOTALL)


def comments_in(file: TableFile, columns: Columns, scores: ScoreRequest | None = None) -> pd.DataFrame:
    """The file's table, with a row for each comment."""
    wanted = (*columns.named, *(scores.columns if scores else ()))
    table = TableFile(file.path, replace(file.options, wanted=wanted)).read()
    if not scores or not scores.columns or scores.merge_entries:
        return table
    entries: dict[int, dict[str, str]] = {}
    for column in table.columns:
        if found := _ENTRY_COLUMN.fullmatch(column):
            entries.setdefault(int(found[2]), {})[column] = f"{found[1]}.0.{found[3]}"
    return _separated(table, entries, columns) if len(entries) > 1 else table


def _separated(table: pd.DataFrame, entries: dict[int, dict[str, str]], columns: Columns) -> pd.DataFrame:
    """`entries` has, for each place in the list, its columns' old names and new ones."""
    shared = table.drop(columns=[column for own in entries.values() for column in own])
    if {"text", "label"} & find_layout(list(shared.columns), Columns()).roles.keys() or columns.label in shared:
        raise UserError(f"Some rows have one comment but several results. {MERGE_ADVICE}")
    parts = []
    for place, own in sorted(entries.items()):
        present = (table[list(own)] != "").any(axis=1) | (place == min(entries))  # an error has no result, and stays
        parts.append(shared.join(table[list(own)].rename(columns=own)).assign(**{ENTRY: str(place + 1)})[present])
    rows = pd.concat(parts).sort_index(kind="stable").fillna("")
    rows.attrs["notes"] = [
        *table.attrs["notes"],
        f"The {len(table):,} replies hold {len(rows):,} results, each a comment.",
    ]
    return rows.set_axis(range(1, len(rows) + 1))
