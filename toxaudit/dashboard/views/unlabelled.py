"""What a run with no labels can still show."""

import streamlit as st

from toxaudit.dashboard import tables
from toxaudit.dashboard import widgets as ui
from toxaudit.dashboard.context import Context
from toxaudit.report import summaries


def show(context: Context) -> None:
    ui.say(summaries.limits_of(context.findings())[0], "answer")
    flag_rates(context)


def flag_rates(context: Context) -> None:
    st.subheader("How much each model flags", anchor=False)
    tables.chart(context.charts.group_dots(context.estimates(["flag_rate"]), ["flag_rate"]), "flag-rates")
    ui.explain(["flag_rate"])
