"""JSON and JSON Lines, flattened to dotted column names. One mechanism serves every vendor."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import pandas as pd

from toxaudit.data import limits
from toxaudit.errors import UserError

NAMING_KEYS = ("label", "category", "Name", "name")  # an entry of a list is known by these, not by its place
PER_SPAN = "spanScores"  # Perspective's scores for parts of a comment, which are never the comment's score


def read_json(content: str, name: str, rows: int) -> Iterator[pd.DataFrame]:
    return _chunks(_document(content, name), name, rows)


def read_json_lines(lines: Iterable[str], name: str, rows: int) -> Iterator[pd.DataFrame]:
    return _chunks(_lines(lines, name), name, rows)


def _chunks(records: Iterator[tuple[int, Any]], name: str, rows: int) -> Iterator[pd.DataFrame]:
    """Each chunk has the columns of those before it, and may add more."""
    columns: dict[str, None] = {}
    while chunk := {number: dict(_flatten(record, (), name)) for number, record in islice(records, rows)}:
        for record in chunk.values():
            columns |= dict.fromkeys(record)
        limits.check(len(columns), limits.COLUMNS, name, "columns")
        yield pd.DataFrame(list(chunk.values()), index=list(chunk), columns=list(columns), dtype="str").fillna("")


def _parse(content: str, name: str) -> Any:
    try:
        return json.loads(content)
    except RecursionError:
        raise UserError(f"{name} is over the limit of {limits.NESTING} levels of nesting.") from None


def _lines(lines: Iterable[str], name: str) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, start=1):
        try:
            if line.strip():
                yield number, _parse(line, name)
        except json.JSONDecodeError as error:
            raise UserError(f"{name}, line {number}: not valid JSON ({error.msg}). Mend or remove it.") from None


def _document(content: str, name: str) -> Iterator[tuple[int, Any]]:
    try:
        document = _parse(content.strip() or "[]", name)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data":
            return _lines(content.split("\n"), name)
        raise UserError(f"{name}, line {error.lineno}: not valid JSON ({error.msg}).") from None
    records = _rows_of(document) if isinstance(document, dict) else document if isinstance(document, list) else []
    limits.check(len(records), limits.ROWS, name, "rows")
    return enumerate(records, start=1)


def _rows_of(document: dict[str, Any]) -> list[Any]:
    """An object may wrap its rows, hold whole columns, hold rows by id, or be a single row."""
    values = list(document.values())
    wrapped = [value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)]
    if len(wrapped) == 1 and not _name_of(wrapped[0][0], but="label"):
        return wrapped[0]
    if all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if all(isinstance(value, dict) for value in values):
        if all(key.isdigit() for key in values[0]):  # as pandas writes by default
            return [{column: cells.get(key) for column, cells in document.items()} for key in values[0]]
        if len(values) > 1:
            return [{"id": key} | value for key, value in document.items()]
    return [document]


def _name_of(entry: Any, but: str = "") -> str | None:
    keys = [key for key in NAMING_KEYS if key != but and isinstance(entry, dict) and len(entry) <= 3]
    return next((key for key in keys if isinstance(entry.get(key), str)), None)


def _flatten(value: Any, path: tuple[str, ...], name: str, depth: int = 0) -> Iterator[tuple[str, str]]:
    limits.check(depth, limits.NESTING, name, "levels of nesting")
    if isinstance(value, dict):
        children = [((key,), child) for key, child in value.items() if key != PER_SPAN]
    elif isinstance(value, list) and any(isinstance(child, dict | list) for child in value):
        children = [_entry(at, child, only=len(value) == 1) for at, child in enumerate(value)]
    else:
        cell = value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)
        # A vendor may cut an emoji in half, and half a surrogate pair cannot be stored.
        yield ".".join(path) or "value", cell.encode(errors="replace").decode()
        return
    for step, child in children:
        yield from _flatten(child, path + step, name, depth + 1)


def _entry(at: int, entry: Any, *, only: bool) -> tuple[tuple[str, ...], Any]:
    key = _name_of(entry)
    if only and (key == "label" or isinstance(entry, list)):
        return (), entry  # a lone label is the winning one, and differs from row to row
    if key:
        return (entry[key],), {other: value for other, value in entry.items() if other != key}
    return (str(at),), entry
