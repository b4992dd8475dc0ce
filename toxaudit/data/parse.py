"""What the cells of one column mean: numbers, labels, groups, splits, weights or scores."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from toxaudit.data import limits
from toxaudit.errors import UserError, listed

MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none")
YES_NO = {"true": "1", "yes": "1", "y": "1", "false": "0", "no": "0", "n": "0"}
NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?"
SPLITS = {"train": "train", "validation": "validation", "val": "validation", "dev": "validation", "test": "test"}

DROPPED = -1.0
# The label words of known data sets. A column is read by the first of these that knows all its words.
VOCABULARIES: tuple[dict[str, float], ...] = (
    {"toxic": 1, "nontoxic": 0, "non-toxic": 0, "non_toxic": 0, "not toxic": 0, "not_toxic": 0, "harmless": 0},
    {"hate": 1, "nohate": 0, "relation": DROPPED, "idk/skip": DROPPED},
    {"hateful": 1, "non-hateful": 0},
    {"racism": 1, "sexism": 1, "both": 1, "none": 0, "neither": 0},
    {"abusive": 1, "hateful": 1, "normal": 0, "spam": DROPPED},
)


def refuse(column: pd.Series, bad: pd.Series, reason: str) -> None:
    """Stop at the first bad cell, if there is one."""
    if bad.any():
        at = int(np.argmax(bad.to_numpy()))
        value = str(column.iloc[at])[:60]
        raise UserError(f"Column '{column.name}', row {column.index[at]}: '{value}' {reason}")


def _typed(column: pd.Series) -> pd.Series:
    return column.astype("str").fillna("").str.strip()


def _numbers_and_strays(column: pd.Series) -> tuple[pd.Series, pd.Series]:
    if pd.api.types.is_numeric_dtype(column):
        values = column.astype("float64")
        return values, pd.Series(np.isinf(values), column.index)
    # Most columns hold few distinct cells, so each is read once.
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    values, strays = _read_numbers(pd.Series(distinct))
    return values.take(codes).set_axis(column.index), strays.take(codes).set_axis(column.index)


def _read_numbers(column: pd.Series) -> tuple[pd.Series, pd.Series]:
    cells = _typed(column).str.lower().replace(YES_NO).str.replace("−", "-")
    commas = cells[cells.str.contains(",", regex=False)]
    # 1,234 may be a thousand; any other use of the comma shows that it is the decimal mark.
    if not commas.str.fullmatch(r"-?[1-9]\d{0,2},\d{3}").all():
        cells = cells.str.replace(",", ".")
    readable = cells.str.fullmatch(NUMBER)
    values = cells.where(readable).astype("float64")
    if (percent := cells.str.fullmatch(r"\d+\.?\d*\s?%")).any():
        values[percent] = (cells[percent].str.rstrip("% \xa0") + "e-2").astype("float64")
    return values, ~(readable | percent | cells.isin(MISSING)) | np.isinf(values)


def numbers(column: pd.Series) -> pd.Series:
    values, strays = _numbers_and_strays(column)
    refuse(column, strays, "is not a plain number. Correct the cell, or empty it if the value is missing.")
    return values


def labels(column: pd.Series, toxic_values: Sequence[str] = ()) -> pd.Series:
    """1 for toxic, 0 for harmless, NaN for unlabelled, and DROPPED where a known set leaves the row out."""
    values, strays = _numbers_and_strays(column)
    if not toxic_values and not strays.any() and values.notna().any():
        return (values >= 0.5).astype(float).where(values.notna())
    words = _typed(column).str.lower()
    present = set(words.unique()) - {""}
    if toxic_values:
        wanted = pd.Series(toxic_values).str.strip().str.lower()
        toxic = words.isin(wanted) | values.isin(_numbers_and_strays(wanted)[0].dropna())
        if not toxic.any():
            raise UserError(
                f"No label in column '{column.name}' is one of --toxic-values. It holds: {listed(sorted(present))}."
            )
        return toxic.astype(float).where(words != "")
    for vocabulary in VOCABULARIES:
        if present <= vocabulary.keys():
            return words.map(vocabulary).astype(float)
    at = int(np.argmax(strays.to_numpy()))
    raise UserError(
        f"Column '{column.name}', row {column.index[at]}: cannot tell whether '{str(column.iloc[at])[:60]}' "
        f"is toxic. Name the toxic labels with --toxic-values; the column holds: {listed(sorted(present))}."
    )


def reads_as_labels(column: pd.Series) -> bool:
    """Whether it is plain which cells mean toxic."""
    try:
        labels(column)
    except UserError:
        return False
    return bool(_numbers_and_strays(column)[0].dropna().between(0, 1).all())


def groups(column: pd.Series) -> pd.DataFrame:
    """One group from a yes/no or fraction column, or one for each value of a category. Empty is unknown."""
    values, strays = _numbers_and_strays(column)
    values = values.mask(values == -1)  # a common code for "not annotated"
    if not strays.any() and values.dropna().between(0, 1).all():
        return (values >= 0.5).astype("boolean").mask(values.isna()).to_frame(str(column.name))
    cells = _typed(column)
    if values.notna().sum() > strays.sum() and values.dropna().between(0, 1).all():
        refuse(column, strays, "is neither yes, no nor a fraction, as the rest are. Correct or empty the cell.")
    holders: dict[str, list[str]] = defaultdict(list)
    for cell, names in _listed_names(cells.unique()).items():
        for name in names:
            holders[name].append(cell)
    if len(holders) > limits.GROUPS:
        raise UserError(
            f"Column '{column.name}' has {len(holders):,} different values, which is over the limit of "
            f"{limits.GROUPS:,} groups. Leave it out of --group-columns."
        )
    members = {name: cells.isin(holders[name]).astype("boolean").mask(cells == "") for name in sorted(holders)}
    return pd.DataFrame(members, index=column.index)


def _listed_names(cells: Iterable[str]) -> dict[str, list[str]]:
    """Cells are lists when they are in brackets, or when a piece of one turns up in another."""
    pieces = {cell: [each for each in map(_unquoted, re.split("[,;|]", cell.strip("[]"))) if each] for cell in cells}
    uses = Counter(piece for own in pieces.values() for piece in set(own))
    bracketed = all(re.fullmatch(r"(\[(['\"].*)?\])?", cell) for cell in pieces)
    if bracketed or any(uses[piece] > 1 for own in pieces.values() if len(own) > 1 for piece in own):
        return pieces
    return {cell: [cell] for cell in pieces if cell}


def _unquoted(piece: str) -> str:
    return piece.strip().strip("'\"")


def splits(column: pd.Series) -> pd.Series:
    names = _typed(column).str.lower().map(SPLITS)
    refuse(column, names.isna(), "is not train, validation (val, dev) or test. Correct it, or rename the column.")
    return names


def weights(column: pd.Series) -> pd.Series:
    values = numbers(column)
    refuse(column, ~(values > 0), "is not a weight. Every row needs a number above 0.")
    return values


def scores(column: pd.Series, kind: str) -> pd.Series:
    if kind == "label":
        graded = ~_numbers_and_strays(column)[0].fillna(0).isin([0, 1])
        refuse(column, graded, "is not a hard label. For graded scores, use --score-kind probability or ordinal.")
        values = labels(column)
        return values.where(values != DROPPED)
    values = numbers(column)
    if kind == "probability":
        cure = "If these are not probabilities, say what they are with --score-kind logit or ordinal."
        refuse(column, (values < 0) | (values > 1), f"is outside 0 to 1. {cure}")
    return values
