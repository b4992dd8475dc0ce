"""The comments that two policies decide differently."""

import pandas as pd
import streamlit as st

from toxaudit.audit.comments import Changes
from toxaudit.dashboard import controls, tables
from toxaudit.dashboard import widgets as ui
from toxaudit.dashboard.context import Context
from toxaudit.wording import joined

QUOTED = 50
VERBS = {"allow": "allowed", "review": "sent to review", "remove": "removed"}


def comments(context: Context, changes: Changes) -> None:
    st.subheader("The comments whose decision changes", anchor=False)
    ui.say(changes.sentence)
    with_text = context.run.manifest.has_text and controls.toggle("Show the text, which may be offensive", "offensive")
    table = changes.comments(with_text=with_text)
    if with_text:
        tables.comments((_facts(row), row["text"]) for _, row in table[:QUOTED].iterrows())
    tables.folded(table, "changed-comments", "All of them, as a table")


def _facts(row: pd.Series) -> str:
    label = "" if pd.isna(row["label"]) else ("Labelled harmless", "Labelled toxic")[row["label"]]
    return joined(
        f"Was {VERBS[row['before']]}, now {VERBS[row['after']]}", label.lower(), row["groups"], f"id {row['id']}"
    )
