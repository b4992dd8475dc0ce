"""An estimate that is known by each row's influence on it, such as a loss or average precision."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from toxaudit.stats.design import TAIL, Design, effective_n
from toxaudit.stats.linearised import Linearised, Reach


@dataclass(frozen=True, eq=False)
class Statistic:
    design: Design
    value: float
    positions: np.ndarray
    influence: np.ndarray  # for each of those rows: its weight, times the value's derivative by that weight
    rests_on: np.ndarray  # the positions of the rows whose number limits its accuracy
    unseen_share: float  # of their weight
    fall: float  # how far the value would move if the unseen row had all the weight
    rise: float
    limits: tuple[float, float] = (0, 1)

    def bounds(self, tail: float = TAIL) -> tuple[float, float]:
        down, up = self._reaches
        lowest, highest = self.limits
        return max(self.value - self.bias - down.at(tail), lowest), min(self.value + up.at(tail), highest)

    def linearised(self) -> Linearised:
        design, share = self.design, self.unseen_share
        share = self.cluster_effect * share / (1 - share + self.cluster_effect * share)
        weights = design.weights[self.rests_on]
        units = effective_n(weights if design.clusters is None else design.by_unit(weights, self.rests_on))
        errors = design.errors((self.positions, self.influence))
        return Linearised(errors, share * max(self.fall, self.rise), share, units, graded=True, bias=self.bias)

    @property
    def bias(self) -> float:
        return 0

    @cached_property
    def cluster_effect(self) -> float:
        if self.design.clusters is None:
            return 1
        influence, counted = np.zeros((2, len(self.design)))
        influence[self.positions], counted[self.rests_on] = self.influence, self.design.weights[self.rests_on]
        step = self.unseen_share * max(self.fall, self.rise, 1e-12)
        return float(self.design.effect(influence, counted, step).clusters)

    @cached_property
    def _reaches(self) -> tuple[Reach, Reach]:
        found = self.linearised()
        variance, cubes, freedom = found.variance, found.cubes, found.degrees_of_freedom
        return (
            Reach(variance, -cubes, found.unseen_share * self.fall, freedom),
            Reach(variance, cubes, found.unseen_share * self.rise, freedom),
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class AbsoluteSum(Statistic):
    """A sum of the absolute values of some parts. Noise inflates it, so only the lower bound allows for bias."""

    parts: np.ndarray
    part_variances: np.ndarray  # if rows were independent

    @cached_property
    def bias(self) -> float:
        noisy = self.part_variances > 0
        return float(noise_allowance(self.parts[noisy], self.cluster_effect * self.part_variances[noisy]).sum())


def noise_allowance(parts: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """A part with no true size shows sqrt(2 / pi) standard errors on average, and a large part has no bias.

    For a normal part that lies m standard errors from 0, this allowance averages sqrt(2 / pi) exp(-m^2 / 4)
    standard errors, which is never less than its bias.
    """
    return 2 * np.sqrt(variances / np.pi) * np.exp(-(parts**2) / (2 * variances))
