"""The controls that every page shares."""

from typing import get_args

import numpy as np
import streamlit as st

from toxaudit.dashboard import state
from toxaudit.dashboard.context import Context
from toxaudit.dashboard.widgets import say
from toxaudit.metrics.calibration import CalibrationName

OWN = "each model's own"


def run_picker(names: list[str]) -> None:
    st.selectbox("Run", names, **state.bound("run", state.current().run))


def controls(context: Context) -> None:
    view, run = context.view, context.run
    everything = "All" if len(context.models) == len(run.models) else f"The first {len(context.models)}"
    st.multiselect("Models", list(run.models), placeholder=everything, **state.bound("models", list(view.models)))
    st.selectbox(
        "Model in focus", context.models, help="The policy is for this model.", **state.bound("model", context.model)
    )
    if names := run.manifest.group_names:
        st.multiselect("Groups", names, placeholder="All", **state.bound("groups", list(view.groups)))
    st.selectbox(
        "Calibration",
        [OWN, *get_args(CalibrationName)],
        help="How scores become probabilities. A model's own is platt if it was trained here, and none if imported.",
        **state.bound("calibration", view.calibration or OWN, store=lambda name: None if name == OWN else name),
    )
    if context.point.calibration.requested is None:
        say(f"{context.model} uses a temperature and offset set by hand or by a policy.", "quiet")
    low, high, step = threshold_range(context)
    hint = "A comment is flagged when its score is this or more."
    st.slider(
        "Threshold",
        low,
        high,
        step=step,
        format="%g",
        help=hint,
        **state.bound("threshold", view.threshold, store=lambda x: round(x, 9)),
    )


def threshold_range(context: Context) -> tuple[float, float, float]:
    """The lowest, the highest and the step, on the scale of the model in focus."""
    scores, threshold = context.data.scores(context.point), context.point.threshold
    low, high, step = 0.0, 1.0, 0.01
    if scores.is_ordinal:
        low, high = float(np.floor(np.nanmin(scores.raw))), float(np.floor(np.nanmax(scores.raw)) + 1)
        step = 0.5 if high - low > 2 else step
    return min(low, threshold), max(high, threshold), step
