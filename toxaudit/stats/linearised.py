"""An estimate's error to first order, and the bounds that follow from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr, stdtrit

from toxaudit.stats.sparse import Sparse


@dataclass(frozen=True)
class Linearised:
    errors: Sparse  # by unit of the design, so that two models' can be subtracted; its squared length is the variance
    step: float  # how far one unseen row could move the estimate
    unseen_share: float  # that row's share of the weight
    effective_n: float  # of the units that the estimate rests on
    graded: bool = False  # whether a row can move it by any amount, and not only by a whole step
    bias: float = 0  # the most by which noise is expected to raise it

    @property
    def variance(self) -> float:
        return self.errors.sum_of_powers(2)

    @property
    def cubes(self) -> float:
        return self.errors.sum_of_powers(3)

    @property
    def degrees_of_freedom(self) -> float:
        return max(self.effective_n - 1, 1)

    def times(self, slope: float) -> "Linearised":
        return replace(self, errors=self.errors * slope, step=abs(slope) * self.step)

    def plus(self, other: "Linearised") -> "Linearised":
        return Linearised(
            self.errors + other.errors,
            max(self.step, other.step),
            max(self.unseen_share, other.unseen_share),
            min(self.effective_n, other.effective_n),
            self.graded or other.graded,
        )


EXACT = Linearised(Sparse(0), 0, 0, np.inf)


def dependence(parts: Sequence[Linearised]) -> float:
    """The standard error of the parts' sum, over what it would be if they were independent."""
    unseen = sum(part.step**2 for part in parts)
    together = sum((part.errors for part in parts), EXACT.errors).sum_of_powers(2)
    apart = sum(part.variance for part in parts)
    return float(np.sqrt((together + unseen) / (apart + unseen))) if apart else 1


@dataclass(frozen=True)
class Reach:
    """How far the truth can lie beyond an estimate, in the direction that counts as positive in `cubes`.

    One unseen row is added, which moves the estimate by `jump`. If each unit's weight is then drawn from an
    exponential distribution (Rubin 1981), the cumulants are the jump, the sum of the squared errors, and twice
    the sum of their cubes. A gamma distribution is fitted to those, and read by Wilson and Hilferty's (1931)
    formula with Student's t. For k rare events this is the exact Poisson bound, the quantile of Gamma(k + 1).
    """

    variance: float
    cubes: float
    jump: float
    degrees_of_freedom: float

    def at(self, tail: float) -> float:
        """The distance that is exceeded with this chance."""
        t, (deviation, skewness) = stdtrit(self.degrees_of_freedom, 1 - tail), self._shape
        factor = 2 / skewness * ((1 + skewness * t / 6 - skewness**2 / 36) ** 3 - 1)
        return float(max(self.jump + deviation * factor, 0))

    def tail(self, distance: float) -> float:
        """The inverse of `at`."""
        deviation, skewness = self._shape
        factor = (distance - self.jump) / deviation
        t = 6 / skewness * (np.cbrt(1 + skewness * factor / 2) - 1 + skewness**2 / 36)
        return float(stdtr(self.degrees_of_freedom, -t))

    @property
    def _shape(self) -> tuple[float, float]:
        deviation = max(np.sqrt(self.variance + self.jump**2), 1e-30)
        skewness = 2 * (self.cubes + self.jump**3) / deviation**3
        return deviation, skewness if abs(skewness) > 1e-6 else 1e-6  # the formulas divide by it
