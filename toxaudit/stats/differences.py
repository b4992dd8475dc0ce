"""Paired differences between estimates from the same rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pandas as pd

from toxaudit.stats.design import TAIL
from toxaudit.stats.estimates import Estimate
from toxaudit.stats.linearised import Linearised, Reach

GRADED_JUMP = 1.35  # set by benchmarks/intervals.py, as the least that keeps false passes to 2.5%


@dataclass(frozen=True)
class Difference:
    """Its errors are the difference of the two estimates' errors, which for AUCs is DeLong's paired test.

    Each bound allows for one unseen row on which the models disagree, and for the spread of their seeds.
    """

    value: float
    up: Reach
    largest: float  # no difference can be larger
    our_bias: float = 0
    their_bias: float = 0
    # For a threshold that was matched to the baseline's: what an exact match would add to the value, which the
    # interval covers too; and the standard errors, down and up, that come from not knowing where that match lies.
    mismatch: float = 0
    luck_down: float = 0
    luck_up: float = 0

    @classmethod
    def between(cls, ours: Sequence[Estimate], theirs: Sequence[Estimate], largest: float) -> "Difference":
        """Each side has an estimate for each of its seeds, in the seeds' order."""
        our_error, their_error = _mean_error(ours), _mean_error(theirs)
        error = our_error.plus(their_error.times(-1))
        our_values, their_values = np.array([each.value for each in ours]), np.array([each.value for each in theirs])
        jump = _jump(error)
        sources = [(error.variance + jump**2, error.degrees_of_freedom)]  # a variance and its degrees of freedom
        for seeds in [our_values - their_values] if len(ours) == len(theirs) else [our_values, their_values]:
            if len(seeds) > 1:
                sources.append((seeds.var(ddof=1) / len(seeds), len(seeds) - 1))
        variance = sum(part for part, _ in sources)
        freedom = variance**2 / sum(part**2 / degrees for part, degrees in sources)  # Satterthwaite (1946)
        up = Reach(max(variance - jump**2, 0), error.cubes, jump, freedom)
        return cls(our_values.mean() - their_values.mean(), up, largest, our_error.bias, their_error.bias)

    @property
    def standard_error(self) -> float:
        return float(np.sqrt(self.up.variance + self.up.jump**2))

    def bounds(self, tail: float = TAIL) -> tuple[float, float]:
        (lowest, down), (highest, up) = self._sides
        return max(lowest - down.at(tail), -self.largest), min(highest + up.at(tail), self.largest)

    @property
    def p_value(self) -> float:
        """The level at which the interval just reaches 0."""
        (lowest, down), (highest, up) = self._sides
        if lowest <= 0 <= highest:
            return 1.0
        return min(1.0, 2 * (down.tail(lowest) if lowest > 0 else up.tail(-highest)))

    @property
    def _sides(self) -> tuple[tuple[float, Reach], tuple[float, Reach]]:
        """Where each bound starts from, and its reach."""
        lowest, highest = sorted((self.value, self.value + self.mismatch))
        down = replace(self.up, variance=self.up.variance + self.luck_down**2, cubes=-self.up.cubes)
        up = replace(self.up, variance=self.up.variance + self.luck_up**2)
        return (lowest - self.our_bias, down), (highest + self.their_bias, up)


def _mean_error(seeds: Sequence[Estimate]) -> Linearised:
    each = [seed.linearised() for seed in seeds]
    if len(each) == 1:
        return each[0]
    total = reduce(Linearised.plus, each)
    return replace(total, errors=total.errors * (1 / len(each)), bias=sum(one.bias for one in each) / len(each))


def _jump(error: Linearised) -> float:
    """How far the unseen row moves a difference.

    Two decisions agree or differ wholly. Graded values seldom differ by their whole range, so there the jump lies
    between a whole step and what a typical row would give. The fewer rows show any difference, the larger it is.
    """
    if not error.graded or not (fourth_powers := error.errors.sum_of_powers(4)):
        return error.step
    showing = error.variance**2 / fourth_powers
    typical = np.sqrt(error.variance * error.effective_n) * error.unseen_share
    return float(np.clip(GRADED_JUMP * np.sqrt(typical * error.step), error.step / (1 + showing), error.step))


@dataclass(frozen=True)
class WorstDifference:
    """Between each model's own worst group. It lies among the differences in the groups that could be worst."""

    value: float
    candidates: Sequence[Difference]
    groups: int

    def bounds(self, tail: float = TAIL) -> tuple[float, float]:
        lows, highs = zip(*(each.bounds(tail / self.groups) for each in self.candidates), strict=True)
        return np.min([*lows, self.value]), np.max([*highs, self.value])

    @property
    def p_value(self) -> float:
        largest = np.max([each.p_value for each in self.candidates])
        if np.isnan(largest):
            return largest
        if len({np.sign(each.value) for each in self.candidates}) > 1:
            return 1.0
        return min(1, largest * self.groups)


def holm(p_values: pd.Series) -> pd.Series:
    """Holm's (1979) adjustment, which holds however the tests depend on each other."""
    ordered = p_values.sort_values(kind="stable")
    return (ordered * np.arange(len(ordered), 0, -1)).cummax().clip(upper=1).reindex(p_values.index)
