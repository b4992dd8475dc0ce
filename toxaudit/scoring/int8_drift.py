"""How far a faster copy of a model strays from the exact one, by group. Uneven drift would be a bias of its own."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from toxaudit.audit.changes import changes_table
from toxaudit.audit.operating_point import OperatingPoint
from toxaudit.stats.intervals import TAIL
from toxaudit.stats.sample import Sample

DECISIONS = ["group", "n", "changed", "changed_low", "changed_high", "n_stricter", "n_looser"]


def drift_table(sample: Sample, exact: np.ndarray, fast: np.ndarray, point: OperatingPoint) -> pd.DataFrame:
    """From two sets of probabilities. A shift is fast minus exact."""
    decisions = changes_table(sample, np.zeros(len(sample), bool), point.decide(exact), point.decide(fast))
    groups = [np.ones(len(sample), bool), *sample.groups.values()]
    shifts = [_shift((fast - exact)[members], sample.weights[members]) for members in groups]
    return decisions[DECISIONS].join(pd.DataFrame(shifts))


def _shift(shifts: np.ndarray, weights: np.ndarray) -> dict[str, float]:
    values = np.full(5, np.nan)
    if len(shifts) > 1:
        shares = weights / weights.sum()
        mean, effective_n = shares @ shifts, 1 / (shares @ shares)
        error = np.sqrt(((shares * (shifts - mean)) ** 2).sum() * effective_n / (effective_n - 1))
        half = stdtrit(effective_n - 1, 1 - TAIL) * error
        values[:] = mean, mean - half, mean + half, shares @ np.abs(shifts), np.abs(shifts).max()
    return dict(zip(("shift", "shift_low", "shift_high", "mean_distance", "largest_distance"), values, strict=True))
