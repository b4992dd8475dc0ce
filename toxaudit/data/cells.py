"""What any cell can be, whatever its column's role: missing, a number, or a list."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from toxaudit.errors import UserError

MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n")  # in lower case
NONE = "none"  # missing among numbers; among words it is a real answer
YES_NO = {"true": "1", "yes": "1", "y": "1", "false": "0", "no": "0", "n": "0"}
NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?"
ROUNDING = 1e-6  # how far past 0 or 1 arithmetic in float32 can leave a probability

_SEPARATORS = re.compile(r"[,;|\r\n\t]")
_WRAPPING = " \xa0'\"[]{}"


def refuse(column: pd.Series, bad: pd.Series, reason: str) -> None:
    """Stop at the first bad cell, if there is one."""
    if bad.any():
        at = int(np.argmax(bad.to_numpy()))
        value = str(column.iloc[at])[:60]
        raise UserError(f"Column '{column.name}', row {column.index[at]}: '{value}' {reason}")


def typed(column: pd.Series) -> pd.Series:
    return column.astype("str").fillna("").str.strip()


def is_missing(cells: pd.Series) -> pd.Series:
    return typed(cells).str.lower().isin(MISSING)


def pieces(cell: str) -> list[str]:
    """The items of a list, however it is joined or wrapped."""
    if cell.startswith("(") and cell.endswith(")"):  # but a name may end in a bracket of its own
        cell = cell[1:-1]
    items = _SEPARATORS.split(re.sub(r"""(['"]) +(?=\1)""", r"\1,", cell))  # NumPy prints a list with no commas
    return [piece for each in items if (piece := each.strip(_WRAPPING))]


def numbers_and_strays(column: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Strays are the cells that are neither a number nor missing."""
    if pd.api.types.is_numeric_dtype(column):
        values = column.astype("float64")
        return values, pd.Series(np.isinf(values), column.index)
    # Most columns hold few distinct cells, so each is read once.
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    values, strays = _read_numbers(typed(pd.Series(distinct)))
    return pd.Series(values.to_numpy()[codes], column.index), pd.Series(strays.to_numpy()[codes], column.index)


def _read_numbers(column: pd.Series) -> tuple[pd.Series, pd.Series]:
    if (readable := column.str.fullmatch(NUMBER)).sum() == (column != "").sum():  # as programs write them
        values = pc.cast(pa.array(column.where(readable)), pa.float64()).to_pandas()
        return values, np.isinf(values)
    cells = column.str.lower().replace(YES_NO).str.replace("−", "-")
    commas = cells[cells.str.contains(",", regex=False)]
    # 1,234 may be a thousand; any other use of the comma shows that it is the decimal mark.
    if not commas.str.fullmatch(r"-?[1-9]\d{0,2},\d{3}").all():
        cells = cells.str.replace(",", ".")
    readable = cells.str.fullmatch(NUMBER)
    values = cells.where(readable).astype("float64")
    if (percent := cells.str.fullmatch(r"[0-9]+\.?[0-9]*[ \xa0]?%")).any():
        values[percent] = (cells[percent].str.rstrip("% \xa0") + "e-2").astype("float64")
    return values, ~(readable | percent | cells.isin([*MISSING, NONE])) | np.isinf(values)


def numbers(column: pd.Series) -> pd.Series:
    values, strays = numbers_and_strays(column)
    refuse(column, strays, "is not a plain number. Correct the cell, or empty it if the value is missing.")
    return values


def as_shares(values: pd.Series) -> pd.Series:
    """With those just past 0 or 1 brought back."""
    if not (values.min() < 0 or values.max() > 1):
        return values
    return values.mask(values.between(-ROUNDING, 1 + ROUNDING), values.clip(0, 1))


def without_code_for_unknown(values: pd.Series) -> pd.Series:
    """-1 is a common code for "not annotated". Not so beside other negative numbers, or with 1 as the only other."""
    if not (values == -1).any():
        return values
    present = set(values.dropna().unique())
    if present == {-1, 1} or any(value < 0 and value != -1 for value in present):
        return values
    return values.mask(values == -1)
