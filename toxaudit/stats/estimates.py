"""Estimates: numbers with all that is needed to say how sure they are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import hypot
from typing import Protocol

import numpy as np

from toxaudit.stats.intervals import TAIL, Interval, Moments, Number, mover
from toxaudit.stats.sample import Sample
from toxaudit.stats.sorted_rows import SQUARED_WEIGHT, WEIGHT, Rows

NUDGE = 1e-9  # for a numerical derivative


class Bounded(Protocol):
    """Whatever a table or a rule can use: a value with bounds."""

    @property
    def value(self) -> float: ...

    def bounds(self, tail: float = TAIL) -> tuple[float, float]:
        """Each is wrong with the chance `tail`. NaN when there is no interval."""


class Estimate(Bounded, Protocol):
    """One model's value, which can also be paired with another model's on the same rows."""

    @property
    def step(self) -> float:
        """About how far one more row could move the value."""

    @property
    def effective_n(self) -> float:
        """Kish's effective number of rows: sum(w)^2 / sum(w^2)."""

    def influence(self) -> np.ndarray:
        """A vector whose squared length is the variance. Two models' vectors line up, so they can be subtracted."""


@dataclass(frozen=True)
class Undefined:
    """What stands in a table for an estimate that these rows cannot give."""

    reason: str


class UndefinedError(Exception):
    """Raised with the reason while an estimate is made, and turned into `Undefined` by the metric."""


@dataclass(frozen=True)
class CellMean:
    """The mean over some rows of a value that is constant within each cell. NaN leaves a cell out."""

    rows: Rows
    edges: np.ndarray  # (cells + 1,)
    values: np.ndarray  # (cells,)

    @cached_property
    def moments(self) -> Moments:
        used = ~np.isnan(self.values)
        totals = self.rows.cells(self.edges).compress(used, axis=1)
        return Moments.of_cells(self.values[used], totals[WEIGHT], totals[SQUARED_WEIGHT])

    @property
    def unseen_share(self) -> float:
        return float(self.rows.unseen_weight / (self.moments.weight + self.rows.unseen_weight))

    def add_influence(self, influence: np.ndarray) -> None:
        """A row's influence on the mean is w (x - mean) / sum(w)."""
        by_cell = np.nan_to_num(self.values - self.moments.mean) / self.moments.weight
        self.rows.add_influence(influence, self.edges, by_cell)


class Mean:
    """A rate, which is one cell mean; or an AUC, which is either of two, and has the sum of their variances."""

    def __init__(self, sample: Sample, *parts: CellMean) -> None:
        self._sample = sample
        self._parts = sorted(parts, key=lambda part: -part.unseen_share)
        smallest = self._parts[0]
        self.value = float(parts[0].moments.mean)
        self.step = smallest.unseen_share / len(parts)
        self.effective_n = float(smallest.moments.weight**2 / smallest.moments.squared_weight)

    def bounds(self, tail: float = TAIL) -> tuple[float, float]:
        """The unseen row joins the smallest part, where it matters most."""
        smallest, *others = self._parts
        other_variance = sum(float(part.moments.variance) for part in others)
        low, high = smallest.moments.bounds(smallest.rows.unseen_weight, tail, other_variance, self._design_effect)
        return min(float(low), self.value), max(float(high), self.value)

    def influence(self) -> np.ndarray:
        influence = np.zeros(len(self._sample))
        for part in self._parts:
            part.add_influence(influence)
        return self._sample.within_strata(influence)

    @cached_property
    def _design_effect(self) -> float:
        variance = sum(float(part.moments.variance) for part in self._parts)
        if self._sample.strata is None or not variance:
            return 1
        return (self.influence() ** 2).sum() / variance


class Mapped:
    """An increasing function of another estimate. `slope` is its derivative there, for the delta method."""

    def __init__(self, inner: Estimate, function: Callable[[float], float], slope: float = 1) -> None:
        self._inner, self._function, self._slope = inner, function, slope
        self.value, self.step, self.effective_n = function(inner.value), slope * inner.step, inner.effective_n

    def bounds(self, tail: float = TAIL) -> tuple[float, float]:
        low, high = self._inner.bounds(tail)
        return self._function(low), self._function(high)

    def influence(self) -> np.ndarray:
        return self._slope * self._inner.influence()


@dataclass(frozen=True)
class Known:
    """A number that was not estimated."""

    value: float
    step = 0.0
    effective_n = np.inf

    def bounds(self, tail: float = TAIL) -> tuple[float, float]:
        return self.value, self.value

    def influence(self) -> np.ndarray:
        return np.zeros(1)


def interval_of(estimate: Bounded, tail: float = TAIL) -> Interval:
    return Interval(*map(np.asarray, (estimate.value, *estimate.bounds(tail))))


class Derived:
    """A share that is a smooth function of independent estimates. Its influence is by the delta method."""

    def __init__(self, function: Callable[..., Number], parts: Sequence[Estimate]) -> None:
        self._function, self._parts = function, parts
        values = np.array([part.value for part in parts])
        self.value = float(function(*values))
        nudges = NUDGE * np.eye(len(parts))
        self._slopes = [(float(function(*(values + nudge))) - self.value) / NUDGE for nudge in nudges]
        self.step = max(abs(slope) * part.step for slope, part in zip(self._slopes, parts, strict=True))
        self.effective_n = min(part.effective_n for part in parts)

    def bounds(self, tail: float = TAIL) -> tuple[float, float]:
        _, low, high = mover(self._function, [interval_of(part, tail) for part in self._parts])
        return float(low), float(high)

    def influence(self) -> np.ndarray:
        total = np.zeros(1)
        for slope, part in zip(self._slopes, self._parts, strict=True):
            total = total + slope * part.influence()
        return total


class Gap:
    """One estimate minus another from separate rows.

    The interval is Newcombe's (1998, method 10): on each side, the distances from the two values to
    the bounds that push that way are added in quadrature.
    """

    def __init__(self, inside: Estimate, outside: Estimate) -> None:
        self.inside, self.outside = inside, outside
        self.value = inside.value - outside.value
        self.step, self.effective_n = max(inside.step, outside.step), min(inside.effective_n, outside.effective_n)

    def bounds(self, tail: float = TAIL) -> tuple[float, float]:
        (low, high), (other_low, other_high) = self.inside.bounds(tail), self.outside.bounds(tail)
        down = hypot(self.inside.value - low, other_high - self.outside.value)
        up = hypot(high - self.inside.value, self.outside.value - other_low)
        return self.value - down, self.value + up

    def influence(self) -> np.ndarray:
        return self.inside.influence() - self.outside.influence()
