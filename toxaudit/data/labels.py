"""Which cells of a column mean toxic."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from toxaudit.data import cells
from toxaudit.errors import UserError, listed

DROPPED = -1.0
# The label words of known data sets. A column is read by the first of these that knows all its words.
VOCABULARIES: tuple[dict[str, float], ...] = (
    {"toxic": 1, "nontoxic": 0, "non-toxic": 0, "non_toxic": 0, "not toxic": 0, "not_toxic": 0, "harmless": 0},
    {"hate": 1, "nohate": 0, "relation": DROPPED, "idk/skip": DROPPED},
    {"hateful": 1, "non-hateful": 0},
    {"racism": 1, "sexism": 1, "both": 1, "none": 0, "neither": 0},
    {"abusive": 1, "hateful": 1, "normal": 0, "spam": DROPPED},
    {"safe": 0, "unsafe": 1, **{f"s{number}": 1 for number in range(1, 15)}},  # Llama Guard, with its hazard codes
    {"0": 0, "1": 1},  # in a list of one
)
_ALSO_JOINED = re.compile(r"\s*[/+&]\s*|\s+and\s+|\s+")  # these may be part of one label, as in "not toxic"


def labels(
    column: pd.Series, toxic_values: Sequence[str] = (), flag: str = "--toxic-values", *, may_lack_toxic: bool = False
) -> pd.Series:
    """1 for toxic, 0 for harmless, NaN for unlabelled, and DROPPED where a known set leaves the row out.

    A cell with several labels is toxic if any is. `flag` is where `toxic_values` came from.
    """
    values, strays = cells.numbers_and_strays(column)
    known = cells.without_code_for_unknown(values)
    if not toxic_values and not strays.any():
        return (known >= 0.5).astype(float).where(known.notna())
    words, wanted = cells.typed(column).str.lower(), [each.strip().lower() for each in toxic_values]
    lists = label_lists(words, wanted)
    present = sorted({word for own in lists.values() for word in own})
    if wanted:
        numeric = values.isin(cells.numbers_and_strays(pd.Series(wanted))[0].dropna())
        toxic = numeric | words.isin([cell for cell, own in lists.items() if _names_any([cell, *own], wanted)])
        if not toxic.any() and not may_lack_toxic:
            raise UserError(f"No label in column '{column.name}' is one of {flag}. It holds: {listed(present)}.")
        unlabelled = ~words.isin([cell for cell, own in lists.items() if own]) | (values.notna() & known.isna())
        if not strays.any():
            unlabelled |= values.isna()
        return toxic.astype(float).where(toxic | ~unlabelled)
    for vocabulary in VOCABULARIES:
        if set(present) <= vocabulary.keys() | {"-1"}:
            meanings = {cell: [vocabulary[word] for word in own if word in vocabulary] for cell, own in lists.items()}
            return words.map({cell: max(own, default=np.nan) for cell, own in meanings.items()}).astype(float)
    at = int(np.argmax(strays.to_numpy()))
    raise UserError(
        f"Column '{column.name}', row {column.index[at]}: cannot tell whether '{str(column.iloc[at])[:60]}' "
        f"is toxic. Name the toxic labels with {flag}; the column holds: {listed(present)}."
    )


def label_lists(words: pd.Series, wanted: Collection[str] = ()) -> dict[str, list[str]]:
    """The labels in each distinct cell."""
    lists = {}
    for cell in words.unique():
        is_number = re.fullmatch(r"-?\d+,\d+", cell) and not set(cells.pieces(cell)) & set(wanted)
        lists[cell] = [cell] if is_number else [piece for piece in cells.pieces(cell) if piece not in cells.MISSING]
    known = {*wanted, *(own[0] for own in lists.values() if len(own) == 1)}
    return {cell: [word for piece in own for word in _known_parts(piece, known)] for cell, own in lists.items()}


def _known_parts(piece: str, known: set[str]) -> list[str]:
    parts = _ALSO_JOINED.split(piece)
    return parts if set(parts) <= known else [piece]


def _names_any(words: list[str], wanted: list[str]) -> bool:
    return any(word in wanted for word in words)


def reads_as_labels(column: pd.Series) -> bool:
    """Whether it is plain which cells mean toxic."""
    try:
        labels(column)
    except UserError:
        return False
    return bool(cells.as_shares(cells.numbers_and_strays(column)[0].abs()).dropna().between(0, 1).all())
