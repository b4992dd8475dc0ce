"""Which comments does it get wrong, and what do they share?"""

from dataclasses import replace

import numpy as np
import pandas as pd
import streamlit as st

from toxaudit.audit.audit import Audit
from toxaudit.dashboard import controls, tables
from toxaudit.dashboard import widgets as ui
from toxaudit.dashboard.context import Context
from toxaudit.dashboard.views import patterns, raters
from toxaudit.explain import error_analysis
from toxaudit.explain.error_analysis import ERRORS, Filter
from toxaudit.stats.sample import ALL
from toxaudit.wording import counted, joined

IN_TABLE, QUOTED = 500, 50  # of each kind
BOTH, FLAGGED = "both kinds", "flagged"
OUTCOMES = {BOTH: ERRORS, **{kind: (kind,) for kind in ERRORS}, FLAGGED: ("false positive", "true positive")}
TITLES = {
    BOTH: "Both kinds of mistake",
    "false positive": "Harmless, but flagged",
    "false negative": "Toxic, but missed",
    "true positive": "Toxic, and flagged",
    FLAGGED: "Flagged, rightly or not",
}
DEEDS = {
    "false positive": ("flags", "harmless comment"),
    "false negative": ("misses", "toxic comment"),
    "true positive": ("flags", "toxic comment"),
}
HIDDEN = "(hidden: labelled toxic)"


def show(context: Context) -> None:
    context.data.require_labels()
    sections = {"Mistakes": _errors}
    if context.run.manifest.has_text:
        sections |= {"Groups nobody listed": patterns.unlisted, "Subjectivity": patterns.subjectivity}
    if context.run.manifest.has_ratings:
        sections["Labels to check"] = raters.labels_to_check
    sections[controls.section(list(sections))](context)


def _filters(context: Context) -> tuple[str, Filter]:
    has_text, (left, middle, right) = context.run.manifest.has_text, st.columns(3)
    with left:
        chosen = Filter(OUTCOMES[controls.pick("Show", list(OUTCOMES), "mistake", format_func=TITLES.__getitem__)])
    with middle:
        group = controls.group(context.groups)
    with right:
        if has_text:
            chosen = replace(chosen, contains=controls.text("Text contains", "contains"))
    left, middle, right = st.columns(3, vertical_alignment="center")
    values = context.audit.models[context.model].level_values
    ends = (float(np.floor(values.min(initial=0))), float(np.ceil(values.max(initial=1))))
    with left:
        chosen = replace(chosen, score=controls.span("Score", "score", ends) or chosen.score)
    with middle:
        hint = "0 is a plain statement, 1 pure opinion."
        if context.data.is_english and (span := controls.span("Subjectivity", "opinion", (0.0, 1.0), help=hint)):
            chosen = replace(chosen, subjectivity=span)
    with right:
        if len(context.models) > 1:
            chosen = replace(chosen, only_disputed=controls.toggle("Only where another model disagrees", "disputed"))
    return group, chosen


def _errors(context: Context) -> None:
    headline = st.container()
    group, chosen = _filters(context)
    table = context.shared(error_analysis.error_table, context.audit, context.model, chosen, group)
    with headline:
        ui.say(_answer(context, table, chosen, group), "answer")
    hint = "Comments labelled toxic are hidden, here and in the CSV, until you ask."
    hide = context.run.manifest.has_text and not controls.toggle("Show toxic text", "offensive", help=hint)
    shown = _arranged(context.shared(_surest, context.audit, context.model, chosen, group), hide)
    quoted = shown.groupby("outcome").head(QUOTED)
    tables.comments((_facts(row), row.get("text", "")) for _, row in quoted.iterrows())
    if len(quoted) < len(table):
        ui.say(f"These are the {QUOTED} surest of each kind. The CSV has all {len(table):,}.", "quiet")
    threshold = context.point.threshold
    tables.folded(
        shown,
        "errors",
        f"A table of up to {IN_TABLE} of each kind",
        lambda: _arranged(error_analysis.described(context.data, table), hide).assign(threshold=threshold),
    )


def _answer(context: Context, table: pd.DataFrame, chosen: Filter, group: str) -> str:
    counts = table["outcome"].value_counts()
    deeds = " and ".join(f"{DEEDS[kind][0]} {counted(counts.get(kind, 0), DEEDS[kind][1])}" for kind in chosen.outcomes)
    where = (
        "" if group == ALL else f" {'written by' if group in context.run.groups.authors else 'in'} the group “{group}”"
    )
    filtered = ", counting only those that match the filters" if chosen.hides_some else ""
    return f"At {context.point.threshold:g}, {context.model} {deeds}{where}{filtered}. The surest come first."


def _facts(row: pd.Series) -> str:
    return joined(TITLES[row["outcome"]], f"score {row['score']:.3g}", row["groups"], f"id {row['id']}")


def _surest(audit: Audit, model: str, chosen: Filter, group: str) -> pd.DataFrame:
    table = error_analysis.error_table(audit, model, chosen, group)
    return error_analysis.described(audit.data, table.groupby("outcome").head(IN_TABLE))


def _arranged(table: pd.DataFrame, hide_toxic: bool) -> pd.DataFrame:
    if hide_toxic:
        table = table.assign(text=table["text"].mask(table["label"] == 1, HIDDEN))
    first = [name for name in ("outcome", "score", "text", "groups") if name in table]
    return table[first + [name for name in table if name not in first]]
