"""What is worth trying, under the findings that call for it."""

from collections.abc import Iterable

import streamlit as st

from toxaudit.dashboard import widgets as ui
from toxaudit.policy.remedies import Remedy


def show(remedies: Iterable[Remedy]) -> None:
    if remedies := list(dict.fromkeys(remedies)):
        with st.expander("What is worth trying, and what it costs"):
            for each in remedies:
                ui.say(each.remedy)
                ui.say(each.cost, "quiet")
                ui.say(each.command, "command")
