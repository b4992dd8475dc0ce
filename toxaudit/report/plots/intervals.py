"""Estimates as dots with their intervals, and as a heat map."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from toxaudit.metrics.metric import Metric
from toxaudit.report.plots.style import GUIDE, Palette, finish, label, plain
from toxaudit.wording import with_interval

SMALL_MARK = "†"
TALL = 400  # pixels
STRIPE = {"type": "rect", "x0": 0, "x1": 1, "layer": "below", "line_width": 0, "fillcolor": "rgba(128,128,128,0.09)"}
ZERO_LINE = {"type": "line", "x0": 0, "x1": 0, "yref": "paper", "y0": 0, "y1": 1, "line": GUIDE}


def _hover(rows: pd.DataFrame) -> list[str]:
    return [
        f"{plain(row['model'])}<br>{plain(row['label'])}<br>{with_interval(row['value'], row['low'], row['high'])}"
        + (f"<br>{plain(row['note'])}" if row.get("note") else "")
        for row in rows.to_dict("records")
    ]


def dots(
    table: pd.DataFrame, palette: Palette, panels: Mapping[str, str], *, shares: Sequence[str] = (), zero: bool = False
) -> go.Figure:
    """A line for each `label`, a panel for each `metric` and a dot for each `model`; hollow where `small`.

    `panels` gives each metric's title, and those in `shares` read as percentages. A `floor` gets a tick.
    """
    lines, models = list(table["label"].unique()), list(table["model"].unique())
    stacked = int(table.groupby("label")["model"].nunique().max())
    within_line = (table["model"].map(models.index) - (stacked - 1) / 2) * 0.72 / stacked
    if stacked == 1:  # each line is one model's
        within_line *= 0
    table = table.assign(y=table["label"].map(lines.index) + within_line)
    titles = list(panels.values())
    plot = make_subplots(1, len(panels), shared_yaxes=True, horizontal_spacing=0.03, subplot_titles=titles)
    shapes, traces = [], []
    for column, metric in enumerate(panels, start=1):
        axis = "" if column == 1 else str(column)
        for model, rows in table[table["metric"] == metric].groupby("model", sort=False):
            own = _dot_traces(rows, str(model), palette, in_legend=column == 1)
            traces += [trace | {"xaxis": f"x{axis}", "yaxis": f"y{axis}"} for trace in own]
        plot.update_xaxes(
            tickformat="~%" if metric in shares else None,
            showgrid=True,
            nticks=max(5, 8 - len(panels)),  # any fewer can leave a single tick, and so no scale
            tickangle=0,
            col=column,
        )
        shapes += [
            STRIPE | {"xref": f"x{axis} domain", "y0": at - 0.5, "y1": at + 0.5} for at in range(0, len(lines), 2)
        ]
        if zero:
            shapes.append(ZERO_LINE | {"xref": f"x{axis}"})
    _name_lines(plot.add_traces(traces), ["<br>".join(map(label, name.split("\n"))) for name in lines])
    line_height = max(38 if any("\n" in name for name in lines) else 28, 10 * stacked + 8)
    legend_height = 22 * (1 + sum(len(label(model)) + 9 for model in models) // 110) if stacked > 1 else 0
    finish(plot, 90 + len(lines) * line_height + legend_height, legend=stacked > 1)
    top = 35 + legend_height
    if len(lines) * line_height > TALL:  # the foot of the chart is off the screen
        top += 22
        plot.update_xaxes(side="top").update_annotations(yshift=22)
    return plot.update_layout(shapes=shapes, margin={"t": top})


def _dot_traces(rows: pd.DataFrame, model: str, palette: Palette, *, in_legend: bool) -> list[dict[str, Any]]:
    value, low, high, y = rows[["value", "low", "high", "y"]].to_numpy(float).T
    common = {"type": "scatter", "mode": "markers", "y": y, "legendgroup": model, "hoverinfo": "text"}
    bars = {"array": high - value, "arrayminus": value - low, "color": palette.colour(model), "width": 0}
    dot = common | {
        "x": value,
        "name": label(model),
        "showlegend": in_legend,
        "marker": palette.marker(model, rows.get("small", [False])),
        "error_x": bars | {"thickness": 1.5},
        "hovertext": _hover(rows),
        "customdata": rows.reindex(columns=["model", "group", "metric"], fill_value="").to_numpy().tolist(),
    }
    if "floor" not in rows:
        return [dot]
    tick = {"symbol": "line-ns", "size": 12, "line": {"width": 2, "color": "#808890"}}
    return [dot, common | {"x": rows["floor"], "marker": tick, "showlegend": False, "hovertext": "noise alone"}]


def _name_lines(plot: go.Figure, names: list[str]) -> None:
    plot.update_xaxes(zeroline=False).update_yaxes(zeroline=False, showgrid=False)
    plot.update_yaxes(tickvals=list(range(len(names))), ticktext=names, range=[len(names) - 0.5, -0.5])


def heat_map(table: pd.DataFrame, metric: Metric) -> go.Figure:
    """One metric, groups by models. Darker is worse. Small groups go unshaded, so that noise does not shout."""
    lines, models = list(table["label"].unique()), list(table["model"].unique())
    x, y = table["model"].map(models.index).to_numpy(), table["label"].map(lines.index).to_numpy()
    badness = np.array([metric.badness(value) for value in table["value"].mask(table["small"])])
    shown = pd.Series(badness)
    # Over at least a tenth of the scale, so that a trivial difference stays pale.
    shade = (badness - shown.min()) / np.fmax(shown.max() - shown.min(), 0.1)
    grid = np.full((len(lines), len(models)), np.nan)
    grid[y, x] = shade
    style = "{:.1%}" if metric.family == "decision" else "{:.3f}"
    text = [
        "n/a" if np.isnan(value) else style.format(value) + (SMALL_MARK if small else "")
        for value, small in zip(table["value"], table["small"], strict=True)
    ]
    colours = np.where(np.isnan(shade), "#808890", np.where(shade > 0.6, "#ffffff", "#1c2430"))
    scale = [[0, "#fbf3e8"], [0.5, "#eaa66a"], [1, "#8f2d10"]]
    cells = go.Heatmap(z=grid, zmin=0, zmax=1, colorscale=scale, showscale=False, xgap=2, ygap=2, hoverinfo="skip")
    numbers = go.Scatter(
        x=x,
        y=y,
        mode="markers+text",
        text=text,
        textfont={"color": colours.tolist()},
        marker={"size": 24, "opacity": 0},
    )
    numbers.update(
        hovertext=_hover(table), hoverinfo="text", customdata=table[["model", "group", "metric"]].to_numpy().tolist()
    )
    plot = go.Figure([cells, numbers])
    plot.update_xaxes(tickvals=list(range(len(models))), ticktext=list(map(label, models)))
    plot.update_xaxes(side="top", range=[-0.5, len(models) - 0.5], showgrid=False)
    _name_lines(plot, [label(name.split("\n")[0]) for name in lines])
    return finish(plot, 28 * len(lines) + (130 if len(models) > 3 else 60), legend=False).update_layout(
        margin={"b": 10}
    )
