"""Writing tables, whole or a chunk at a time."""

import codecs
import gzip
import json
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from toxaudit.data.formats import json_lines
from toxaudit.data.formulas import escaped
from toxaudit.data.tables import TableFile
from toxaudit.errors import UserError

ROWS_A_ROW_GROUP = 50_000
JSON_LINES = json_lines.FORMAT.suffixes
SEPARATORS = {".csv": ",", ".tsv": "\t"}


def to_csv(table: pd.DataFrame) -> bytes:
    """CSV at full precision, with no formulas."""
    content = _delimited(table, ",", header=True)
    # Without a byte-order mark, Excel garbles everything outside ASCII.
    return content if content.isascii() else codecs.BOM_UTF8 + content


def _delimited(table: pd.DataFrame, separator: str, *, header: bool) -> bytes:
    return escaped(table).to_csv(index=False, sep=separator, header=header, lineterminator="\r\n").encode()


def check_writable(path: Path) -> None:
    if path.is_dir():
        raise UserError(f"{path} is a folder. Give the name of a file.")
    if TableFile(path).suffix not in (*SEPARATORS, *JSON_LINES) and path.suffix.lower() != ".parquet":
        raise UserError(f"Cannot write {path.name}. End its name in .csv, .tsv, .jsonl (each may add .gz) or .parquet.")


def write_chunks(path: Path, chunks: Iterable[pa.Table], *, ascii_only: bool) -> None:
    """In the format that the name's ending says."""
    suffix = TableFile(path).suffix
    if suffix == ".parquet":
        _write_parquet(path, iter(chunks))
        return
    with gzip.open(path, "wb", 6) if path.suffix.lower() == ".gz" else path.open("wb") as file:
        file.write(b"" if ascii_only or suffix in JSON_LINES else codecs.BOM_UTF8)
        for at, chunk in enumerate(chunks):
            if suffix in JSON_LINES:
                file.writelines(f"{json.dumps(row, ensure_ascii=False)}\n".encode() for row in chunk.to_pylist())
            else:
                file.write(_delimited(chunk.to_pandas(), SEPARATORS[suffix], header=not at))


def _write_parquet(path: Path, chunks: Iterator[pa.Table]) -> None:
    group = next(chunks)
    with pq.ParquetWriter(path, group.schema) as writer:
        for chunk in chunks:
            if len(group) >= ROWS_A_ROW_GROUP:
                writer.write_table(group)
                group = group[:0]
            group = pa.concat_tables([group, chunk])
        writer.write_table(group)
