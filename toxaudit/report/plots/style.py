"""What all charts share: each model's colour, and users' text kept as text."""

import html
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import plotly.graph_objects as go

# From Okabe and Ito's and Tol's palettes for colour-blind readers; all show on white and on near-black.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#999933", "#AA4499", "#8C8C8C", "#44AA99")
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down", "hexagon", "star")
GUIDE = {"color": "rgba(128,128,128,0.7)", "width": 1, "dash": "dot"}
HARMLESS_COLOUR, TOXIC_COLOUR = "#7A93AD", "#B2452F"
LONGEST_LABEL = 44


def plain(text: object) -> str:
    """Plotly reads HTML in labels and hovers, and %{...} in templates."""
    return html.escape(str(text), quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


def label(text: object) -> str:
    text = str(text)
    half = LONGEST_LABEL // 2
    return plain(text if len(text) <= LONGEST_LABEL else f"{text[:half]}…{text[-half:]}")


@dataclass(frozen=True)
class Palette:
    """Made from all of a run's models, so that a model keeps its look whichever others are shown."""

    models: tuple[str, ...]

    def colour(self, model: str) -> str:
        return COLOURS[self.models.index(model) % len(COLOURS)]

    def marker(self, model: str, hollow: Iterable[bool] = (False,)) -> dict[str, Any]:
        symbol = SYMBOLS[self.models.index(model) % len(SYMBOLS)]
        symbols = [f"{symbol}-open" if each else symbol for each in hollow]
        line = {"width": 1.5, "color": self.colour(model)}
        return {
            "color": self.colour(model),
            "size": 8,
            "line": line,
            "symbol": symbols[0] if len(symbols) == 1 else symbols,
        }


def translucent(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def finish(plot: go.Figure, height: int, *, legend: bool = True) -> go.Figure:
    above = {"orientation": "h", "x": 0, "xref": "container", "y": 1, "yref": "container", "yanchor": "top"}
    margin = {"l": 10, "r": 20, "t": 30, "b": 40}
    plot.update_layout(height=height, margin=margin, showlegend=legend, legend=above, font={"size": 13}, dragmode=False)
    plot.update_xaxes(automargin=True)
    plot.update_yaxes(automargin=True)
    return plot.update_annotations(font={"size": 13})
