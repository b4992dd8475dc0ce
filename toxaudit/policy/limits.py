"""Find the threshold that catches the most abuse within some limits, and check that they held."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass

import numpy as np
import pandas as pd

from toxaudit.audit.matching import shortest_threshold
from toxaudit.errors import UserError
from toxaudit.metrics import rates
from toxaudit.metrics.scored import Scored
from toxaudit.policy.impact import HARMLESS, TOXIC, Figure, precision_sweep, traffic_share
from toxaudit.stats.sample import ALL

MOST_CANDIDATES = 400


@dataclass(frozen=True)
class Limits:
    max_fpr: float | None = None
    max_group_fpr: float | None = None
    min_precision: float | None = None
    review_share: float | None = None

    def __post_init__(self) -> None:
        for limit in astuple(self):
            if limit is not None and not 0 <= limit <= 1:
                raise UserError(f"The limit {limit:g} is outside 0 to 1. Give 5% as 0.05.")

    @property
    def bound_removals(self) -> bool:
        return any(limit is not None for limit in (self.max_fpr, self.max_group_fpr, self.min_precision))


@dataclass(frozen=True)
class Constraint:
    name: str
    group: str
    limit: float
    is_floor: bool
    figure: Figure

    @property
    def excess(self) -> np.ndarray:
        """How far the bad end of the interval is past the limit, in proportion. Within it at 0 or less."""
        _, low, high = self.figure
        worst, allowed = (1 - low, 1 - self.limit) if self.is_floor else (high, self.limit)
        return np.nan_to_num((worst - allowed) / max(allowed, 1e-6), nan=1e9)

    def __str__(self) -> str:
        return self.name if self.group == ALL else f"the FPR of “{self.group}”"


@dataclass(frozen=True)
class Choice:
    threshold: float
    met: bool = True
    binding: tuple[str, ...] = ()  # what stops a lower threshold; or, when not met, what is broken


def too_small_to_certify(scored: Scored, limit: float | None) -> list[str]:
    """Groups that would not clear the limit even with no false positive at all."""
    if limit is None:
        return []
    nothing_flagged = np.array([np.nextafter(scored.level_values[-1], np.inf)])
    highs = {piece.group.name: rates.fpr.sweep(piece, nothing_flagged)[2][0] for piece in scored.group_slices}
    return [group for group, high in highs.items() if not high <= limit]


def constraints(
    scored: Scored, thresholds: np.ndarray, limits: Limits, prevalence: float | None
) -> Iterator[Constraint]:
    everyone = scored.slices[ALL]
    if limits.max_fpr is not None:
        yield Constraint("the overall FPR", ALL, limits.max_fpr, False, rates.fpr.sweep(everyone, thresholds))
    if limits.min_precision is not None:
        yield Constraint(
            "precision", ALL, limits.min_precision, True, precision_sweep(everyone, thresholds, prevalence)
        )
    if limits.max_group_fpr is not None:
        for piece in scored.group_slices:
            yield Constraint(
                "group FPR", piece.group.name, limits.max_group_fpr, False, rates.fpr.sweep(piece, thresholds)
            )


def review_constraint(
    scored: Scored, band: tuple[np.ndarray, float], limit: float, prevalence: float | None
) -> Constraint:
    return Constraint(
        "the review share", ALL, limit, False, traffic_share(scored.slices[ALL], band, (HARMLESS, TOXIC), prevalence)
    )


def _candidates(scored: Scored) -> np.ndarray:
    """Only a toxic comment's score can be the best threshold: between two of them, higher is never worse."""
    everyone = scored.slices[ALL]
    values = np.unique(scored.level_values[everyone.ranks[everyone.toxic]])
    return values[np.unique(np.linspace(0, len(values) - 1, MOST_CANDIDATES).round().astype(int))]


def choose_threshold(scored: Scored, limits: Limits, prevalence: float | None) -> Choice:
    """A limit counts as met only when the whole 95% interval is inside it. That is the margin for noise."""
    candidates, small = _candidates(scored), too_small_to_certify(scored, limits.max_group_fpr)
    active = [each for each in constraints(scored, candidates, limits, prevalence) if each.group not in small]
    if not active:
        raise UserError("No group has enough harmless comments to certify that FPR. Loosen it, or add --max-fpr.")
    excess = np.array([each.excess for each in active])
    worst = excess.max(axis=0)
    met = bool((worst <= 0).any())
    at = int(np.argmax(worst <= 0) if met else np.argmin(worst))
    telling = max(at - 1, 0) if met else at
    binding = tuple(str(each) for each, over in zip(active, excess[:, telling], strict=True) if over > 0)
    return Choice(shortest_threshold(candidates[at], scored.level_values), met, binding)


def choose_review_threshold(scored: Scored, threshold: float, share: float, prevalence: float | None) -> float | None:
    candidates = _candidates(scored)
    candidates = candidates[candidates < threshold]
    fitting = candidates[review_constraint(scored, (candidates, threshold), share, prevalence).excess <= 0]
    return shortest_threshold(fitting[0], scored.level_values) if len(fitting) else None


def verdicts(checked: list[Constraint], small: list[str]) -> pd.DataFrame:
    """For constraints measured at one threshold."""
    rows = []
    for each in checked:
        value, low, high = (float(np.ravel(part)[0]) for part in each.figure)
        inside = [x >= each.limit if each.is_floor else x <= each.limit for x in (value, low, high)]
        if np.isnan(value):
            verdict = "undefined"
        elif inside[0]:
            verdict = "held" if all(inside) else "held, but within noise"
        else:
            verdict = "missed, but within noise" if any(inside) else "missed"
        note = "too small to certify, so it did not bind" * (each.group in small)
        rows.append((each.name.removeprefix("the "), each.group, each.limit, value, low, high, verdict, note))
    return pd.DataFrame(rows, columns=["limit_on", "group", "limit", "value", "low", "high", "verdict", "note"])
