"""Each comment's segment, from a column or from its language."""

import pandas as pd

from toxaudit.data import cells, limits
from toxaudit.data.groups import RESERVED_NAMES
from toxaudit.errors import UserError
from toxaudit.text.language import UNKNOWN, languages

DETECTED = "(detected language)"  # in place of a column's name
FEWEST_DETECTED = 30  # comments; a language with fewer, and under 1% of them, is as likely a slip of the detector


def in_column(column: pd.Series) -> pd.Series:
    return cells.typed(column).mask(cells.is_missing(column), UNKNOWN)


def from_column(column: pd.Series) -> pd.Series:
    names = in_column(column)
    cells.refuse(column, names.isin(RESERVED_NAMES), "cannot name a segment, since the audit uses it. Rename it.")
    if (count := names.nunique()) > limits.SEGMENTS:
        raise UserError(
            f"Column '{column.name}' has {count:,} different values, which is over the limit of {limits.SEGMENTS} "
            "segments. Merge the rare ones, or leave out --segment-column."
        )
    return names


def from_language(text: pd.Series | None) -> pd.Series:
    if text is None:
        raise UserError("--detect-language needs the comments. Name their column with --text-column.")
    found = pd.Series(languages(text), text.index, dtype="str")
    counts = found.value_counts()[: limits.SEGMENTS - 1]
    return found.where(found.isin(counts.index[counts >= min(FEWEST_DETECTED, len(found) / 100)]), UNKNOWN)
