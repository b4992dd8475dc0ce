"""The threshold at which a model flags as much as another does."""

import numpy as np

from toxaudit.metrics.scored import ScoredModel


def threshold_for_share(values: np.ndarray, weights: np.ndarray, share: float) -> float:
    """The score whose share of rows at or above it is nearest to `share`. Ties can prevent an exact match."""
    levels, level = np.unique(values, return_inverse=True)
    at_or_above = np.append(np.bincount(level, weights)[::-1].cumsum()[::-1] / weights.sum(), 0)
    nothing_flagged = np.nextafter(levels[-1], np.inf)
    return float(np.append(levels, nothing_flagged)[np.argmin(np.abs(at_or_above - share))])


def matching_threshold(scored: ScoredModel, flag_rate: float) -> float:
    rows = scored.ranking.everyone.positions
    return threshold_for_share(scored.scores.values[rows], scored.sample.weights[rows], flag_rate)


def shortest_threshold(threshold: float, values: np.ndarray) -> float:
    """A number of few decimals that flags the same values as `threshold`, for people to read and type."""
    floor, ceiling = (values[values < threshold].max(initial=-np.inf), values[values >= threshold].min(initial=np.inf))
    for decimals in range(2, 16):
        for rounded in (np.floor, np.ceil):
            short = float(rounded(threshold * 10**decimals) / 10**decimals)
            if floor < short <= ceiling:
                return float(threshold if round(threshold, decimals) == threshold else short)
    return float(threshold)
