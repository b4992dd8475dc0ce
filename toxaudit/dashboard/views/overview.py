"""Which model should we use, at what cost, and what are the biggest problems?"""

import streamlit as st

from toxaudit.dashboard import widgets as ui
from toxaudit.dashboard.context import Context
from toxaudit.dashboard.views import unlabelled
from toxaudit.errors import listed
from toxaudit.report import summaries
from toxaudit.report.charts import Charts
from toxaudit.stats.sample import WORST

TOP_FINDINGS = 5
PRECISION, CONFUSION, LOSSES = "Precision and recall", "Confusion matrices", "Training loss"


def show(context: Context) -> None:
    if not context.data.labelled:
        unlabelled.show(context)
        return
    ui.say(context.shared(summaries.best_model_answer, context.audit.ranks_only()), "answer")
    _findings(context)
    metrics = context.estimates(["auc", "fpr", "fnr"])
    st.subheader("The models side by side")
    ui.chart(context.charts.model_dots(metrics), "models")
    worst = metrics[(metrics["group"] == WORST) & (metrics["metric"] == "auc")].dropna(subset="value")
    notes = [f"Lines are 95% intervals. Rates are at a threshold of {context.point.threshold:g}."]
    if len(worst):
        named = f"Worst for at least one model: {listed(worst['worst_group'].unique())}."
        notes.insert(0, f"{named} That interval allows for any small group being worse still.")
    ui.explain(["auc", "fpr", "fnr"], *notes)
    st.subheader("Trade-offs")
    _trade_offs(context)


def _trade_offs(context: Context) -> None:
    audit, charts = context.audit, context.charts
    fronts = context.shared(Charts.trade_offs, charts, audit.ranks_only())
    losses = context.shared(Charts.losses, charts, tuple(context.models))
    titles = [*fronts, PRECISION, CONFUSION]
    if losses:
        titles.append(LOSSES)
    chosen = ui.section(titles, "trade-off")
    if chosen == PRECISION:
        ui.chart(context.shared(Charts.precision_recall, charts, audit), "precision-recall")
        ui.say("Each line is one model at every threshold. Higher is better. The table has the intervals.", "quiet")
    elif chosen == CONFUSION:
        ui.chart(context.shared(Charts.confusion, charts, audit), "confusion")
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
    gaps = summaries.merged_findings(findings)
    st.subheader("The biggest problems")
    ui.bullets(gaps[:TOP_FINDINGS], numbered=True)
    for sentence in summaries.limits_of(findings):
        ui.say(sentence, "quiet" if gaps else "plain")
    ui.folded_table(findings, "findings", "All findings")
