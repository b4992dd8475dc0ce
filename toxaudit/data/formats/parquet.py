"""Parquet files, with nested fields flattened to dotted names."""

from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from toxaudit.data import limits
from toxaudit.data.formats.nested import flattened
from toxaudit.data.formats.source import Format, Source
from toxaudit.errors import UserError

LONGEST_BYTES = 64  # as in a hash or an id
MOST_A_BATCH = 1024  # rows; a file's own sizes leave out repeated values, so it is measured as it unpacks


def batches(file: BinaryIO, name: str, rows: int, *, kept: bool = False) -> Iterator[pa.RecordBatch]:
    source, size = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False), 0
    if kept:
        limits.check(source.metadata.num_rows, limits.ROWS, name, "rows")
    limits.check(source.metadata.num_columns, limits.COLUMNS, name, "columns")
    for batch in source.iter_batches(batch_size=min(rows, MOST_A_BATCH)):
        size = size + batch.nbytes if kept else batch.nbytes
        limits.check(size, limits.BYTES, name, "bytes when unpacked")
        yield batch


def read(source: Source) -> Iterator[pd.DataFrame]:
    first, name = 1, source.name
    columns: dict[str, None] = {}
    try:
        remaining = batches(source.file, name, source.rows, kept=source.kept)
        while some := list(islice(remaining, max(1, source.rows // MOST_A_BATCH))):
            table = pa.Table.from_batches(some).combine_chunks()
            while any(pa.types.is_struct(column.type) for column in table.schema):
                table = table.flatten()
            chunk = pd.concat(
                [_as_text(table.column(at), column, name) for at, column in enumerate(table.column_names)], axis=1
            )
            if chunk.columns.has_duplicates:
                raise UserError(f"{name} has several columns named '{chunk.columns[chunk.columns.duplicated()][0]}'.")
            columns |= dict.fromkeys(chunk.columns)
            limits.check(len(columns), limits.COLUMNS, name, "columns")
            yield (
                chunk.reindex(columns=list(columns)).astype("str").fillna("").set_axis(range(first, first + len(table)))
            )
            first += len(table)
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"{name} is not a readable Parquet file: {error}") from None


def _as_text(cells: pa.ChunkedArray, column: str, name: str) -> pd.DataFrame:
    """Lists and maps are flattened as JSON is, and so may give several columns."""
    if pa.types.is_nested(cells.type):
        records = cells.to_pylist(maps_as_pydicts="lossy")
        rows = [flattened({column: cell}, name) if cell else {} for cell in records]
        return pd.DataFrame(rows, dtype="str") if any(rows) else pd.DataFrame({column: [""] * len(rows)})
    try:
        return cells.cast(pa.large_string()).to_pandas().to_frame(column)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # such as an image, which is no text
        return pd.DataFrame({column: [_hexadecimal(cell) for cell in cells.to_pylist()]}, dtype="str")


def _hexadecimal(cell: object) -> str | None:
    if isinstance(cell, bytes):
        return cell.hex() if len(cell) <= LONGEST_BYTES else f"({len(cell):,} bytes)"
    return None if cell is None else str(cell)


FORMAT = Format((".parquet",), read, is_text=False)
