"""Reading and writing tables. A table that was read holds only text, indexed by its row in the file."""

import gzip
import io
import re
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook

from toxaudit.data import limits
from toxaudit.data.delimited import read_delimited, table_of
from toxaudit.data.nested import read_json
from toxaudit.errors import UserError, listed
from toxaudit.files import decode, require_file

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
JSON_LINES = (".jsonl", ".ndjson")
SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".json", *JSON_LINES, *WORKBOOKS, ".gz")

# What a spreadsheet would run. Apostrophes in front are matched too, so that escaping can be undone.
_FORMULA = r"('*[=+\-@\t\r])"
_PLAIN_NUMBER = r"[+-]?\d*[.,]?\d+(?:[eE][+-]?\d+)?"


def read_table(path: Path, encoding: str | None = None, sheet: str | None = None) -> pd.DataFrame:
    suffix, name = Path(path.name.lower().removesuffix(".gz")).suffix, path.name
    content = _content(require_file(path), count_lines=suffix not in (".parquet", *WORKBOOKS))
    if suffix == ".parquet":
        table = _read_parquet(content, name)
    elif suffix in WORKBOOKS:
        table = _unescaped(_read_workbook(content, name, sheet))
    else:
        text, encoding = decode(content, name, encoding)
        is_json = suffix in (".json", *JSON_LINES)
        table = read_json(text, name, lines=suffix in JSON_LINES) if is_json else _unescaped(read_delimited(text, name))
        table.attrs["encoding"] = encoding
    if table.empty:
        raise UserError(f"{name} has no rows. It needs a header and one row for each comment.")
    for column, cells in table.items():
        lengths = cells.str.len()
        where = f"{name}, row {lengths.idxmax()}: the cell in '{column}'"
        limits.check(lengths.max(), limits.CELL_CHARACTERS, where, "characters")
    return table


@dataclass(frozen=True)
class TableFile:
    path: Path
    encoding: str | None = None
    sheet: str | None = None

    def read(self) -> pd.DataFrame:
        return read_table(self.path, self.encoding, self.sheet)


def _content(path: Path, *, count_lines: bool) -> bytes:
    """The file is measured in a first pass that keeps nothing, so one that is too large costs no memory."""
    limits.check(path.stat().st_size, limits.BYTES, path.name, "bytes")
    size = lines = 0
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            while block := file.read(1 << 20):
                size, lines = size + len(block), lines + (block.count(b"\n") if count_lines else 0)
                limits.check(size, limits.BYTES, path.name, "bytes when unpacked")
                limits.check(lines - 1, limits.ROWS, path.name, "lines")
            file.seek(0)
            return file.read()
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{path.name} is not a whole gzip file ({error}). Fetch or compress it again.") from None


def _read_parquet(content: bytes, name: str) -> pd.DataFrame:
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        limits.check(file.metadata.num_rows, limits.ROWS, name, "rows")
        limits.check(file.metadata.num_columns, limits.COLUMNS, name, "columns")
        batches, size = [], 0
        for batch in file.iter_batches(batch_size=1024):  # its own sizes leave out repeated values
            size += batch.nbytes
            limits.check(size, limits.BYTES, name, "bytes when unpacked")
            batches.append(batch)
        table = pa.Table.from_batches(batches, file.schema_arrow)
        while any(pa.types.is_struct(column.type) for column in table.schema):
            table = table.flatten()
        columns = {column: _as_text(table[column]) for column in table.column_names}
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"{name} is not a readable Parquet file: {error}") from None
    return pd.DataFrame(columns, dtype="str").fillna("").set_axis(range(1, len(table) + 1))


def _as_text(column: pa.ChunkedArray) -> pd.Series:
    if pa.types.is_nested(column.type):
        return pd.Series([None if cell is None else str(cell) for cell in column.to_pylist()])
    return column.cast(pa.large_string()).to_pandas()


def _read_workbook(content: bytes, name: str, sheet: str | None) -> pd.DataFrame:
    try:
        if zipfile.is_zipfile(io.BytesIO(content)):
            _check_workbook_size(zipfile.ZipFile(io.BytesIO(content)), name)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {each: book.get_sheet_by_name(each) for each in book.sheet_names if sheet in (None, each)}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise UserError(f"{name} is not a readable workbook ({error}). Save it again, or as CSV.") from None
    filled = [each for each in sheets.values() if each.height > 1]
    if len(filled) > 1 or not sheets:
        raise UserError(f"Say which sheet of {name} to read with --sheet: {listed(book.sheet_names)}.")
    rows = filled[0].to_python(skip_empty_area=False) if filled else []
    return table_of(((number, list(map(_sheet_text, row))) for number, row in enumerate(rows, start=1)), name)


def _check_workbook_size(archive: zipfile.ZipFile, name: str) -> None:
    limits.check(sum(part.file_size for part in archive.infolist()), limits.BYTES, name, "bytes when unpacked")
    for part in archive.namelist():
        with archive.open(part) as file:
            extent = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', file.read(4096))
        if extent:  # the reader allocates every cell up to the last one used
            width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(extent[1])))
            limits.check(width * int(extent[2]), limits.SHEET_CELLS, name, "cells in a sheet")


def _sheet_text(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _unescaped(table: pd.DataFrame) -> pd.DataFrame:
    for column in table.columns:
        if table[column].str.startswith("'").any():
            table[column] = table[column].str.replace(f"^'{_FORMULA}", r"\1", regex=True)
    return table.rename(columns=lambda column: re.sub(f"^'{_FORMULA}", r"\1", column))


def _escaped(cells: pd.Series) -> pd.Series:
    text = cells.astype("str")
    return text.str.replace(f"^{_FORMULA}", r"'\1", regex=True).mask(text.str.fullmatch(_PLAIN_NUMBER), text)


def to_csv(table: pd.DataFrame) -> bytes:
    """CSV at full precision. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    inert = table.copy()
    for column in table.select_dtypes(exclude=["number", "bool"]).columns:
        inert[column] = _escaped(table[column])
    inert.columns = pd.Index(_escaped(pd.Series(table.columns)))
    content = inert.to_csv(index=False, lineterminator="\r\n")
    # Without a byte-order mark, Excel garbles everything outside ASCII.
    return content.encode("ascii" if content.isascii() else "utf-8-sig")
