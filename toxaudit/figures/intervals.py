"""Figures as dots with their intervals, and as a heat map."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from toxaudit.audit.metrics import Metric
from toxaudit.audit.wording import with_interval
from toxaudit.figures.style import GUIDE, Palette, finish, label, plain

SMALL_MARK = "†"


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

    `panels` gives each metric's title, and those in `shares` read as percentages.
    """
    lines = {name: at for at, name in enumerate(table["label"].unique())}
    models = list(table["model"].unique())
    stacked = int(table.groupby("label")["model"].nunique().max())
    figure = make_subplots(
        1, len(panels), shared_yaxes=True, horizontal_spacing=0.035, subplot_titles=list(panels.values())
    )
    traces, columns = [], []
    for column, metric in enumerate(panels, start=1):
        for at, model in enumerate(models):
            rows = table[(table["metric"] == metric) & (table["model"] == model)]
            offset = (at - (stacked - 1) / 2) * 0.72 / stacked if stacked > 1 else 0
            value = rows["value"].to_numpy()
            bars = {"array": rows["high"].to_numpy() - value, "arrayminus": value - rows["low"].to_numpy()}
            trace = {
                "type": "scatter",
                "mode": "markers",
                "x": value,
                "y": rows["label"].map(lines).to_numpy(float) + offset,
            }
            trace |= {"name": label(model), "legendgroup": str(at), "showlegend": column == 1}
            trace |= {
                "marker": palette.marker(model, rows.get("small", [False])),
                "hovertext": _hover(rows),
                "hoverinfo": "text",
            }
            trace |= {"error_x": bars | {"color": palette.colour(model), "thickness": 1.5, "width": 0}}
            traces.append(
                trace
                | {"customdata": rows.reindex(columns=["model", "group", "metric"]).fillna("").to_numpy().tolist()}
            )
            columns.append(column)
        figure.update_xaxes(
            tickformat="~%" if metric in shares else None, showgrid=True, nticks=6, zeroline=False, row=1, col=column
        )
    figure.add_traces(traces, rows=1, cols=columns)
    stripe = {
        "type": "rect",
        "xref": "paper",
        "x0": 0,
        "x1": 1,
        "layer": "below",
        "line": {"width": 0},
        "fillcolor": "rgba(128,128,128,0.08)",
    }
    shapes = [stripe | {"y0": at - 0.5, "y1": at + 0.5} for at in range(0, len(lines), 2)]
    guide = {"type": "line", "x0": 0, "x1": 0, "yref": "paper", "y0": 0, "y1": 1, "line": GUIDE}
    figure.update_layout(
        shapes=shapes + [guide | {"xref": f"x{at or ''}"} for at in [0, *range(2, len(panels) + 1)] if zero]
    )
    names = ["<br>".join(map(label, name.split("\n"))) for name in lines]
    figure.update_yaxes(
        tickvals=list(lines.values()), ticktext=names, range=[len(lines) - 0.5, -0.5], showgrid=False, zeroline=False
    )
    line_height = max(38 if any("\n" in name for name in lines) else 28, 10 * stacked + 8)
    legend = stacked > 1
    finish(figure, 90 + len(lines) * line_height + legend * 22 * (1 + len(models) // 4), legend=legend)
    return figure.update_layout(margin={"t": 35 + legend * 22 * (1 + len(models) // 4)})


def heat_map(table: pd.DataFrame, metric: Metric) -> go.Figure:
    """One metric, groups by models. Darker is worse, and small groups are left unshaded so that noise does not shout."""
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
        "n/a" if np.isnan(value) else style.format(value) + SMALL_MARK * small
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
    figure = go.Figure([cells, numbers])
    figure.update_xaxes(
        tickvals=list(range(len(models))),
        ticktext=list(map(label, models)),
        side="top",
        range=[-0.5, len(models) - 0.5],
        showgrid=False,
        zeroline=False,
    )
    names = [label(name.split("\n")[0]) for name in lines]
    figure.update_yaxes(
        tickvals=list(range(len(lines))), ticktext=names, range=[len(lines) - 0.5, -0.5], showgrid=False, zeroline=False
    )
    return finish(figure, 60 + 28 * len(lines) + 70 * (len(models) > 3), legend=False).update_layout(margin={"b": 10})
