"""Closed-form intervals for a weighted mean of values between 0 and 1.

Each bound allows for one row that the sample missed: as heavy as the heaviest one seen, and with
the worst value for that bound. The mean and variance with that row added are matched to a beta
distribution. For an unweighted rate this is exactly the Clopper-Pearson interval.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

TAIL = 0.025  # on each side of a 95% interval

Number = float | np.ndarray


@dataclass(frozen=True)
class Moments:
    """Fields may be arrays, which gives many intervals at once."""

    mean: Number
    weight: Number
    squared_weight: Number
    tilt: Number  # the sum of w^2 (value - mean)
    scatter: Number  # the sum of w^2 (value - mean)^2

    @classmethod
    def of_cells(cls, values: np.ndarray, weights: np.ndarray, squared_weights: np.ndarray) -> "Moments":
        """From cells, along the last axis, whose rows all have one value."""
        total = weights.sum(axis=-1)
        with np.errstate(invalid="ignore"):
            mean = ((values * weights).sum(axis=-1) / total).clip(0, 1)
        deviations = values - np.expand_dims(mean, -1)
        tilts = squared_weights * deviations
        return cls(mean, total, squared_weights.sum(axis=-1), tilts.sum(axis=-1), (tilts * deviations).sum(axis=-1))

    @property
    def variance(self) -> Number:
        return self.scatter / self.weight**2

    def bounds(
        self, unseen: float, tail: float = TAIL, other_variance: float = 0, design_effect: float = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        """`design_effect` is the share of the variance that is left in a stratified sample."""

        def quantile(level: float, unseen_value: float) -> np.ndarray:
            weight = np.add(self.weight, unseen)
            mean = (self.mean * self.weight + unseen * unseen_value) / weight
            shift = self.mean - mean
            seen = self.scatter + 2 * shift * self.tilt + shift**2 * self.squared_weight
            scatter = design_effect * seen + (unseen * (unseen_value - mean)) ** 2
            variance = scatter / (weight**2 + self.squared_weight + unseen**2) + design_effect * other_variance
            size = np.maximum(mean * (1 - mean) / variance - 1, 1)
            return betaincinv(mean * size, (1 - mean) * size, level)

        with np.errstate(invalid="ignore", divide="ignore"):
            low = np.where(self.mean == 0, 0, quantile(tail, 0))
            high = np.where(self.mean == 1, 1, quantile(1 - tail, 1))
        return np.minimum(low, self.mean), np.maximum(high, self.mean)


def share_interval(hits: np.ndarray, misses: np.ndarray, unseen: float) -> tuple[np.ndarray, ...]:
    """Value, low and high for many rates. `hits` and `misses` hold weights, then squared weights."""
    weights, squared = np.stack([hits, misses], axis=-1)
    moments = Moments.of_cells(np.array([1.0, 0.0]), weights, squared)
    return np.asarray(moments.mean), *moments.bounds(unseen)
