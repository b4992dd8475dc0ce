"""The parts of Thresholds that find, compare, save and load policies."""

from typing import get_args

import streamlit as st

from toxaudit.audit.comments import Changes
from toxaudit.audit.operating_point import Policy
from toxaudit.dashboard import state
from toxaudit.dashboard import widgets as ui
from toxaudit.dashboard.context import Context
from toxaudit.errors import UserError
from toxaudit.files import decode
from toxaudit.policy import tuning as tune
from toxaudit.policy.files import POLICY_FILE, parse_policy, policy_json
from toxaudit.policy.limits import Limits
from toxaudit.report import summaries as answers

MATCHES = {
    "flag_rate": "the share of comments flagged",
    "fpr": "the share of harmless comments flagged",
    "recall": "the share of abuse caught",
}


def adopt(context: Context, policy: Policy) -> None:
    fitted = context.evidence.scores(policy.model, context.view.calibration).calibration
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


def _offer(context: Context, policy: Policy, label: str = "Use this policy") -> None:
    with st.container(horizontal=True):
        st.button(label, type="primary", on_click=adopt, args=(context, policy))
        ui.download("Save it", POLICY_FILE, lambda: policy_json(policy, context.run))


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
    limits, start = (Limits(*(None if value is None else round(value / 100, 12) for value in typed)), context.policy)
    try:
        groups = context.view.groups or None
        tuned = context.shared(
            lambda: tune.tune(context.evidence, start, limits, groups), start.model_dump_json(), limits, groups
        )
    except UserError as error:
        ui.say(
            "Set a limit to find the threshold that catches the most abuse within it." if limits == Limits() else error
        )
        return
    verdict, policy, caught, *rest = tuned.sentences
    with headline:
        ui.say(f"{policy} {caught} {verdict}" if tuned.met else f"{verdict} {policy} {caught}", "answer")
    ui.bullets(rest)
    _offer(context, tuned.policy, "Use this policy" if tuned.met else "Use the nearest policy")
    st.subheader("Did each limit hold?")
    ui.table(tuned.checks, "limits")
    ui.explain(["fpr", "precision"], "A threshold is chosen only if the whole 95% interval is inside every limit.")


def compare(context: Context) -> None:
    key = f"pinned {context.run.name}"
    pinned: Policy | None = st.session_state.get(key)
    if pinned and pinned.model in context.run.models:
        _changes(context, pinned, context.policy)
    else:
        ui.say(
            "Pin the current policy, then change the model, "
            "calibration or threshold to see what would be decided differently.",
            "answer",
        )
    st.button("Pin the current policy", on_click=st.session_state.__setitem__, args=(key, context.policy))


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
    offered = get_args(tune.MatchOn) if context.evidence.labelled else ("flag_rate",)
    on = right.selectbox("Keeping the same", offered, format_func=MATCHES.__getitem__)
    old, start = (
        context.audit.policy(context.model, traffic=context.traffic),
        context.audit.policy(model, traffic=context.traffic),
    )
    tuned = context.shared(
        lambda: tune.match(context.evidence, start, old, on), old.model_dump_json(), start.model_dump_json(), on
    )
    ui.say(" ".join(tuned.sentences[:2]), "answer")
    ui.say(tuned.sentences[2], "quiet")
    _offer(context, tuned.policy)
    _changes(context, old, tuned.policy)


def _changes(context: Context, before: Policy, after: Policy) -> None:
    changes = context.shared(
        lambda: Changes(context.evidence, before, after), before.model_dump_json(), after.model_dump_json()
    )
    ui.say(changes.sentence, "answer")
    ui.bullets(
        [f"Before: {tune.describe(before, context.evidence)}", f"After: {tune.describe(after, context.evidence)}"]
    )
    if context.evidence.labelled:
        traffic = context.traffic.model_dump()
        days = [answers.daily_answer(context.audit.daily(each.model_copy(update=traffic))) for each in (before, after)]
        ui.bullets([f"Before: {days[0]}", f"After: {days[1]}"])
    ui.chart(context.charts.changes(changes.by_group, after.model), "changes-by-group")
    st.subheader("The comments whose decision changes")
    with_text = context.run.manifest.has_text and st.toggle("Show the text, which may be offensive")
    ui.table(changes.comments(with_text=with_text), "changed-comments")


def save_or_load(context: Context) -> None:
    policy = context.policy
    ui.say(tune.describe(policy, context.evidence), "answer")
    ui.download("Save this policy", POLICY_FILE, lambda: policy_json(policy, context.run))
    if upload := st.file_uploader("Load a policy file", ["json"], max_upload_size=1):
        try:
            loaded = parse_policy(decode(upload.getvalue(), upload.name), upload.name, context.run)
        except UserError as error:
            ui.say(error, "error")
            return
        ui.say(tune.describe(loaded, context.evidence))
        st.button("Use this policy", type="primary", on_click=adopt, args=(context, loaded))
