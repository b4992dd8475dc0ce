"""Figures over time."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from toxaudit.report.plots.style import Palette, finish, label, plain, translucent

BAND_COLOURS = ("#C6DBEF", "#8FB8DA", "#E3C565", "#DD8A4A", "#B2452F")
ALERT_COLOUR = "#D03A2B"


def over_time(
    table: pd.DataFrame, palette: Palette, title: str, reference: tuple[str, str], *, is_share: bool
) -> go.Figure:
    """A line for each `model`, with its band. Rows also say whether they are `part_filled`, and have an `alert`."""
    plot, shown = go.Figure(), "{:.1%}" if is_share else "{:,.4g}"
    for model, rows in table.groupby("model", sort=False):
        colour, x, full = (
            palette.colour(str(model)),
            rows["period"].to_numpy(),
            rows[~rows["part_filled"]].dropna(subset="low"),
        )
        plot.add_scatter(
            x=np.r_[full["period"], full["period"][::-1]],
            y=np.r_[full["high"], full["low"][::-1]],
            mode="lines",
            line={"width": 0},
            fill="toself",
            fillcolor=translucent(colour, 0.15),
            hoverinfo="skip",
            showlegend=False,
        )
        hover = [
            f"{plain(model)}, {row.period}<br>{shown.format(row.value)}"
            + ("" if np.isnan(row.low) else f" ({shown.format(row.low)} to {shown.format(row.high)})")
            + f"<br>{row.n:,.0f} comments"
            for row in rows.to_records()
        ]
        marker = palette.marker(str(model), rows["part_filled"]) | {"size": 7 if len(rows) < 60 else 4}
        plot.add_scatter(
            x=x,
            y=rows["value"].mask(rows["part_filled"]),
            mode="lines",
            line={"color": colour},
            hoverinfo="skip",
            showlegend=False,
        )
        plot.add_scatter(
            x=x, y=rows["value"], name=label(model), mode="markers", marker=marker, hovertext=hover, hoverinfo="text"
        )
    if len(alerts := table[table["alert"]]):
        ring = {"symbol": "circle-open", "size": 16, "color": ALERT_COLOUR, "line": {"width": 2}}
        plot.add_scatter(
            x=alerts["period"], y=alerts["value"], name="Alert", mode="markers", marker=ring, hoverinfo="skip"
        )
    plot.add_vrect(*reference, fillcolor="rgba(128,128,128,0.13)", line_width=0, layer="below")
    plot.update_yaxes(title=title, rangemode="tozero", tickformat=".1~%" if is_share else None)
    return finish(plot.update_xaxes(type="date", nticks=6), 340)


def score_bands(table: pd.DataFrame, bands: Sequence[str]) -> go.Figure:
    """One model's scores in each period, as stacked shares. `bands` are metrics, the lowest first."""
    plot = go.Figure()
    for band, colour in zip(bands, BAND_COLOURS, strict=True):
        rows = table[table["metric"] == band]
        name = "{1}–{3}%".format(*band.split("_"))
        plot.add_bar(
            x=rows["period"], y=rows["value"], name=name, marker={"color": colour}, hovertemplate="%{x}: %{y:.1%}"
        )
    plot.update_layout(barmode="stack").update_yaxes(title="Share of comments", tickformat=".0%")
    return finish(plot.update_xaxes(type="date", nticks=6), 340)
