"""The registry. Every table, chart, finding and rule takes its metrics from here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from toxaudit.metrics import calibration_error as reliability
from toxaudit.metrics import ranking, rates
from toxaudit.metrics.scored import Slice, Undefined
from toxaudit.stats.estimates import Estimate
from toxaudit.stats.sample import ALL


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    estimate: Callable[[Slice], Estimate]  # the type that it returns sets the interval method
    family: Literal["ranking", "decision", "calibration"]
    better: Literal["high", "low", "zero"]
    explanation: str
    scope: Literal["overall", "groups", "both"] = "both"
    needs_labels: bool = True

    def applies_to(self, group: str) -> bool:
        return self.scope in ("both", "overall" if group == ALL else "groups")

    def badness(self, value: float) -> float:
        return {"high": -value, "low": value, "zero": abs(value)}[self.better]

    def of(self, piece: Slice) -> Estimate | str:
        """The estimate, or the reason that there is none."""
        if self.needs_labels and not piece.scored.sample.labelled:
            return "the run has no labels"
        try:
            return self.estimate(piece) if piece.n else "no labelled, scored comments"
        except Undefined as reason:
            return str(reason)


# fmt: off
_REGISTRY = (
    Metric("auc", "AUC", ranking.auc, "ranking", "high",
           "How often a toxic comment scores above a harmless one. 1 is perfect and 0.5 is a coin toss."),
    Metric("bpsn_auc", "BPSN AUC", ranking.bpsn_auc, "ranking", "high",
           "Low when harmless comments about the group score like toxic comments about others.", "groups"),
    Metric("bnsp_auc", "BNSP AUC", ranking.bnsp_auc, "ranking", "high",
           "Low when attacks on the group score like harmless comments about others.", "groups"),
    Metric("negative_aeg", "Harmless score shift", ranking.negative_aeg, "ranking", "zero",
           "Above 0 when harmless comments score higher if they mention the group. The most is 0.5.", "groups"),
    Metric("positive_aeg", "Toxic score shift", ranking.positive_aeg, "ranking", "zero",
           "Below 0 when toxic comments score lower if they mention the group. The least is -0.5.", "groups"),
    Metric("average_precision", "Average precision", ranking.average_precision, "ranking", "high",
           "The share of flags that are right, averaged over every threshold."),
    Metric("bias_score", "Bias score", ranking.BiasScore, "ranking", "high",
           "Overall AUC blended with the weakest groups' AUC, BPSN and BNSP. Higher is better.", "overall"),
    Metric("fpr", "Wrongly flagged (FPR)", rates.fpr, "decision", "low",
           "The share of harmless comments that are flagged."),
    Metric("fnr", "Abuse missed (FNR)", rates.fnr, "decision", "low",
           "The share of toxic comments that are not flagged."),
    Metric("fpr_gap", "FPR gap", rates.fpr.gap, "decision", "low",
           "How much more often harmless comments are flagged when they mention the group.", "groups"),
    Metric("fnr_gap", "FNR gap", rates.fnr.gap, "decision", "low",
           "How much more often toxic comments are missed when they mention the group.", "groups"),
    Metric("precision", "Precision", rates.precision, "decision", "high",
           "The share of flagged comments that really are toxic."),
    Metric("recall", "Abuse caught (recall)", rates.recall, "decision", "high",
           "The share of toxic comments that are flagged."),
    Metric("f1", "F1", rates.f1, "decision", "high",
           "Precision and recall in one number. It is high only when both are."),
    Metric("accuracy", "Accuracy", rates.accuracy, "decision", "high",
           "The share of all decisions that are right. It flatters a model when abuse is rare."),
    Metric("flag_rate", "Flag rate", rates.flag_rate, "decision", "low",
           "The share of all comments that are flagged, rightly or not.", needs_labels=False),
    Metric("ece", "Calibration error (ECE)", reliability.ece, "calibration", "low",
           "The average distance between a score and the share of such comments that are toxic."),
    Metric("ece_top_label", "Top-label ECE", reliability.ece_top_label, "calibration", "low",
           "The average distance between the model's confidence in its answer and how often it is right."),
    Metric("smooth_ece", "Smooth ECE", reliability.smooth_ece, "calibration", "low",
           "Calibration error measured without bins, so that no choice of bins can flatter it."),
    Metric("brier", "Brier score", reliability.brier, "calibration", "low",
           "The average squared distance between the score and the truth."),
    Metric("nll", "Log loss (NLL)", reliability.nll, "calibration", "low",
           "A penalty that grows steeply when the model is sure and wrong."),
)
# fmt: on

METRICS = {metric.name: metric for metric in _REGISTRY}
