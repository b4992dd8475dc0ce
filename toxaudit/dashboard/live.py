"""The threshold sliders, whose charts follow the drag. The browser only looks up rows computed here."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from toxaudit.audit.audit import Audit
from toxaudit.audit.findings import SMALL
from toxaudit.dashboard import state
from toxaudit.dashboard.context import Context
from toxaudit.policy.impact import DEFAULT_VOLUME, sweep_table, threshold_grid
from toxaudit.stats.sample import ALL
from toxaudit.wording import about, percent

KEY = "live thresholds"
ASSETS = {kind: Path(__file__).with_name(f"live.{kind}").read_text(encoding="utf-8") for kind in ("html", "css", "js")}


def show(context: Context) -> pd.DataFrame:
    """Draws the sliders and their charts, and gives the table behind them."""
    scored, point, traffic = context.audit.models[context.model], context.point, context.audit.traffic
    grid = threshold_grid(scored, point.threshold, point.review_threshold)
    anywhere = replace(point, threshold=0, review_threshold=None)  # so that a drag finds its table cached
    sweep, payload = context.shared(_sweep, context.audit.of(anywhere), tuple(grid))
    shown = {
        "model": context.model,
        "colour": context.charts.palette.colour(context.model),
        "kind": scored.scores.kind,
        "volume": f"{traffic.daily_volume or DEFAULT_VOLUME:,.0f}",
        "hoursEach": traffic.seconds_per_review / 3600,
        "remove": int(grid.searchsorted(point.threshold)),
        "review": None if point.review_threshold is None else int(grid.searchsorted(point.review_threshold)),
    }
    # Registered on each run, since a registration lasts only as long as the runtime that took it.
    st.components.v2.component("live_thresholds", **ASSETS)(data=payload | shown, key=KEY, on_moved_change=_moved)  # type: ignore[arg-type]
    return sweep


def _sweep(audit: Audit, thresholds: tuple[float, ...]) -> tuple[pd.DataFrame, dict[str, Any]]:
    (model,) = audit.names
    sweep = sweep_table(audit.models[model], np.array(thresholds), audit.traffic)
    return sweep.assign(model=model), _payload(sweep)


def _moved() -> None:
    if moved := st.session_state[KEY].get("moved"):
        state.change(threshold=moved["remove"], review=moved["review"])


def _numbers(column: pd.Series) -> list[float | None]:
    return [None if pd.isna(value) else value for value in column.round(4)]


def _estimates(rows: pd.DataFrame, name: str, words: Any = percent) -> dict[str, Any]:
    value, low, high = (rows[name + end] for end in ("", "_low", "_high"))
    ranges = ["" if pd.isna(a) else f"{words(a)} to {words(b)}" for a, b in zip(low, high, strict=True)]
    return {
        "value": _numbers(value),
        "low": _numbers(low),
        "high": _numbers(high),
        "text": list(map(words, value)),
        "range": ranges,
    }


def _payload(sweep: pd.DataFrame) -> dict[str, Any]:
    overall = sweep[sweep["group"] == ALL]
    groups = []
    for name, rows in sweep.groupby("group", sort=False):
        first = rows.iloc[0]
        sizes = {"fpr": int(first["tn"] + first["fp"]), "fnr": int(first["fn"] + first["tp"])}
        bars = {rate: _estimates(rows, rate) | {"n": n, "small": n < SMALL} for rate, n in sizes.items()}
        groups.append({"name": "Everyone" if name == ALL else name, **bars})
    return {
        "thresholds": overall["threshold"].tolist(),
        "cutoffs": [f"{cutoff:.6g}" for cutoff in overall["raw_cutoff"]],
        "counts": {cell: overall[cell].tolist() for cell in ("tn", "fp", "fn", "tp")},
        "rates": {name: _estimates(overall, name) for name in ("fpr", "recall", "precision")},
        "daily": {
            name: _estimates(overall, f"{name}_per_day", about)
            for name in ("wrongful_removals", "missed_abuse", "flagged")
        },
        "groups": groups,
    }
