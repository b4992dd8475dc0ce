"""Reading tables, whole or a chunk at a time. A table holds only text, indexed by its row in the file."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, cast

import pandas as pd

from toxaudit.data import limits
from toxaudit.data.formats import delimited
from toxaudit.data.formats.source import BLOCK, Format, Source
from toxaudit.errors import UserError
from toxaudit.files import not_text, require_file
from toxaudit.plugins import declared

FORMATS: dict[str, Format] = {
    suffix: each for each in declared("toxaudit.data.formats", "FORMAT") for suffix in each.suffixes
}
SUFFIXES = (*FORMATS, ".gz")
ROWS_A_CHUNK = 10_000


def read_table(path: Path, encoding: str | None = None, sheet: str | None = None) -> pd.DataFrame:
    return TableFile(path, encoding, sheet).read()


@dataclass(frozen=True)
class TableFile:
    path: Path
    encoding: str | None = None
    sheet: str | None = None

    @property
    def suffix(self) -> str:
        return Path(self.path.name.lower().removesuffix(".gz")).suffix

    @property
    def format(self) -> Format:
        return FORMATS.get(self.suffix, delimited.FORMAT)

    def read(self) -> pd.DataFrame:
        table = pd.concat(self.chunks(ROWS_A_CHUNK, kept=True))
        return table.fillna("") if self.format.ragged else table

    def chunks(self, rows: int, *, kept: bool = False) -> Iterator[pd.DataFrame]:
        """The size limits apply if the chunks will be `kept`, or if the format can only be read whole."""
        name, empty = self.path.name, True
        with self.opened() as file:
            if kept or not self.format.streams:
                self._measure(file)
            for chunk in self._parsed(Source(file, name, rows, kept, self.encoding, self.sheet)):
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
            if self.format.is_text:
                lines += block.count(b"\n")
            limits.check(size, limits.BYTES, name, "bytes when unpacked")
            limits.check(lines - 1, limits.ROWS, name, "lines")
        file.seek(0)

    def _parsed(self, source: Source) -> Iterator[pd.DataFrame]:
        try:
            for chunk in self.format.read(source):
                if self.format.is_text:
                    chunk.attrs["encoding"] = source.encoding
                yield chunk
        except UnicodeError:
            raise not_text(source.name, [source.encoding]) from None


def _check_cells(chunk: pd.DataFrame, name: str) -> None:
    for column, cells in chunk.items():
        lengths = cells.str.len()
        where = f"{name}, row {lengths.idxmax()}: the cell in '{column}'"
        limits.check(lengths.max(), limits.CELL_CHARACTERS, where, "characters")
