"""Paired differences between estimates from the same rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from toxaudit.stats.estimates import Estimate
from toxaudit.stats.intervals import TAIL


@dataclass(frozen=True)
class Difference:
    """A t interval, widened by one unseen row on which the models disagree, and by the spread of their seeds.

    The variance is that of the difference between the two influence vectors. For AUCs this is DeLong's paired test.
    """

    value: float
    standard_error: float
    continuity: float  # a continuity correction of half a row
    degrees_of_freedom: float
    largest: float  # no difference can be larger
    # For a threshold that was matched to the baseline's: what an exact match would add to the value, which the
    # interval covers too; and the standard errors, down and up, that come from not knowing where that match lies.
    mismatch: float = 0
    luck_down: float = 0
    luck_up: float = 0

    @classmethod
    def between(cls, ours: Sequence[Estimate], theirs: Sequence[Estimate], largest: float) -> "Difference":
        """Each side has an estimate for each of its seeds."""
        influence = np.mean([each.influence() for each in ours], 0) - np.mean([each.influence() for each in theirs], 0)
        step = max(each.step for each in (*ours, *theirs))
        effective_n = min(each.effective_n for each in (*ours, *theirs))
        our_values, their_values = np.array([each.value for each in ours]), np.array([each.value for each in theirs])
        sources = [((influence**2).sum() + step**2, max(effective_n - 1, 1))]  # a variance and its degrees of freedom
        for seeds in (our_values, their_values):
            if len(seeds) > 1:
                sources.append((seeds.var(ddof=1) / len(seeds), len(seeds) - 1))
        variance = sum(part for part, _ in sources)
        freedom = variance**2 / sum(part**2 / degrees for part, degrees in sources)  # Satterthwaite (1946)
        return cls(our_values.mean() - their_values.mean(), np.sqrt(variance), step / 2, freedom, largest)

    def bounds(self, tail: float = TAIL) -> tuple[float, float]:
        t = stdtrit(self.degrees_of_freedom, 1 - tail)
        lowest, highest = sorted((self.value, self.value + self.mismatch))
        low = lowest - t * np.hypot(self.standard_error, self.luck_down) - self.continuity
        high = highest + t * np.hypot(self.standard_error, self.luck_up) + self.continuity
        return np.maximum(low, -self.largest), np.minimum(high, self.largest)

    @property
    def p_value(self) -> float:
        """The level at which the interval just reaches 0."""
        lowest, highest = sorted((self.value, self.value + self.mismatch))
        distance, luck = (lowest, self.luck_down) if lowest > 0 else (-highest, self.luck_up)
        t = max(distance - self.continuity, 0) / np.hypot(self.standard_error, luck)
        return float(2 * stdtr(self.degrees_of_freedom, -t))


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
