"""Which model should we use, at what cost, and what are the biggest problems?"""

import streamlit as st

from toxaudit.audit.sample import WORST
from toxaudit.dashboard import widgets as ui
from toxaudit.dashboard.context import Context
from toxaudit.dashboard.views import unlabelled
from toxaudit.errors import listed
from toxaudit.workflows import answers
from toxaudit.workflows.charts import Chart

TOP_FINDINGS = 5


def show(context: Context) -> None:
    if not context.evidence.labelled:
        unlabelled.show(context)
        return
    settings = context.audit.settings
    ui.say(
        context.shared(
            lambda: answers.best_model_answer(context.audit), "best", settings.models, bool(settings.adjusted)
        ),
        "answer",
    )
    _findings(context)
    metrics = context.metrics(["auc", "fpr", "fnr"])
    st.subheader("The models side by side")
    ui.chart(context.charts.model_dots(metrics), "models")
    worst = metrics[(metrics["group"] == WORST) & (metrics["metric"] == "auc")].dropna(subset="value")
    named = (
        f"Worst for at least one model: {listed(worst['note'].unique())}. "
        "That interval allows for any small group being worse still."
    )
    ui.explain(
        ["auc", "fpr", "fnr"],
        *[named] * bool(len(worst)),
        f"Lines are 95% intervals. Rates are at a threshold of {settings.threshold:g}.",
    )
    charts: dict[str, Chart | None] = context.shared(
        lambda: {**context.charts.trade_offs(metrics), "Training loss": context.charts.losses(context.models)},
        *("trade-offs", settings.models, settings.groups, settings.intersections),
    )
    if titles := [title for title, chart in charts.items() if chart]:
        st.subheader("Trade-offs")
        chosen = ui.section(titles, "trade-off")
        if chart := charts[chosen]:
            ui.chart(chart, "trade-off")
        if chosen != "Training loss":
            ui.say(
                "The dotted line joins the models that no other beats on both axes. Where the bars overlap, "
                "that order may be luck.",
                "quiet",
            )


def _findings(context: Context) -> None:
    findings = context.findings()
    gaps = answers.merged_findings(findings)
    st.subheader("The biggest problems")
    ui.bullets(gaps[:TOP_FINDINGS], numbered=True)
    for sentence in answers.limits_of(findings):
        ui.say(sentence, "quiet" if gaps else "plain")
    ui.folded_table(findings, "findings", "All findings")
