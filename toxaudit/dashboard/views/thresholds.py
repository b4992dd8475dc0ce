"""What happens each day, and to whom, if we move the line?"""

import streamlit as st

from toxaudit.audit.metrics_table import without_facts
from toxaudit.dashboard import live, state
from toxaudit.dashboard import widgets as ui
from toxaudit.dashboard.context import Context
from toxaudit.dashboard.sidebar import threshold_range
from toxaudit.dashboard.views import policies
from toxaudit.policy.impact import DEFAULT_VOLUME, daily
from toxaudit.report import summaries
from toxaudit.wording import percent


def show(context: Context) -> None:
    if not context.data.labelled:
        ui.say(summaries.limits_of(context.findings())[0], "answer")
        policies.switch(context)
        return
    sections = {
        "Move the line": _explore,
        "Find me a threshold": policies.find,
        "Compare policies": policies.compare,
        "Switch models": policies.switch,
        "Save or load": policies.save_or_load,
    }
    sections[ui.section(list(sections), "thresholds section")](context)


def _explore(context: Context) -> None:
    point = context.point
    if not (context.audit.models[context.model].scores.is_ordinal or 0 <= point.allow_below <= point.threshold <= 1):
        ui.say(f"{context.model} scores from 0 to 1. Move the threshold into that range.", "answer")
        return
    with st.container(key="live"):
        sweep = live.show(context)
    _settings(context)
    st.subheader("Each day, by group")
    day = context.shared(daily, context.audit, point)
    ui.say(summaries.daily_answer(day))
    for warning in context.audit.warnings(point):
        ui.say(warning, "caveat")
    ui.frame(summaries.daily_by_group(day))
    ui.say(
        "Groups overlap, so their rows do not add up. "
        "A reviewed comment counts as neither a wrongful removal nor missed abuse.",
        "quiet",
    )
    ui.folded_table(without_facts(day), "daily", "The same in full")
    ui.folded_table(sweep, "thresholds", "Every threshold, as the charts above draw it")
    ui.explain(["fpr", "fnr", "precision"])


def _settings(context: Context) -> None:
    view, share = context.view, context.audit.models[context.model].sample_prevalence
    low, high, step = threshold_range(context)
    exact, review, volume, prevalence, seconds = st.columns(5)
    exact.number_input(
        "Remove from",
        low,
        high,
        step=step,
        format="%g",
        **state.bound("threshold", view.threshold, key="exact", store=lambda x: round(x, 15)),
    )
    review.number_input(
        "Review from",
        min(low, view.review or low),
        high,
        None,
        step,
        "%g",
        placeholder="No review",
        **state.bound("review", view.review),
    )
    volume.number_input(
        "Comments a day",
        min(1.0, view.volume or 1),
        None,
        None,
        1000.0,
        "%.0f",
        placeholder=f"{DEFAULT_VOLUME:,}",
        **state.bound("volume", view.volume),
    )
    shown = view.prevalence and round(100 * view.prevalence, 10)
    prevalence.number_input(
        "Really toxic, %",
        min(0.001, shown or 1),
        max(99.9, shown or 1),
        None,
        1.0,
        "%g",
        placeholder=f"{percent(share)} in this run",
        help="If abuse is rarer in your traffic than in this run, precision and the daily figures change.",
        **state.bound("prevalence", shown, store=lambda value: value and round(value / 100, 12)),
    )
    now = float(context.audit.traffic.seconds_per_review)
    seconds.number_input("Seconds a review", min(1.0, now), step=5.0, format="%g", **state.bound("seconds", now))
