"""Putting a study's tables and charts into the manual's results page."""

import re
from pathlib import Path

import pandas as pd
import plotly.graph_objects as go

from benchmarks.browser import chromium

PAGE = Path(__file__).parents[2] / "docs" / "results.md"


def publish(name: str, result: pd.DataFrame | go.Figure) -> None:
    if isinstance(result, pd.DataFrame):
        _fill(name, result)
    else:
        _photograph(result, PAGE.with_name(f"results-{name}.png"))


def _fill(name: str, table: pd.DataFrame) -> None:
    table = table.reset_index()
    lines = [f"| {' | '.join(map(str, row))} |" for row in (table.columns, *table.to_numpy())]
    markdown = "\n".join([lines[0], "|---" * table.shape[1] + "|", *lines[1:]])
    marked = re.compile(rf"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    page, places = marked.subn(lambda found: f"{found[1]}{markdown}\n{found[2]}", PAGE.read_text(encoding="utf-8"))
    if places != 1:
        raise ValueError(f"{PAGE.name} has {places} places for the table '{name}':\n{markdown}")
    PAGE.write_text(page, encoding="utf-8")


def _photograph(figure: go.Figure, path: Path) -> None:
    figure.update_layout(template="plotly_white", width=1000)
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1020, "height": 900})
        page.set_content(figure.to_html(config={"staticPlot": True}))
        page.locator(".plotly-graph-div").screenshot(path=path)
