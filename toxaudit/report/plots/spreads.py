"""Histograms, box plots and bars."""

import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from toxaudit.report.plots.style import GUIDE, HARMLESS_COLOUR, TOXIC_COLOUR, finish, label


def score_histograms(table: pd.DataFrame, threshold: float) -> go.Figure:
    """A panel for each group, with its toxic and harmless comments side by side."""
    groups, seen = list(table["group"].unique()), set()
    plot = make_subplots(
        1, len(groups), shared_yaxes=True, subplot_titles=list(map(label, groups)), horizontal_spacing=0.04
    )
    for (group, kind), rows in table.groupby(["group", "label"], sort=False):
        bars = go.Bar(
            x=(rows["bin_from"] + rows["bin_to"]) / 2,
            y=rows["share"],
            name=kind,
            legendgroup=kind,
            showlegend=kind not in seen,
        )
        bars.update(marker={"color": TOXIC_COLOUR if kind == "toxic" else HARMLESS_COLOUR}, hoverinfo="text")
        hover = [
            f"{row['bin_from']:.2f} to {row['bin_to']:.2f}: {row['n']:,} {kind} comments"
            for row in rows.to_dict("records")
        ]
        plot.add_trace(bars.update(hovertext=hover), row=1, col=groups.index(group) + 1)
        seen.add(kind)
    plot.add_vline(threshold, line=GUIDE)
    plot.update_xaxes(title="Score (the dotted line is the threshold)").update_yaxes(tickformat=".0%")
    return finish(plot.update_yaxes(title="Share of each kind", col=1), 340).update_layout(margin={"t": 60})


def subjectivity_boxes(table: pd.DataFrame) -> go.Figure:
    plot = go.Figure()
    for side, colour in (("with", "#8A5FB0"), ("without", HARMLESS_COLOUR)):
        rows = table[table["identity_term"] == side]
        fences = {
            "lowerfence": rows["min"],
            "q1": rows["q1"],
            "median": rows["median"],
            "q3": rows["q3"],
            "upperfence": rows["max"],
        }
        plot.add_box(
            x=rows["outcome"], **fences, mean=rows["mean"], name=f"{side} an identity term", marker={"color": colour}
        )
    counts = (
        table.pivot_table(index="outcome", columns="identity_term", values="n")
        .reindex(columns=["with", "without"])
        .fillna(0)
    )
    ticks = [
        f"{outcome}<br>{row['with']:,.0f} with, {row['without']:,.0f} without" for outcome, row in counts.iterrows()
    ]
    plot.update_xaxes(tickvals=list(counts.index), ticktext=ticks)
    return finish(plot.update_layout(boxmode="group", yaxis={"title": "Subjectivity"}), 380)


def lexicon_histograms(table: pd.DataFrame) -> go.Figure:
    plot = go.Figure()
    for (lexicon, rows), colour in zip(
        table.groupby("lexicon", sort=False), ("#8A5FB0", HARMLESS_COLOUR), strict=False
    ):
        plot.add_bar(x=(rows["bin_from"] + rows["bin_to"]) / 2, y=rows["share"], name=lexicon, marker_color=colour)
    axes = {"xaxis": {"title": "Subjectivity"}, "yaxis": {"title": "Share of comments", "tickformat": ".0%"}}
    return finish(plot.update_layout(axes), 300)
