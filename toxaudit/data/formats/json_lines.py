"""JSON Lines: one record a line."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from toxaudit.data.formats.nested import chunks_of, parse_json
from toxaudit.data.formats.source import Format, Source
from toxaudit.errors import UserError


def read(source: Source) -> Iterator[pd.DataFrame]:
    return chunks_of(records_of(source.lines(), source.name), source.name, source.rows)


def records_of(lines: Iterable[str], name: str) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, start=1):
        try:
            if line.strip():
                yield number, parse_json(line, name)
        except json.JSONDecodeError as error:
            raise UserError(f"{name}, line {number}: not valid JSON ({error.msg}). Mend or remove it.") from None


FORMAT = Format((".jsonl", ".ndjson"), read, ragged=True)
