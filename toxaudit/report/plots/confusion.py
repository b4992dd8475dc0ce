"""Confusion matrices, with each true class scaled to 100%."""

import math

import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from toxaudit.report.plots.style import finish, label
from toxaudit.wording import percent

ACROSS = 3


def confusion_matrices(table: pd.DataFrame) -> go.Figure:
    """A panel for each `model`, from its four rows in the order TN, FP, FN, TP."""
    models = list(table["model"].unique())
    across, down = min(ACROSS, len(models)), math.ceil(len(models) / ACROSS)
    plot = make_subplots(
        down, across, subplot_titles=list(map(label, models)), shared_yaxes=True, vertical_spacing=0.3 / down
    )
    for at, (_, cells) in enumerate(table.groupby("model", sort=False)):
        text = [
            f"<b>{percent(share)}</b> ({n:,.0f})<br>{'' if pd.isna(share) else f'{percent(low)} to {percent(high)}'}"
            for share, low, high, n in cells[["share", "low", "high", "n"]].to_numpy()
        ]
        matrix = go.Heatmap(x=cells["decision"], y=cells["truth"], z=cells["share"].fillna(0), text=text)
        matrix.update(zmin=0, zmax=1, colorscale="Blues", showscale=False, xgap=2, ygap=2, hoverinfo="skip")
        plot.add_trace(matrix.update(texttemplate="%{text}"), row=1 + at // across, col=1 + at % across)
    return finish(plot.update_yaxes(autorange="reversed", showgrid=False), 40 + 200 * down, legend=False)
