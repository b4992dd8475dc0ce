"""Does 0.8 mean 80%, for every group?"""

import streamlit as st

from toxaudit.audit.audit import Audit
from toxaudit.audit.curves import reliability_table
from toxaudit.dashboard import state
from toxaudit.dashboard import widgets as ui
from toxaudit.dashboard.context import Context
from toxaudit.metrics.registry import METRICS
from toxaudit.report import summaries
from toxaudit.report.charts import SMALL_KEY
from toxaudit.stats.sample import ALL

MEASURES = ["ece", "smooth_ece", "brier", "nll"]
QUICK_ROWS = 20_000  # beyond this, resampling after every move of a slider would lag
NO_EFFECT = (
    "With an offset of 0, the temperature changes no decision at a threshold of 0.5: it stretches scores "
    "around 0.5 without moving any across it. Move the offset or the threshold to change decisions."
)


def show(context: Context) -> None:
    context.data.require_labels()
    model, audit = context.model, context.audit
    scored = audit.models[model]
    if not scored.scores.are_probabilities:
        if scored.scores.is_ordinal:
            cure = "Choose platt under Calibration to turn them into probabilities."
            ui.say(f"{model} gives ratings, which do not claim to be probabilities. {cure}", "answer")
        else:
            ui.say(f"{model} gives hard labels, which do not claim to be probabilities.", "answer")
        return
    headline = st.container()
    group = _controls(context)
    now = context.shared(reliability_table, audit.of(context.point))
    with headline:
        ui.say(summaries.calibration_answer(now, model, group), "answer")
    before = context.shared(reliability_table, audit.of(context.point).ranks_only())
    panels = {"Before: the raw scores": before, "After: the settings above": now}
    if len(context.models) > 1 and st.toggle("Draw every model"):
        panels = {"Each model under its own calibration": context.shared(reliability_table, audit)}
    if panels := {title: own for title, curve in panels.items() if len(own := curve[curve["group"] == group])}:
        ui.chart(context.charts.reliability(panels), "reliability")
    ui.say(
        "On the dotted line, a score means what it says. Under it, the model overstates. The band is a 95% interval.",
        "quiet",
    )
    _by_group(context)


def _controls(context: Context) -> str:
    calibration = context.point.calibration
    group, temperature, offset, buttons = st.columns([1.1, 1.3, 1.3, 1], gap="medium")
    with group:
        chosen = ui.pick("Group", [ALL, *context.groups], "calibration group")
    now = calibration.temperature
    hint = "Above 1 softens scores towards 0.5. Below 1 sharpens them."
    temperature.slider(
        "Temperature", min(0.1, now), max(5.0, now), step=0.01, help=hint, **state.bound("temperature", float(now))
    )
    now, hint = calibration.offset, "Shifts every score up or down."
    offset.slider("Offset", min(-5.0, now), max(5.0, now), step=0.01, help=hint, **state.bound("offset", float(now)))
    by_hand = calibration.requested is None
    if calibration.name == "none":
        buttons.button(
            "Fit both", on_click=lambda: state.change(calibration="platt"), width="stretch", help="Platt scaling."
        )
    else:
        buttons.button(
            "Reset to fitted",
            disabled=not by_hand,
            on_click=lambda: state.change(temperature=None, offset=None),
            width="stretch",
        )
    if calibration.note:
        ui.say(f"Calibration: {calibration.note}.", "caveat")
    if calibration.offset == 0:
        ui.say(NO_EFFECT, "quiet")
    return chosen


def _by_group(context: Context) -> None:
    st.subheader("Calibration error by group")
    quick = len(context.data.test_rows) <= QUICK_ROWS
    if not (
        quick
        or st.toggle(
            "Measure it, with intervals", help="This resamples a large run, and takes a few seconds after each change."
        )
    ):
        return
    left, right = st.columns([1, 2], vertical_alignment="bottom")
    with left:
        measure = ui.pick("Measure", MEASURES, "calibration measure", format_func=lambda name: METRICS[name].title)
    audit = context.audit if right.toggle("Every model") else context.audit.of(context.point)
    table = context.shared(Audit.estimates, audit, (measure,))
    if METRICS[measure].noise_floor:
        table = table.assign(floor=table["noise_floor"])
    ui.chart(context.charts.group_dots(table, [measure]), "calibration")
    noise = "The grey tick is the error that a perfectly calibrated model would show from noise alone."
    trade = (
        "When groups differ in how often they are toxic, "
        "no imperfect model is both calibrated in each and equal in its error rates."
    )
    notes = [noise, SMALL_KEY, trade] if METRICS[measure].noise_floor else [SMALL_KEY, trade]
    ui.explain([measure], *notes)
