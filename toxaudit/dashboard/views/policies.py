"""The parts of Thresholds that find, compare, save and load policies."""

import streamlit as st

from toxaudit.audit.comments import Changes
from toxaudit.audit.operating_point import OperatingPoint
from toxaudit.audit.thresholds import threshold_key
from toxaudit.dashboard import browser, controls, points, state, tables
from toxaudit.dashboard import widgets as ui
from toxaudit.dashboard.context import Context
from toxaudit.dashboard.views import changed
from toxaudit.files import decode
from toxaudit.importing.thresholds import store_thresholds
from toxaudit.policy import tuning
from toxaudit.policy.files import POLICY_FILE, Policy, describe, parse_policy
from toxaudit.policy.impact import daily
from toxaudit.policy.limits import Limits
from toxaudit.policy.resolve import Request, recalibrated, resolve
from toxaudit.report import summaries
from toxaudit.store.workspace import Workspace

LIMITS = {
    "max_fpr": ("Most harmless flagged, %", 5.0),
    "max_group_fpr": ("The same in every group, %", None),
    "min_precision": ("Least precision, %", None),
    "review_share": ("Most sent to review, %", None),
}
PINNED = {"model", "temperature", "offset", "threshold", "review_threshold", "thresholds"}


def _use(context: Context, policy: Policy, label: str, *notes: str) -> None:
    # Not a callback, which would hold the policy from before a limit that was typed without Enter.
    if st.button(label, type="primary", key="use"):
        points.adopt(context, policy, *notes)
        state.choose(section=None)
        st.rerun()


def find(context: Context) -> None:
    headline, shares = st.container(), {}
    for column, (key, (label, usual)) in zip(st.columns(4, vertical_alignment="bottom"), LIMITS.items(), strict=True):
        with column:
            shares[key] = controls.percentage(label, key, usual)
    if (limits := Limits(**shares)) == Limits():
        with headline:
            ui.say("Set a limit to find the threshold that catches the most abuse within it.", "answer")
        return
    per_segment = bool(context.run.manifest.segments) and controls.toggle("A threshold for each segment", "per_segment")
    with ui.errors_shown():
        tuned = context.shared(tuning.tune, context.audit, context.point, limits, per_segment=per_segment)
        verdict, found, caught = tuned.verdict, describe(tuned.point, context.run), tuned.effect
        with headline:
            ui.say(f"{found} {caught} {verdict}" if tuned.met else f"{verdict} {found} {caught}", "answer")
        ui.bullets(tuned.notes)
        policy = context.policy(tuned.point)
        with st.container(horizontal=True):
            _use(context, policy, "Use this policy" if tuned.met else "Use the nearest policy")
            browser.save_button("Save it", POLICY_FILE, policy.to_json())
        st.subheader("Did each limit hold?", anchor=False)
        tables.table(tuned.checks, "limits")
        ui.explain(["fpr", "precision"], "A threshold is chosen only if the whole 95% interval is inside every limit.")


def compare(context: Context) -> None:
    if pinned := context.view.choices.get("pinned"):
        with ui.errors_shown():
            _changes(context, _point_of(context, parse_policy(pinned, "The pinned policy")), context.point)
    else:
        ui.say(
            "Pin the current policy, then change the model, "
            "calibration or threshold to see what would be decided differently.",
            "answer",
        )
    now = context.policy(context.point).model_dump_json(include=PINNED, exclude_defaults=True)
    st.button("Pin the current policy", on_click=lambda: state.choose(pinned=now))


def _point_of(context: Context, policy: Policy) -> OperatingPoint:
    return resolve(context.data, Request(policies=[policy])).points[0]


def _changes(context: Context, before: OperatingPoint, after: OperatingPoint) -> None:
    changes, both = context.shared(Changes, context.audit, before, after), {"Before": before, "After": after}
    ui.say(changes.sentence, "answer")
    ui.bullets(f"{when}: {describe(point, context.run)}" for when, point in both.items())
    if context.data.labelled:
        ui.bullets(f"{when}: {summaries.daily_answer(daily(context.audit, point))}" for when, point in both.items())
    tables.chart(context.charts.changes(changes.by_group, after.model), "changes-by-group")
    changed.comments(context, changes)


def save_or_load(context: Context) -> None:
    ui.say(describe(context.point, context.run), "answer")
    with st.container(horizontal=True):
        browser.save_button("Save this policy", POLICY_FILE, context.policy(context.point).to_json())
        hint = "Stores the threshold with the model, as its default for everyone and for Compare."
        if st.button("This is what runs today", help=hint):
            _store(context)
    if upload := st.file_uploader("Load a policy file", ["json"], max_upload_size=1):
        with ui.errors_shown():
            loaded = parse_policy(decode(upload.getvalue(), upload.name), upload.name)
            remarks = resolve(context.data, Request(policies=[loaded])).remarks
            ui.say(describe(loaded.point, context.run))
            for remark in remarks:
                ui.say(remark, "caveat")
            _use(context, loaded, "Use this policy", *remarks)


def _store(context: Context) -> None:
    """A stored threshold is on the model's own calibration."""
    model = context.run.model(context.model)
    own = recalibrated(context.data, context.point, context.data.fitted(model.name, model.calibration))
    parts = {threshold_key(model.name, category, segment): each for category, segment, each in own.own_thresholds}
    with ui.Progress() as progress:
        store_thresholds(Workspace(), context.run.name, {model.name: own.threshold} | parts, progress)
    state.announce(*progress.messages[-1:])
    st.rerun()
