"""Closed-form intervals for a weighted mean of values between 0 and 1.

For k hits in n unweighted rows this is exactly the interval of Clopper and Pearson (1934):
the 2.5% point of Beta(k, n - k + 1) to the 97.5% point of Beta(k + 1, n - k). Each of those adds one
row that the sample missed, with the worst value for that bound. The same is done here for weighted
rows and fractional values: add that unseen row, then match a beta distribution to the mean and variance.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

TAIL = 0.025  # on each side of a 95% interval

Number = float | np.ndarray


class Interval(NamedTuple):
    """Estimates with their bounds: three arrays of one shape, NaN where undefined."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def columns(self, name: str) -> dict[str, np.ndarray]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}

    def times(self, factor: float) -> "Interval":
        return Interval(factor * self.value, factor * self.low, factor * self.high)


@dataclass(frozen=True)
class Moments:
    """Of values x with weights w. Fields may be arrays, which gives many intervals at once."""

    mean: Number
    weight: Number  # sum of w
    squared_weight: Number  # sum of w^2
    deviation: Number  # sum of w^2 (x - mean)
    squared_deviation: Number  # sum of w^2 (x - mean)^2

    @classmethod
    def of_cells(cls, values: np.ndarray, weights: np.ndarray, squared_weights: np.ndarray) -> "Moments":
        """From cells whose rows all have one value. The arguments' shape is (..., cells)."""
        total = weights.sum(axis=-1)
        with np.errstate(invalid="ignore"):
            mean = ((values * weights).sum(axis=-1) / total).clip(0, 1)
        from_mean = values - np.expand_dims(mean, -1)
        deviations = squared_weights * from_mean
        return cls(mean, total, squared_weights.sum(axis=-1), deviations.sum(axis=-1), (deviations * from_mean).sum(-1))

    @property
    def variance(self) -> Number:
        """Of the mean, by linearising the ratio sum(w x) / sum(w)."""
        return self.squared_deviation / self.weight**2

    def bounds(
        self, unseen_weight: float, tail: float = TAIL, other_variance: float = 0, design_effect: float = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        """`design_effect` is the share of the variance that is left in a stratified sample."""

        def quantile(level: float, unseen_value: float) -> np.ndarray:
            weight = np.add(self.weight, unseen_weight)
            mean = (self.mean * self.weight + unseen_weight * unseen_value) / weight
            shift = self.mean - mean
            # sum of w^2 (x - mean)^2, about the new mean
            seen = self.squared_deviation + 2 * shift * self.deviation + shift**2 * self.squared_weight
            unseen = (unseen_weight * (unseen_value - mean)) ** 2
            # With unit weights the divisor is n (n + 1), which is that of a beta distribution's variance.
            variance = (design_effect * seen + unseen) / (weight**2 + self.squared_weight + unseen_weight**2)
            variance = variance + design_effect * other_variance
            size = np.maximum(mean * (1 - mean) / variance - 1, 1)  # a + b, by the method of moments
            return betaincinv(mean * size, (1 - mean) * size, level)

        with np.errstate(invalid="ignore", divide="ignore"):
            low = np.where(self.mean == 0, 0, quantile(tail, 0))
            high = np.where(self.mean == 1, 1, quantile(1 - tail, 1))
        return np.minimum(low, self.mean), np.maximum(high, self.mean)


def clopper_pearson(hits: np.ndarray, misses: np.ndarray, unseen_weight: float) -> Interval:
    """For weighted shares. `hits` and `misses` have the shape (2, ...): sums of weights, then of squared weights."""
    weights, squared = np.stack([hits, misses], axis=-1)
    moments = Moments.of_cells(np.array([1.0, 0.0]), weights, squared)
    return Interval(np.asarray(moments.mean), *moments.bounds(unseen_weight))


def mover(function: Callable[..., Number], parts: Sequence[Interval]) -> Interval:
    """For a share that is a function of independent parts, by MOVER (Zou and Donner 2008).

    Each part in turn goes to its bounds while the rest stay put. The moves down, and the moves up, add in quadrature.
    """
    values = [np.asarray(part.value, float) for part in parts]
    with np.errstate(invalid="ignore", divide="ignore"):
        value = np.asarray(function(*values))
        down, up = np.zeros_like(value), np.zeros_like(value)
        for at, part in enumerate(parts):
            moves = [
                function(*values[:at], np.asarray(end), *values[at + 1 :]) - value for end in (part.low, part.high)
            ]
            down = down + np.fmin(np.fmin(*moves), 0) ** 2
            up = up + np.fmax(np.fmax(*moves), 0) ** 2
    return Interval(value, (value - np.sqrt(down)).clip(0, 1), (value + np.sqrt(up)).clip(0, 1))
