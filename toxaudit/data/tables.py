"""Reading tables, whole or a chunk at a time. A table holds only text, indexed by its row in the file."""

import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, cast
from urllib.parse import unquote

import pandas as pd

from toxaudit.data import limits
from toxaudit.data.formats import delimited
from toxaudit.data.formats.source import BLOCK, USUAL, Format, ReadOptions, Source
from toxaudit.errors import UserError
from toxaudit.files import not_text, require_file
from toxaudit.plugins import declared

FORMATS: dict[str, Format] = {
    suffix: each for each in declared("toxaudit.data.formats", "FORMAT") for suffix in each.suffixes
}
SUFFIXES = (*FORMATS, ".gz")
ROWS_A_CHUNK = 10_000
HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def read_table(path: Path, options: ReadOptions = USUAL) -> pd.DataFrame:
    return TableFile(path, options).read()


@dataclass(frozen=True)
class TableFile:
    """A file, or a folder of Parquet parts. Each table from it has `attrs["notes"]`, on how it was read."""

    path: Path
    options: ReadOptions = USUAL

    @property
    def suffix(self) -> str:
        return Path(self.path.name.lower().removesuffix(".gz")).suffix

    @property
    def format(self) -> Format:
        return FORMATS.get(self.suffix, delimited.FORMAT)

    def read(self) -> pd.DataFrame:
        chunks = list(self.chunks(ROWS_A_CHUNK, kept=True))
        table = pd.concat(chunks)
        if any(chunk.shape[1] < table.shape[1] for chunk in chunks):  # a later chunk may bring a new column
            table = table.fillna("")
        table.attrs["notes"] = chunks[-1].attrs["notes"]
        return table

    def chunks(self, rows: int, *, kept: bool = False) -> Iterator[pd.DataFrame]:
        """The size limits apply if the chunks will be `kept`, or if the format can only be read whole."""
        empty = True
        for chunk in self._of_folder(rows, kept) if self.path.is_dir() else self._of_file(rows, kept):
            if not chunk.empty:
                _check_cells(chunk, self.path.name)
                empty = False
                yield chunk
        if empty:
            raise UserError(f"{self.path.name} has no rows. It needs a header and one row for each comment.")

    def _of_file(self, rows: int, kept: bool) -> Iterator[pd.DataFrame]:
        with self.opened() as file:
            if kept or not self.format.streams:
                self._measure(file)
            source = Source(file, self.path.name.encode(errors="replace").decode(), rows, kept, self.options)
            try:
                for chunk in self.format.read(source):
                    chunk.attrs["notes"] = source.notes
                    yield chunk
            except UnicodeError:
                raise not_text(source.name, [source.encoding]) from None

    def _of_folder(self, rows: int, kept: bool) -> Iterator[pd.DataFrame]:
        """As Spark and pyarrow write one: a subfolder named split=test stands for a column."""
        found = (path.relative_to(self.path) for path in sorted(self.path.rglob("*.parquet"), key=_natural))
        parts = [part for part in found if not any(step.startswith(("_", ".")) for step in part.parts)]
        if not parts:
            raise UserError(f"{self.path} is a folder with no Parquet files. Give the name of a file.")
        columns: dict[str, None] = {}
        done = size = 0
        for part in parts:
            keys = dict(step.split("=", 1) for step in part.parent.parts if "=" in step)
            for chunk in TableFile(self.path / part)._of_file(rows, kept):
                chunk = chunk.assign(**{key: unquote(value).replace(HIVE_NULL, "") for key, value in keys.items()})
                columns |= dict.fromkeys(chunk.columns)
                yield chunk.reindex(columns=list(columns), fill_value="").set_axis(
                    range(done + 1, done + 1 + len(chunk))
                )
                done, size = done + len(chunk), size + chunk.memory_usage().sum()
                if kept:
                    limits.check(done, limits.ROWS, self.path.name, "rows")
                    limits.check(size, limits.BYTES, self.path.name, "bytes when unpacked")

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


def _natural(path: Path) -> list[str]:
    """So that part-2 comes before part-10."""
    return [piece.zfill(20) if piece.isdigit() else piece for piece in re.split(r"(\d+)", str(path))]


def _check_cells(chunk: pd.DataFrame, name: str) -> None:
    for column, cells in chunk.items():
        if cells.nbytes <= limits.CELL_CHARACTERS:
            continue
        lengths = cells.str.len()
        where = f"{name}, row {lengths.idxmax()}: the cell in '{column}'"
        limits.check(lengths.max(), limits.CELL_CHARACTERS, where, "characters")
