"""An estimate that is made within each segment, then averaged. This is direct standardisation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from toxaudit.stats.design import TAIL, Design, effective_n
from toxaudit.stats.estimates import Estimate
from toxaudit.stats.linearised import Linearised, Reach


@dataclass(frozen=True)
class InSegment:
    estimate: Estimate
    design: Design  # the segment's own
    rows: np.ndarray  # the segment's positions in the whole
    counted: np.ndarray  # the positions in the whole of the rows that give the estimate its weight


class Pooled:
    def __init__(self, design: Design, parts: Sequence[InSegment], limits: tuple[float, float]) -> None:
        self._design, self.parts, self._limits = design, parts, limits
        self._weights = np.array([design.weights[part.counted].sum() for part in parts])
        self.value = self.average([part.estimate.value for part in parts])

    def average(self, values: Sequence[float]) -> float:
        return float(np.average(values, weights=self._weights))

    def bounds(self, tail: float = TAIL) -> tuple[float, float]:
        if len(self.parts) == 1:
            return self.parts[0].estimate.bounds(tail)
        (lowest, highest), up = self._limits, self._reach
        return max(self.value - replace(up, cubes=-up.cubes).at(tail), lowest), min(self.value + up.at(tail), highest)

    def linearised(self) -> Linearised:
        """The errors within segments, and the luck of how the counted rows fell among them."""
        design, shares = self._design, self._weights / self._weights.sum()
        counted = np.concatenate([part.counted for part in self.parts])
        weights = design.weights[counted]
        apart = np.concatenate([np.full(len(part.counted), part.estimate.value - self.value) for part in self.parts])
        errors, steps = design.errors((counted, weights * apart / weights.sum())), []
        for share, part in zip(shares, self.parts, strict=True):
            own = part.estimate.linearised()
            errors += (own.errors * share).placed(design.units_of(part.design, part.rows), errors.size)
            steps.append(share * own.step)
        units = effective_n(weights if design.clusters is None else design.by_unit(weights, counted))
        return Linearised(errors, max(steps), max(steps), units, own.graded)

    @cached_property
    def _reach(self) -> Reach:
        error = self.linearised()
        return Reach(error.variance, error.cubes, error.step, error.degrees_of_freedom)
