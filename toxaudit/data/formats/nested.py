"""JSON records, flattened to dotted column names. One mechanism serves every vendor."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

import pandas as pd

from toxaudit.data import limits
from toxaudit.errors import UserError

NAMING_KEYS = ("label", "category", "Name", "name")  # an entry of a list is known by these, not by its place
PER_SPAN = "spanScores"  # Perspective's scores for parts of a comment, which are never the comment's score


def chunks_of(records: Iterator[tuple[int, Any]], name: str, rows: int) -> Iterator[pd.DataFrame]:
    """Each chunk has the columns of those before it, and may add more."""
    columns: dict[str, None] = {}
    while chunk := {number: dict(_flatten(record, (), name)) for number, record in islice(records, rows)}:
        for record in chunk.values():
            columns |= dict.fromkeys(record)
        limits.check(len(columns), limits.COLUMNS, name, "columns")
        yield pd.DataFrame(list(chunk.values()), index=list(chunk), columns=list(columns), dtype="str").fillna("")


def parse_json(content: str, name: str) -> Any:
    try:
        return json.loads(content)
    except RecursionError:
        raise UserError(f"{name} is over the limit of {limits.NESTING} levels of nesting.") from None


def name_of(entry: Any, but: str = "") -> str | None:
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
    key = name_of(entry)
    if only and (key == "label" or isinstance(entry, list)):
        return (), entry  # a lone label is the winning one, and differs from row to row
    if key:
        return (entry[key],), {other: value for other, value in entry.items() if other != key}
    return (str(at),), entry
