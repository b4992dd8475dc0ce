"""A figure with all that is needed to say how sure it is."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import hypot
from typing import Protocol

import numpy as np

from toxaudit.stats.intervals import TAIL, Moments
from toxaudit.stats.sample import Sample
from toxaudit.stats.sorted_rows import SQUARED_WEIGHT, WEIGHT, Rows


class Estimate(Protocol):
    @property
    def value(self) -> float: ...

    @property
    def note(self) -> str: ...

    @property
    def step(self) -> float:
        """About how far one more row could move the figure."""

    @property
    def support(self) -> float:
        """The effective number of rows that the figure rests on."""

    def bounds(self, tail: float = TAIL) -> tuple[float, float]:
        """NaN when there is no interval."""

    def noise(self) -> np.ndarray:
        """A vector whose squared length is the variance. Two models' vectors line up, so they can be subtracted."""


@dataclass(frozen=True)
class Side:
    """The mean over some rows of a value that is constant within each cell. NaN leaves a cell out."""

    rows: Rows
    edges: np.ndarray
    values: np.ndarray

    @cached_property
    def moments(self) -> Moments:
        used = ~np.isnan(self.values)
        totals = self.rows.cells(self.edges).compress(used, axis=1)
        return Moments.of_cells(self.values[used], totals[WEIGHT], totals[SQUARED_WEIGHT])

    @property
    def unseen_share(self) -> float:
        return float(self.rows.heaviest / (self.moments.weight + self.rows.heaviest))

    def add_influence(self, influence: np.ndarray) -> None:
        self.rows.add_pulls(influence, self.edges, np.nan_to_num(self.values - self.moments.mean) / self.moments.weight)


class Mean:
    """A rate, which has one side, or an AUC, which is the mean placement of either of its two sides."""

    note = ""

    def __init__(self, sample: Sample, *sides: Side) -> None:
        self._sample = sample
        self._sides = sorted(sides, key=lambda side: -side.unseen_share)
        self._thinnest = self._sides[0]
        moments = self._thinnest.moments
        self.value = float(sides[0].moments.mean)
        self.step = self._thinnest.unseen_share / len(sides)
        self.support = float(moments.weight**2 / moments.squared_weight)

    def bounds(self, tail: float = TAIL) -> tuple[float, float]:
        other_variance = sum(float(side.moments.variance) for side in self._sides[1:])
        side = self._thinnest
        low, high = side.moments.bounds(side.rows.heaviest, tail, other_variance, self._design_effect)
        return min(float(low), self.value), max(float(high), self.value)

    def noise(self) -> np.ndarray:
        influence = np.zeros(len(self._sample))
        for side in self._sides:
            side.add_influence(influence)
        return self._sample.within_strata(influence)

    @cached_property
    def _design_effect(self) -> float:
        variance = sum(float(side.moments.variance) for side in self._sides)
        return 1 if self._sample.strata is None or not variance else (self.noise() ** 2).sum() / variance


class Mapped:
    """An increasing function of another estimate."""

    note = ""

    def __init__(self, inner: Estimate, function: Callable[[float], float], slope: float = 1) -> None:
        self._inner, self._function, self._slope = inner, function, slope
        self.value, self.step, self.support = function(inner.value), slope * inner.step, inner.support

    def bounds(self, tail: float = TAIL) -> tuple[float, float]:
        low, high = self._inner.bounds(tail)
        return self._function(low), self._function(high)

    def noise(self) -> np.ndarray:
        return self._slope * self._inner.noise()


class Gap:
    """One estimate minus another from separate rows, with their intervals joined as in Newcombe's method."""

    note = ""

    def __init__(self, inside: Estimate, outside: Estimate) -> None:
        self.inside, self.outside = inside, outside
        self.value = inside.value - outside.value
        self.step, self.support = max(inside.step, outside.step), min(inside.support, outside.support)

    def bounds(self, tail: float = TAIL) -> tuple[float, float]:
        (low, high), (other_low, other_high) = self.inside.bounds(tail), self.outside.bounds(tail)
        down = hypot(self.inside.value - low, other_high - self.outside.value)
        up = hypot(high - self.inside.value, self.outside.value - other_low)
        return self.value - down, self.value + up

    def noise(self) -> np.ndarray:
        return self.inside.noise() - self.outside.noise()
