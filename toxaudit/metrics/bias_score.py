"""The score of Jigsaw's 2019 competition: the mean of the overall AUC and three power means of groups' AUCs."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from toxaudit.metrics.metric import Metric
from toxaudit.metrics.ranking import auc, bnsp_auc, bpsn_auc
from toxaudit.metrics.scored import ScoredGroup
from toxaudit.metrics.segments import Measure
from toxaudit.stats.design import TAIL
from toxaudit.stats.estimates import Estimate, UndefinedError
from toxaudit.stats.linearised import EXACT, Linearised

POWER = -5
BY_GROUP = (auc, bpsn_auc, bnsp_auc)


class BiasScore:
    def __init__(self, everyone: ScoredGroup) -> None:
        self._families: list[list[Estimate]] = [
            [auc(everyone)],
            *(_where_defined(each, everyone.model.subgroups) for each in BY_GROUP),
        ]
        if not all(self._families):
            raise UndefinedError("needs a group with toxic and harmless comments, inside and outside it")
        self._aucs = [each for family in self._families for each in family]
        values = [each.value for each in self._aucs]
        self.value = self._combine(values)
        self._slopes = np.concatenate([_power_mean_slopes(part) for part in self._by_family(values)]) / 4

    def bounds(self, tail: float = TAIL) -> tuple[float, float]:
        """The score with every AUC at a bound, at a level eased because their errors partly cancel."""
        _, easing = self._error_and_easing
        lows, highs = zip(*(each.bounds(ndtr(ndtri(tail) * easing)) for each in self._aucs), strict=True)
        return self._combine(lows), self._combine(highs)

    def linearised(self) -> Linearised:
        error, _ = self._error_and_easing
        return error

    @cached_property
    def _error_and_easing(self) -> tuple[Linearised, float]:
        """The easing is the standard error, as a share of what it would be if all the AUCs erred together."""
        error, together = EXACT, 0.0
        for slope, each in zip(self._slopes, self._aucs, strict=True):
            own = each.linearised().times(slope)
            error, together = error.plus(own), together + np.sqrt(own.variance)
        return error, float(np.sqrt(error.variance) / together) if together else 1.0

    def _by_family(self, values: Sequence[float]) -> list[np.ndarray]:
        return np.split(np.maximum(values, 1e-30), np.cumsum([len(family) for family in self._families[:-1]]))

    def _combine(self, values: Sequence[float]) -> float:
        return float(np.mean([_power_mean(part) for part in self._by_family(values)]))


def _where_defined(measure: Measure, groups: Sequence[ScoredGroup]) -> list[Estimate]:
    found = []
    for group in groups:
        try:
            found.append(measure(group))
        except UndefinedError:
            continue
    return found


def _partial_groups(everyone: ScoredGroup) -> str:
    groups = everyone.model.subgroups
    lacking = len(groups) - min(len(_where_defined(each, groups)) for each in BY_GROUP)
    return f"{lacking} of {len(groups)} groups lack an AUC and count only in part" if lacking else ""


def _power_mean(values: np.ndarray) -> float:
    return np.mean(values**POWER) ** (1 / POWER)


def _power_mean_slopes(values: np.ndarray) -> np.ndarray:
    return (values / _power_mean(values)) ** (POWER - 1) / len(values)


METRICS = (
    Metric(
        "bias_score",
        "Bias score",
        "Overall AUC blended with the weakest groups' AUC, BPSN and BNSP. Higher is better.",
        BiasScore,
        family="ranking",
        better="high",
        scope="overall",
        caveat=_partial_groups,
    ),
)
