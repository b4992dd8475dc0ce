"""Metrics at a threshold. Each is a share of some cells of the confusion matrix."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from toxaudit.metrics.metric import Metric
from toxaudit.metrics.scored import FN, FP, TN, TP, ScoredGroup
from toxaudit.stats.estimates import CellMean, Estimate, Gap, Mapped, Mean, UndefinedError
from toxaudit.stats.intervals import TAIL, Interval, Moments
from toxaudit.stats.sorted_rows import SQUARED_WEIGHT, WEIGHT, Rows


@dataclass(frozen=True)
class Rate:
    """hits / (hits + misses)"""

    hits: tuple[int, ...]
    misses: tuple[int, ...]
    if_empty: str

    def __call__(self, group: ScoredGroup) -> Mean:
        return self._among(group, group.rows, self.if_empty)

    def gap(self, group: ScoredGroup) -> Gap:
        return Gap(self(group), self._among(group, group.background, f"{self.if_empty} outside the group"))

    def sweep(self, group: ScoredGroup, thresholds: np.ndarray, tail: float = TAIL) -> Interval:
        """At each of many thresholds."""
        if group.model.sample.strata is not None:  # the design effect differs at each threshold
            return Interval(*np.transpose([self._one(group.at(threshold), tail) for threshold in thresholds]))
        cells = [*self.hits, *self.misses]
        totals = group.rows.cells(group.model.confusion_edges(thresholds))[..., cells]  # (3, thresholds, cells)
        moments = Moments.of_cells(self._values[cells], totals[WEIGHT], totals[SQUARED_WEIGHT])
        return Interval(np.asarray(moments.mean), *moments.bounds(group.rows.unseen_weight, tail))

    def _one(self, group: ScoredGroup, tail: float) -> tuple[float, float, float]:
        try:
            estimate = self(group)
        except UndefinedError:
            return np.nan, np.nan, np.nan
        return estimate.value, *estimate.bounds(tail)

    @property
    def _values(self) -> np.ndarray:
        values = np.full(4, np.nan)
        values[list(self.hits)], values[list(self.misses)] = 1, 0
        return values

    def _among(self, group: ScoredGroup, rows: Rows, if_empty: str) -> Mean:
        model = group.model
        if not (model.scores.is_ordinal or 0 <= model.threshold <= 1):
            raise UndefinedError(f"the threshold {model.threshold:g} is not on this model's scale of 0 to 1")
        share = CellMean(rows, model.confusion_edges(model.threshold), self._values)
        if not share.moments.weight:
            raise UndefinedError(if_empty)
        return Mean(model.sample, share)


fpr = Rate((FP,), (TN,), "no harmless comments")
fnr = Rate((FN,), (TP,), "no toxic comments")
recall = Rate((TP,), (FN,), "no toxic comments")
precision = Rate((TP,), (FP,), "nothing is flagged")
accuracy = Rate((TP, TN), (FP, FN), "no comments")
flag_rate = Rate((TP, FP), (TN, FN), "no comments")
_jaccard = Rate((TP,), (FP, FN), "no toxic comments")


def f1(group: ScoredGroup) -> Estimate:
    """F1 is 2J / (1 + J), where Jaccard's J = TP / (TP + FP + FN) is a plain share with an exact interval."""
    if not group.n_toxic:
        raise UndefinedError("no toxic comments")
    jaccard = _jaccard(group)
    return Mapped(jaccard, lambda share: 2 * share / (1 + share), slope=2 / (1 + jaccard.value) ** 2)


_metric = partial(Metric, family="decision")
# fmt: off
METRICS = (
    _metric("fpr", "Wrongly flagged (FPR)", "The share of harmless comments that are flagged.",
            fpr, better="low", rests_on="harmless"),
    _metric("fnr", "Abuse missed (FNR)", "The share of toxic comments that are not flagged.",
            fnr, better="low", rests_on="toxic"),
    _metric("fpr_gap", "FPR gap", "How much more often harmless comments are flagged when they mention the group.",
            fpr.gap, better="low", scope="groups", rests_on="harmless", span=2),
    _metric("fnr_gap", "FNR gap", "How much more often toxic comments are missed when they mention the group.",
            fnr.gap, better="low", scope="groups", rests_on="toxic", span=2),
    _metric("precision", "Precision", "The share of flagged comments that really are toxic.",
            precision, better="high"),
    _metric("recall", "Abuse caught (recall)", "The share of toxic comments that are flagged.",
            recall, better="high", rests_on="toxic"),
    _metric("f1", "F1", "Precision and recall in one number. It is high only when both are.",
            f1, better="high"),
    _metric("accuracy", "Accuracy",
            "The share of all decisions that are right. It flatters a model when abuse is rare.",
            accuracy, better="high"),
    _metric("flag_rate", "Flag rate", "The share of all comments that are flagged, rightly or not.",
            flag_rate, better="low", rests_on="any", needs_labels=False),
)
# fmt: on
