"""Reading tables, whole or a chunk at a time. A table holds only text, indexed by its row in the file."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, cast

import pandas as pd

from toxaudit.data import limits
from toxaudit.data.formats.delimited import read_delimited
from toxaudit.data.formats.nested import read_json, read_json_lines
from toxaudit.data.formats.parquet import read_parquet
from toxaudit.data.formats.workbooks import read_workbook
from toxaudit.data.formulas import unescaped
from toxaudit.errors import UserError
from toxaudit.files import encoding_of, not_text, require_file

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
JSON_LINES = (".jsonl", ".ndjson")
SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".json", *JSON_LINES, *WORKBOOKS, ".gz")

ROWS_A_CHUNK = 10_000
BLOCK = 1 << 22  # bytes


def read_table(path: Path, encoding: str | None = None, sheet: str | None = None) -> pd.DataFrame:
    return TableFile(path, encoding, sheet).read()


@dataclass(frozen=True)
class TableFile:
    path: Path
    encoding: str | None = None
    sheet: str | None = None

    @property
    def format(self) -> str:
        return Path(self.path.name.lower().removesuffix(".gz")).suffix

    def read(self) -> pd.DataFrame:
        table = pd.concat(self.chunks(ROWS_A_CHUNK, kept=True))
        return table.fillna("") if "json" in self.format else table  # a later chunk may bring a new column

    def chunks(self, rows: int, *, kept: bool = False) -> Iterator[pd.DataFrame]:
        """The size limits apply if the chunks will be `kept`, or if the format can only be read whole."""
        name, empty = self.path.name, True
        with self.opened() as file:
            if kept or self.format in (".json", *WORKBOOKS):
                self._measure(file)
            for chunk in self._parsed(file, rows, kept):
                if not chunk.empty:
                    _check_cells(chunk, name)
                    empty = False
                    yield chunk
        if empty:
            raise UserError(f"{name} has no rows. It needs a header and one row for each comment.")

    @contextmanager
    def opened(self) -> Iterator[BinaryIO]:
        path = require_file(self.path)
        try:
            with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
                yield cast(BinaryIO, file)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise UserError(f"{path.name} is not a whole gzip file ({error}). Fetch or compress it again.") from None

    def _measure(self, file: BinaryIO) -> None:
        """A first pass that keeps nothing, so a file that is too large costs no memory."""
        name, size, lines = self.path.name, 0, 0
        limits.check(self.path.stat().st_size, limits.BYTES, name, "bytes")
        while block := file.read(BLOCK):
            size += len(block)
            lines += 0 if self.format in (".parquet", *WORKBOOKS) else block.count(b"\n")
            limits.check(size, limits.BYTES, name, "bytes when unpacked")
            limits.check(lines - 1, limits.ROWS, name, "lines")
        file.seek(0)

    def _parsed(self, file: BinaryIO, rows: int, kept: bool) -> Iterator[pd.DataFrame]:
        name = self.path.name
        if self.format == ".parquet":
            yield from read_parquet(file, name, rows, kept=kept)
        elif self.format in WORKBOOKS:
            yield from map(unescaped, read_workbook(file, name, self.sheet, rows))
        else:
            encoding = encoding_of(_telling_block(file), name, self.encoding)
            text = io.TextIOWrapper(file, "utf_8_sig" if encoding == "utf_8" else encoding)
            try:
                for chunk in self._parsed_text(text, rows):
                    chunk.attrs["encoding"] = encoding
                    yield chunk
            except UnicodeError:
                raise not_text(name, [encoding]) from None

    def _parsed_text(self, text: io.TextIOWrapper, rows: int) -> Iterator[pd.DataFrame]:
        name = self.path.name
        if self.format == ".json":
            return read_json(text.read(), name, rows)
        if self.format in JSON_LINES:
            return read_json_lines(_lines(text, name), name, rows)
        return map(unescaped, read_delimited(_lines(text, name), name, rows))


def _telling_block(file: BinaryIO) -> bytes:
    """The first block that is not plain ASCII, which every candidate encoding reads alike."""
    block = file.read(BLOCK)
    while block.isascii() and (following := file.read(BLOCK)):
        block = following
    end = len(block)
    while len(block) == BLOCK and end > 2 and not block[end - 2 : end].isascii():  # a character may be cut in two
        end -= 2
    file.seek(0)
    return block[:end]


def _lines(text: io.TextIOWrapper, name: str) -> Iterator[str]:
    while line := text.readline(limits.LINE_CHARACTERS + 1):
        limits.check(len(line), limits.LINE_CHARACTERS, name, "characters in a line")
        yield line


def _check_cells(chunk: pd.DataFrame, name: str) -> None:
    for column, cells in chunk.items():
        lengths = cells.str.len()
        where = f"{name}, row {lengths.idxmax()}: the cell in '{column}'"
        limits.check(lengths.max(), limits.CELL_CHARACTERS, where, "characters")
