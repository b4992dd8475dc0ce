"""CSV and TSV, and the header rules that spreadsheets share with them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import pandas as pd

from toxaudit.data import limits
from toxaudit.data.formats.source import Format, Source
from toxaudit.data.formulas import unescaped
from toxaudit.errors import UserError

SEPARATORS = ",;\t|"
HEADER_WITHIN = 30  # rows
SNIFFED = 100_000  # characters

Record = tuple[int, list[str]]  # the line that it starts on, and its cells


def read(source: Source) -> Iterator[pd.DataFrame]:
    lines, name = source.lines(), source.name
    first = list(islice(lines, 1000))
    head = "".join(line[:SNIFFED] for line in first)[:SNIFFED]
    if head.count("\0", 0, 1000) > 3:
        raise UserError(f"{name} is not text. Save it as CSV, or give it the ending of its format, such as .xlsx.")
    csv.field_size_limit(limits.CELL_CHARACTERS)
    separator = max(SEPARATORS, key=lambda candidate: _regularity(head, candidate))
    top = head.partition("\n")[0]
    padded = 0 < top.count(separator) == top.count(f"{separator} ")  # typed as "a, b, c"
    return chunks_of(_records(chain(first, lines), separator, name, padded=padded), name, source.rows)


def _regularity(head: str, separator: str) -> tuple[int, int]:
    """How many of the first rows this separator cuts into the same number of cells, and that number."""
    rows = list(islice(filter(None, csv.reader(io.StringIO(head, newline=""), delimiter=separator)), 50))
    # One column of numbers with decimal commas, under a header that has none.
    if rows and len(rows[0]) == 1 and all(re.fullmatch(r"-?\d+(,\d+)?", separator.join(row)) for row in rows[1:]):
        return (0, 0) if separator == "," else (1, 1)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _records(lines: Iterable[str], separator: str, name: str, *, padded: bool) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=padded, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"{name}, line {line}: {error}. Quotes must be closed, a quote inside a cell doubled, "
            f"and a cell within the limit of {limits.CELL_CHARACTERS:,} characters."
        ) from None


def chunks_of(records: Iterable[Record], name: str, rows: int) -> Iterator[pd.DataFrame]:
    """The rows under the header. Blank rows, and title rows above the header, are passed over."""
    filled = (record for record in records if any(map(str.strip, record[1])))
    head = list(islice(filled, HEADER_WITHIN))
    if not head:
        return
    start = _header_row([cells for _, cells in head])
    header = [cell.strip() for cell in head[start][1]]
    limits.check(len(header), limits.COLUMNS, name, "columns")
    names = [cell or f"column {number}" for number, cell in enumerate(header, start=1)]
    for column, count in Counter(names).items():
        if count > 1:
            raise UserError(f"{name} has {count} columns named '{column}'. Rename all but one.")
    body = chain(head[start + 1 :], filled)
    while chunk := {line: _fitted(cells, header, name, line) for line, cells in islice(body, rows)}:
        yield unescaped(pd.DataFrame(list(chunk.values()), index=list(chunk), columns=names, dtype="str"))


def _header_row(rows: list[list[str]]) -> int:
    """The first row that fills most of the table's width. A title fills one or two cells of a wider table."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = sorted(filled)[len(filled) // 2]
    return next(at for at, count in enumerate(filled) if count >= min(usual, max(2, 0.6 * usual)))


def _fitted(cells: list[str], header: list[str], name: str, line: int) -> list[str]:
    if len(cells) == len(header):
        return cells
    if any(cells[len(header) :]) or any(header[len(cells) :]):
        raise UserError(
            f"{name}, line {line}: found {len(cells)} cells, but the header has {len(header)}. "
            "Put quotes around text that holds the separator, and remove rows that are not comments."
        )
    return (cells + [""] * len(header))[: len(header)]


FORMAT = Format((".csv", ".tsv", ".txt"), read)
