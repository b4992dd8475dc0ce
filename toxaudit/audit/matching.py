"""The threshold at which a model flags as much as another does."""

import numpy as np

from toxaudit.audit.slices import Scored


def threshold_for_share(values: np.ndarray, weights: np.ndarray, share: float) -> float:
    """The score whose share of rows at or above it is nearest to `share`. Ties can prevent an exact match."""
    levels, level = np.unique(values, return_inverse=True)
    at_or_above = np.append(np.bincount(level, weights)[::-1].cumsum()[::-1] / weights.sum(), 0)
    nothing_flagged = np.nextafter(levels[-1], np.inf)
    return float(np.append(levels, nothing_flagged)[np.argmin(np.abs(at_or_above - share))])


def matching_threshold(scored: Scored, flag_rate: float) -> float:
    rows = scored.ranking.everyone.rows
    return threshold_for_share(scored.scores.values[rows], scored.sample.weights[rows], flag_rate)
