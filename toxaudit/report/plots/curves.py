"""Reliability diagrams, trade-offs and loss curves."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from toxaudit.report.plots.style import GUIDE, Palette, finish, label, plain, translucent


def reliability_diagram(table: pd.DataFrame, palette: Palette) -> go.Figure:
    """A panel for each `panel` and a curve for each `model`, with its band, over the count in each bin."""
    panels, models = list(table["panel"].unique()), list(table["model"].unique())
    plot = make_subplots(
        2,
        len(panels),
        shared_xaxes=True,
        shared_yaxes=True,
        row_heights=[0.78, 0.22],
        vertical_spacing=0.04,
        horizontal_spacing=0.04,
        subplot_titles=list(map(label, panels)),
    )
    for (panel, model), rows in table.groupby(["panel", "model"], sort=False):
        column, colour, x = panels.index(panel) + 1, palette.colour(str(model)), rows["predicted"].to_numpy()
        shared = {"name": label(model), "legendgroup": str(models.index(model))}
        hover = [
            f"{plain(model)}<br>scored {row['predicted']:.0%}, toxic {row['observed']:.0%} "
            f"({row['low']:.0%} to {row['high']:.0%})<br>{row['n']:,} comments"
            for row in rows.to_dict("records")
        ]
        outline = {
            "x": np.r_[x, x[::-1]],
            "y": np.r_[rows["high"], rows["low"][::-1]],
            "line": {"width": 0},
            "mode": "lines",
        }
        band = go.Scatter(
            **outline, **shared, fill="toself", fillcolor=translucent(colour, 0.15), hoverinfo="skip", showlegend=False
        )
        curve = go.Scatter(
            x=x,
            y=rows["observed"],
            **shared,
            mode="lines+markers",
            marker=palette.marker(str(model)),
            line={"color": colour},
        )
        curve.update(hovertext=hover, hoverinfo="text", showlegend=column == 1)
        counts = go.Bar(
            x=(rows["bin_from"] + rows["bin_to"]) / 2, y=rows["n"], **shared, marker={"color": colour}, showlegend=False
        )
        plot.add_traces([band, curve, counts.update(hovertext=hover, hoverinfo="text")], rows=[1, 1, 2], cols=column)
    for column in range(1, len(panels) + 1):
        plot.add_shape(type="line", x0=0, y0=0, x1=1, y1=1, line=GUIDE, row=1, col=column)
    plot.update_xaxes(range=[0, 1], tickformat=".0%").update_xaxes(title="The model's score", row=2)
    plot.update_yaxes(range=[0, 1.02], tickformat=".0%", row=1).update_yaxes(title="Really toxic", row=1, col=1)
    plot.update_yaxes(type="log", dtick=1, row=2).update_yaxes(title="Comments", row=2, col=1)
    return finish(plot, 440, legend=len(models) > 1).update_layout(margin={"t": 60 if len(models) > 1 else 30})


def pareto_front(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Whether no other point is at least as high on both axes and higher on one."""
    beaten = (x[:, None] <= x) & (y[:, None] <= y) & ((x[:, None] < x) | (y[:, None] < y))
    return beaten.sum(axis=1) == 0


def trade_off(
    table: pd.DataFrame, palette: Palette, x: tuple[str, str], y: tuple[str, str], *, x_is_cost: bool = False
) -> go.Figure:
    """A point for each model, joined along the Pareto front. Each axis is a column and its title."""
    (x_name, x_title), (y_name, y_title) = x, y
    table = table.dropna(subset=[x_name, y_name]).sort_values(x_name)
    front = table[pareto_front(table[x_name].to_numpy() * (-1 if x_is_cost else 1), table[y_name].to_numpy())]
    plot = go.Figure(
        go.Scatter(x=front[x_name], y=front[y_name], mode="lines", line=GUIDE, hoverinfo="skip", showlegend=False)
    )
    for row in table.sort_index().to_dict("records"):
        point = go.Scatter(
            x=[row[x_name]],
            y=[row[y_name]],
            mode="markers",
            name=label(row["model"]),
            marker=palette.marker(row["model"]) | {"size": 11},
        )
        for key, name in (("error_x", x_name), ("error_y", y_name)):
            if f"{name}_low" in row:
                reach = {"array": [row[f"{name}_high"] - row[name]], "arrayminus": [row[name] - row[f"{name}_low"]]}
                point[key] = reach | {
                    "color": translucent(palette.colour(row["model"]), 0.5),
                    "thickness": 1.5,
                    "width": 0,
                }
        plot.add_trace(
            point.update(hovertext=f"{plain(row['model'])}<br>{row[x_name]:.3g}, {row[y_name]:.3f}", hoverinfo="text")
        )
    plot.update_layout(xaxis={"title": x_title, "showgrid": True}, yaxis={"title": y_title})
    return finish(plot, 360 + 14 * len(table))


def lines(table: pd.DataFrame, palette: Palette, x: tuple[str, str], y: tuple[str, str]) -> go.Figure:
    """A line for each model."""
    plot = go.Figure()
    for model, rows in table.dropna(subset=[x[0], y[0]]).groupby("model", sort=False):
        plot.add_scatter(
            x=rows[x[0]], y=rows[y[0]], mode="lines", name=label(model), line={"color": palette.colour(str(model))}
        )
    return finish(plot.update_layout(xaxis={"title": x[1]}, yaxis={"title": y[1]}), 380)
