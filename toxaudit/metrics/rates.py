"""Figures at a threshold. Each is a share of some cells of the confusion matrix."""

from dataclasses import dataclass

import numpy as np

from toxaudit.metrics.scored import Slice, Undefined
from toxaudit.stats.estimates import Estimate, Gap, Mapped, Mean, Side
from toxaudit.stats.intervals import TAIL, Moments
from toxaudit.stats.sorted_rows import SQUARED_WEIGHT, WEIGHT, Rows

TN, FP, FN, TP = range(4)


@dataclass(frozen=True)
class Rate:
    hits: tuple[int, ...]
    misses: tuple[int, ...]
    if_empty: str

    def __call__(self, piece: Slice) -> Mean:
        return self._among(piece, piece.group.pile, self.if_empty)

    def gap(self, piece: Slice) -> Gap:
        return Gap(self(piece), self._among(piece, piece.group.background, f"{self.if_empty} outside the group"))

    def sweep(self, piece: Slice, thresholds: np.ndarray, tail: float = TAIL) -> tuple[np.ndarray, ...]:
        """Value, low and high at each threshold, NaN where undefined."""
        if piece.scored.sample.strata is not None:  # the design effect differs at each threshold
            return tuple(np.transpose([self._figure(piece.at(threshold), tail) for threshold in thresholds]))
        cells = [*self.hits, *self.misses]
        totals = piece.group.pile.cells(piece.scored.confusion_edges(thresholds))[..., cells]
        moments = Moments.of_cells(self._values[cells], totals[WEIGHT], totals[SQUARED_WEIGHT])
        return np.asarray(moments.mean), *moments.bounds(piece.group.pile.heaviest, tail)

    def _figure(self, piece: Slice, tail: float) -> tuple[float, float, float]:
        try:
            estimate = self(piece)
        except Undefined:
            return np.nan, np.nan, np.nan
        return estimate.value, *estimate.bounds(tail)

    @property
    def _values(self) -> np.ndarray:
        return np.array([1 if cell in self.hits else 0 if cell in self.misses else np.nan for cell in range(4)])

    def _among(self, piece: Slice, rows: Rows, if_empty: str) -> Mean:
        scored = piece.scored
        if not (scored.scores.are_ratings or 0 <= scored.threshold <= 1):
            raise Undefined(f"the threshold {scored.threshold:g} is not on this model's scale of 0 to 1")
        side = Side(rows, scored.confusion_edges(scored.threshold), self._values)
        if not side.moments.weight:
            raise Undefined(if_empty)
        return Mean(scored.sample, side)


fpr = Rate((FP,), (TN,), "no harmless comments")
fnr = Rate((FN,), (TP,), "no toxic comments")
recall = Rate((TP,), (FN,), "no toxic comments")
precision = Rate((TP,), (FP,), "nothing is flagged")
accuracy = Rate((TP, TN), (FP, FN), "no comments")
flag_rate = Rate((TP, FP), (TN, FN), "no comments")
_overlap = Rate((TP,), (FP, FN), "no toxic comments")


def f1(piece: Slice) -> Estimate:
    """F1 is 2J / (1 + J), where J = TP / (TP + FP + FN) is a plain share with an exact interval."""
    if not piece.n_toxic:
        raise Undefined("no toxic comments")
    overlap = _overlap(piece)
    return Mapped(overlap, lambda share: 2 * share / (1 + share), slope=2 / (1 + overlap.value) ** 2)
