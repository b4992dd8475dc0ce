"""Any chart, laid out again for a phone: panels one under another, and long names wrapped."""

import html
import textwrap
from typing import Any

import plotly.graph_objects as go

from toxaudit.report.plots.style import plain

LABEL_CHARACTERS = 28
GAP = 85  # pixels between panels, for ticks and a title
LEGEND_LINE, LABEL_LINE = 21, 16


def narrowed(original: go.Figure) -> go.Figure:
    plot = go.Figure(original)
    layout = plot.layout
    for axis in plot.select_yaxes():
        if axis.ticktext:
            axis.ticktext = [_wrapped(each) for each in axis.ticktext]
    for axis in plot.select_xaxes():
        if axis.ticktext:
            axis.tickangle = -90 if len(axis.ticktext) > 2 else 0
    names = (
        [trace.name for trace in plot.data if trace.name and trace.showlegend is not False] if layout.showlegend else []
    )
    top = 50 + LEGEND_LINE * len(names) if names else layout.margin.t
    panel = layout.height - layout.margin.t - layout.margin.b
    if labels := layout.yaxis.ticktext:
        panel = max(panel, len(labels) * LABEL_LINE * max(each.count("<br>") + 1 for each in labels))
    columns = sorted({axis.domain[0] for axis in plot.select_xaxes() if axis.domain})
    if len(columns) > 1:
        _stack(plot, columns, panel)
    height = top + layout.margin.b + max(len(columns), 1) * (panel + GAP) - GAP
    plot.update_xaxes(tickfont={"size": 11}).update_yaxes(tickfont={"size": 10})
    return plot.update_layout(height=height, margin={"t": top, "l": 0, "r": 18})


def _stack(plot: go.Figure, columns: list[float], panel: int) -> None:
    total = len(columns) * (panel + GAP) - GAP

    def moved(y: float, x: float) -> float:
        below = sum(start > x for start in columns)
        return min((below * (panel + GAP) + y * panel) / total, 1)

    for across in plot.select_xaxes():
        up: Any = plot.layout[across.anchor.replace("y", "yaxis")]
        up.update(domain=[moved(y, across.domain[0]) for y in up.domain], showticklabels=True)
        across.domain = [0, 1]
    for title in plot.layout.annotations:
        title.update(y=moved(title.y, title.x), x=1, xanchor="right")


def _wrapped(label: str) -> str:
    lines = [
        line
        for part in label.split("<br>")
        for line in textwrap.wrap(html.unescape(part), LABEL_CHARACTERS, break_on_hyphens=False)
    ]
    return "<br>".join(map(plain, lines))
