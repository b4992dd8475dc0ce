"""One parser for each role but the label: ids, clusters, groups, splits, weights and scores."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import pandas as pd

from toxaudit.data import cells, limits
from toxaudit.data.cells import refuse
from toxaudit.data.labels import DROPPED, labels
from toxaudit.errors import UserError

SPLITS = {"train": "train", "validation": "validation", "val": "validation", "dev": "validation", "test": "test"}
WIDEST_WEIGHTS = 1e30  # their squares, and products of those, must stay within a float's range


def ids(column: pd.Series) -> pd.Series:
    """As typed, unless a library has turned them all into floats: then 101.0 is 101."""
    names = cells.typed(column)
    return names.str.removesuffix(".0") if names.str.fullmatch(r"(-?[0-9]+\.0)?").all() else names


def clusters(column: pd.Series) -> pd.Series:
    """Empty for a comment that is in none."""
    return ids(cells.typed(column).mask(cells.is_missing(column), ""))


def groups(column: pd.Series) -> pd.DataFrame:
    """One group from a yes/no or fraction column, or one for each value of a category. Missing is unknown."""
    values, strays = cells.numbers_and_strays(column)
    known = cells.without_code_for_unknown(values)
    shares = cells.as_shares(known.replace(-1, 0))
    are_shares = not ((shares < 0) | (shares > 1)).any()
    if are_shares and not strays.any():
        return pd.DataFrame(
            {column.name: pd.arrays.BooleanArray((shares >= 0.5).to_numpy(), shares.isna().to_numpy())}, column.index
        )
    if are_shares and shares.notna().sum() > strays.sum():
        refuse(column, strays, "is neither yes, no nor a fraction, as the rest are. Correct or empty the cell.")
    unknown = cells.is_missing(column) | (values.notna() & known.isna())
    names = cells.typed(column).mask(unknown, "")
    holders: dict[str, list[str]] = defaultdict(list)
    for cell, own in _listed_names(names.unique()).items():
        for name in own:
            if name.lower() not in (*cells.MISSING, cells.NONE):
                holders[name].append(cell)
    if len(holders) > limits.GROUPS:
        raise UserError(
            f"Column '{column.name}' has {len(holders):,} different values, which is over the limit of "
            f"{limits.GROUPS:,} groups. Leave it out of --group-columns."
        )
    members = {name: names.isin(holders[name]).astype("boolean").mask(unknown) for name in sorted(holders)}
    return pd.DataFrame(members, index=column.index)


def _listed_names(distinct: Iterable[str]) -> dict[str, list[str]]:
    """Cells are lists when they are in brackets, or when a piece of one turns up in another."""
    lists = {cell: cells.pieces(cell) for cell in distinct}
    uses = Counter(piece for own in lists.values() for piece in set(own))
    bracketed = all(re.fullmatch(r"([\[({](['\"].*)?[\])}])?", cell, re.DOTALL) for cell in lists)
    if bracketed or any(uses[piece] > 1 for own in lists.values() if len(own) > 1 for piece in own):
        return lists
    return {cell: [cell] for cell in lists}


def splits(column: pd.Series) -> pd.Series:
    names = cells.typed(column).str.lower().map(SPLITS)
    refuse(column, names.isna(), "is not train, validation (val, dev) or test. Correct it, or rename the column.")
    return names


def weights(column: pd.Series) -> pd.Series:
    """Only their ratios matter, so extreme ones are rescaled."""
    values = cells.numbers(column)
    refuse(column, ~(values > 0), "is not a weight. Every row needs a number above 0.")
    relative = values / values.max()
    refuse(column, relative < 1 / WIDEST_WEIGHTS, f"is over {WIDEST_WEIGHTS:g} times under the largest weight.")
    return values if 1 / WIDEST_WEIGHTS < values.max() < WIDEST_WEIGHTS else relative


def scores(column: pd.Series, kind: str, toxic_outputs: Sequence[str] = ()) -> pd.Series:
    if kind == "label":
        if not toxic_outputs:
            graded = ~cells.numbers_and_strays(column)[0].fillna(0).isin([-1, 0, 1])
            refuse(column, graded, "is not a hard label. For graded scores, use --score-kind probability or ordinal.")
        values = labels(column, toxic_outputs, "--toxic-output")
        return values.where(values != DROPPED)
    values = cells.numbers(column)
    if kind == "probability":
        values = cells.as_shares(values)
        cure = "If these are not probabilities, say what they are with --score-kind logit or ordinal."
        refuse(column, (values < 0) | (values > 1), f"is outside 0 to 1. {cure}")
    return values
