"""Changing a model's operating point in the view."""

from dataclasses import replace
from typing import Any

import streamlit as st

from toxaudit.audit.operating_point import OperatingPoint
from toxaudit.audit.thresholds import Scale, threshold_key
from toxaudit.dashboard import state
from toxaudit.dashboard.context import Context
from toxaudit.dashboard.state import View
from toxaudit.metrics.calibration import CalibrationName
from toxaudit.policy.files import Policy, describe
from toxaudit.policy.resolve import matching_fit, policy_point, recalibrated
from toxaudit.stats.sample import ALL, ANY


def threshold_range(context: Context, point: OperatingPoint) -> tuple[float, float, float]:
    """The lowest, the highest and the step."""
    low, high = map(float, Scale.of(context.data.scores(point)).limits)
    return low, high, 0.5 if high - low > 2 else 0.01


def threshold_box(label: str, context: Context, point: OperatingPoint, **more: Any) -> None:
    low, high, step = threshold_range(context, point)
    bound = state.bound("exact", point.threshold, lambda value: move(context, point, round(value, 15)))
    st.number_input(label, low, high, step=step, format="%g", **bound, **more)


def move(context: Context, point: OperatingPoint, threshold: float) -> None:
    move_both(context, point, threshold, point.review_threshold)


def move_both(context: Context, point: OperatingPoint, threshold: float, review: float | None) -> None:
    """On a page that is narrowed to a category or a segment, only its threshold moves."""
    moved = replace(point, threshold=threshold, review_threshold=None if review is None else min(review, threshold))
    data = context.data
    category = data.category if data.category in context.run.model(point.model).by_category else ANY
    if (category, data.segment) != (ANY, ALL):
        entries = [(category, data.segment, threshold), *moved.own_thresholds]
        own = {
            (name if name in context.run.model(point.model).by_category else ANY, segment): each
            for name, segment, each in entries
        }
        moved = context.whole_point(point.model).with_own(own, is_ordinal=data.scores(point).is_ordinal)
    state.show(_with_thresholds(state.current(), moved))


def _with_thresholds(view: View, point: OperatingPoint) -> View:
    view = view.without_own_thresholds(point.model)
    own = {threshold_key(point.model, category, segment): each for category, segment, each in point.own_thresholds}
    view = view.but(threshold=view.threshold | own)
    return view.for_model(point.model, threshold=point.threshold, review=point.review_threshold)


def calibrate(context: Context, name: CalibrationName) -> None:
    """For the model in focus. A threshold that someone chose follows, so that it decides as before."""
    point, data = context.whole_point(context.model), context.data.whole
    view = state.current().for_model(point.model, calibration=name, temperature=None, offset=None)
    if point.source == "given" or point.review_threshold is not None:
        view = _with_thresholds(view, recalibrated(data, point, data.fitted(point.model, name)))
    state.show(view)


def adopt(context: Context, policy: Policy, *notes: str) -> None:
    """Put a policy in force in the view, with its incumbent's threshold too."""
    view = state.current()
    if policy.incumbent and policy.incumbent.model in context.run.models.keys() - {policy.model}:
        view = _placed(context, view, policy.incumbent.point)
    view = _placed(context, view, policy_point(context.data, policy))
    traffic = {"volume": policy.daily_volume, "prevalence": policy.prevalence, "seconds": policy.seconds_per_review}
    state.show(view.but(model=policy.model, **traffic))
    state.announce(f"The dashboard now shows this policy. {describe(policy.point, context.run)}", *filter(None, notes))


def _placed(context: Context, view: View, point: OperatingPoint) -> View:
    given, fitted = point.calibration, matching_fit(context.data, point)
    calibration: dict[str, Any] = {"calibration": "none", "temperature": None, "offset": None}
    if fitted:
        calibration["calibration"] = fitted.requested
    elif not given.is_identity:
        # Numbers set by hand inherit from a fit whether they are in-sample.
        base = "platt" if given.in_sample else "none"
        calibration = {"calibration": base, "temperature": given.temperature, "offset": given.offset}
    return _with_thresholds(view, point).for_model(point.model, **calibration)
