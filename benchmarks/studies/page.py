"""Putting a study's tables into the manual's results page."""

import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

PAGE = Path(__file__).parents[2] / "docs" / "results.md"

Tables = Iterator[tuple[str, pd.DataFrame]]


def short(value: float, sign: str = "") -> str:
    return f"{value:{sign}z.3f}".replace("0.", ".", 1)


def difference(value: float, low: float, high: float) -> str:
    """In bold where the interval leaves out 0."""
    cell = f"{short(value, '+')} ({short(low, '+')}, {short(high, '+')})"
    return f"**{cell}**" if low * high > 0 else cell


def publish(name: str, table: pd.DataFrame) -> None:
    table = table.reset_index()
    lines = [f"| {' | '.join(map(str, row))} |" for row in (table.columns, *table.to_numpy())]
    markdown = "\n".join([lines[0], "|---" * table.shape[1] + "|", *lines[1:]])
    marked = re.compile(rf"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    page, places = marked.subn(lambda found: f"{found[1]}{markdown}\n{found[2]}", PAGE.read_text(encoding="utf-8"))
    if places != 1:
        raise ValueError(f"{PAGE.name} has {places} places for the table '{name}':\n{markdown}")
    PAGE.write_text(page, encoding="utf-8")
