"""Which model should we use, at what cost, and what are the biggest problems?"""

import pandas as pd
import streamlit as st

from toxaudit.dashboard import widgets as ui
from toxaudit.dashboard.context import Context
from toxaudit.dashboard.views import unlabelled
from toxaudit.errors import listed
from toxaudit.report import summaries as answers
from toxaudit.stats.sample import WORST

TOP_FINDINGS = 5
PRECISION, CONFUSION, LOSSES = "Precision and recall", "Confusion matrices", "Training loss"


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
    st.subheader("Trade-offs")
    _trade_offs(context, metrics)


def _trade_offs(context: Context, metrics: pd.DataFrame) -> None:
    audit, charts, settings = context.audit, context.charts, context.audit.settings
    key = (settings.models, settings.groups, settings.intersections)
    fronts = context.shared(lambda: charts.trade_offs(metrics), "trade-offs", *key)
    losses = context.shared(lambda: charts.losses(context.models), "losses", settings.models)
    chosen = ui.section([*fronts, PRECISION, CONFUSION, *[LOSSES] * bool(losses)], "trade-off")
    if chosen == PRECISION:
        ui.chart(context.audited(lambda: charts.precision_recall(audit.models), chosen), "precision-recall")
        ui.say("Each line is one model at every threshold. Higher is better. The table has the intervals.", "quiet")
    elif chosen == CONFUSION:
        ui.chart(context.audited(lambda: charts.confusion(audit.models), chosen), "confusion")
        ui.say("Each row adds up to 100%. A cell also has its count of comments and its 95% interval.", "quiet")
    elif losses and chosen == LOSSES:
        ui.chart(losses, "losses")
    else:
        ui.chart(fronts[chosen], "trade-off")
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
