"""The parts of Thresholds that find, compare, save and load policies."""

from dataclasses import replace
from typing import get_args

import streamlit as st

from toxaudit.audit.comments import Changes
from toxaudit.audit.operating_point import OperatingPoint
from toxaudit.dashboard import state
from toxaudit.dashboard import widgets as ui
from toxaudit.dashboard.context import Context
from toxaudit.errors import UserError
from toxaudit.files import decode
from toxaudit.policy import tuning
from toxaudit.policy.files import POLICY_FILE, Policy, parse_policy
from toxaudit.policy.impact import daily
from toxaudit.policy.limits import Limits
from toxaudit.policy.resolve import check_thresholds
from toxaudit.report import summaries

MATCHES = {
    "flag_rate": "the share of comments flagged",
    "fpr": "the share of harmless comments flagged",
    "recall": "the share of abuse caught",
}


def adopt(context: Context, policy: Policy) -> None:
    fitted = context.data.fitted(policy.model, context.view.calibration or context.run.model(policy.model).calibration)
    by_hand = (fitted.temperature, fitted.offset) != (policy.temperature, policy.offset)
    state.change(
        model=policy.model,
        temperature=policy.temperature if by_hand else None,
        offset=policy.offset if by_hand else None,
        threshold=policy.threshold,
        review=policy.review_threshold,
        volume=policy.daily_volume,
        prevalence=policy.prevalence,
        seconds=policy.seconds_per_review,
    )
    st.session_state["thresholds section"] = "Move the line"


def _offer(context: Context, point: OperatingPoint, label: str = "Use this policy") -> None:
    policy = context.policy(point)
    with st.container(horizontal=True):
        st.button(label, type="primary", on_click=adopt, args=(context, policy))
        ui.download("Save it", POLICY_FILE, policy.to_json)


def find(context: Context) -> None:
    headline = st.container()
    fields = {
        "Most harmless flagged, %": 5.0,
        "The same in every group, %": None,
        "Least precision, %": None,
        "Most sent to review, %": None,
    }
    typed = [
        column.number_input(
            label, 0.0, 100.0, usual, 0.5, "%g", placeholder="No limit", key=label, persist_state="session"
        )
        for column, (label, usual) in zip(st.columns(4), fields.items(), strict=True)
    ]
    limits, start = (Limits(*(None if value is None else round(value / 100, 12) for value in typed)), context.point)
    try:
        tuned = context.shared(tuning.tune, context.audit, start, limits)
    except UserError as error:
        ui.say(
            "Set a limit to find the threshold that catches the most abuse within it." if limits == Limits() else error
        )
        return
    verdict, policy, caught = tuned.verdict, tuning.describe(tuned.point, context.run), tuned.effect
    with headline:
        ui.say(f"{policy} {caught} {verdict}" if tuned.met else f"{verdict} {policy} {caught}", "answer")
    ui.bullets(tuned.notes)
    _offer(context, tuned.point, "Use this policy" if tuned.met else "Use the nearest policy")
    st.subheader("Did each limit hold?")
    ui.table(tuned.checks, "limits")
    ui.explain(["fpr", "precision"], "A threshold is chosen only if the whole 95% interval is inside every limit.")


def compare(context: Context) -> None:
    key = f"pinned {context.run.name}"
    pinned: OperatingPoint | None = st.session_state.get(key)
    if pinned and pinned.model in context.run.models:
        _changes(context, pinned, context.point)
    else:
        ui.say(
            "Pin the current policy, then change the model, "
            "calibration or threshold to see what would be decided differently.",
            "answer",
        )
    st.button("Pin the current policy", on_click=st.session_state.__setitem__, args=(key, context.point))


def switch(context: Context) -> None:
    others = [name for name in context.run.models if name != context.model]
    if not others:
        ui.say("Switching needs a second model in this run. Add its scores on the Data page.")
        return
    ui.say(
        f"From {context.model} at {context.view.threshold:g}. "
        "Set the model and threshold that you use today in the sidebar."
    )
    left, right = st.columns(2)
    with left:
        model = ui.pick("Switch to", others, "new model")
    offered = get_args(tuning.MatchOn) if context.data.labelled else ("flag_rate",)
    on = right.selectbox("Keeping the same", offered, format_func=MATCHES.__getitem__)
    old, (start,) = replace(context.point, review_threshold=None), context.audit_of([model]).points
    tuned = context.shared(tuning.match, context.audit, start, old, on)
    ui.say(f"{tuning.describe(tuned.point, context.run)} {tuned.effect}", "answer")
    ui.say(" ".join(tuned.notes), "quiet")
    _offer(context, tuned.point)
    _changes(context, old, tuned.point)


def _changes(context: Context, before: OperatingPoint, after: OperatingPoint) -> None:
    changes, points = context.shared(Changes, context.data, before, after), {"Before": before, "After": after}
    ui.say(changes.sentence, "answer")
    ui.bullets(f"{when}: {tuning.describe(point, context.run)}" for when, point in points.items())
    if context.data.labelled:
        ui.bullets(f"{when}: {summaries.daily_answer(daily(context.audit, point))}" for when, point in points.items())
    ui.chart(context.charts.changes(changes.by_group, after.model), "changes-by-group")
    st.subheader("The comments whose decision changes")
    with_text = context.run.manifest.has_text and st.toggle("Show the text, which may be offensive")
    ui.table(changes.comments(with_text=with_text), "changed-comments")


def save_or_load(context: Context) -> None:
    ui.say(tuning.describe(context.point, context.run), "answer")
    ui.download("Save this policy", POLICY_FILE, context.policy(context.point).to_json)
    if upload := st.file_uploader("Load a policy file", ["json"], max_upload_size=1):
        try:
            loaded = parse_policy(decode(upload.getvalue(), upload.name), upload.name)
            check_thresholds(context.data, [loaded.point])
        except UserError as error:
            ui.say(error, "error")
            return
        ui.say(tuning.describe(loaded.point, context.run))
        st.button("Use this policy", type="primary", on_click=adopt, args=(context, loaded))
