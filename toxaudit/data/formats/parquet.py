"""Parquet files, with nested fields flattened to dotted names."""

from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from toxaudit.data import limits
from toxaudit.data.formats.source import Format, Source
from toxaudit.errors import UserError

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
    try:
        remaining = batches(source.file, name, source.rows, kept=source.kept)
        while some := list(islice(remaining, max(1, source.rows // MOST_A_BATCH))):
            table = pa.Table.from_batches(some).combine_chunks()
            while any(pa.types.is_struct(column.type) for column in table.schema):
                table = table.flatten()
            columns = {column: _as_text(table[column]) for column in table.column_names}
            yield pd.DataFrame(columns, dtype="str").fillna("").set_axis(range(first, first + len(table)))
            first += len(table)
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"{name} is not a readable Parquet file: {error}") from None


def _as_text(column: pa.ChunkedArray) -> pd.Series:
    if pa.types.is_nested(column.type):
        return pd.Series([None if cell is None else str(cell) for cell in column.to_pylist()])
    return column.cast(pa.large_string()).to_pandas()


FORMAT = Format((".parquet",), read, is_text=False)
