"""How far a faster copy of a model strays from the exact one, by group. Uneven drift would be a bias of its own."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from toxaudit.audit.changes import changes_table
from toxaudit.audit.operating_point import Policy
from toxaudit.stats.intervals import TAIL
from toxaudit.stats.sample import Sample

DECISIONS = ["group", "n", "changed", "changed_low", "changed_high", "n_stricter", "n_looser"]


def drift_table(sample: Sample, exact: np.ndarray, fast: np.ndarray, policy: Policy) -> pd.DataFrame:
    """From two sets of probabilities. A shift is fast minus exact."""
    decisions = changes_table(sample, np.zeros(len(sample), bool), policy.decide(exact), policy.decide(fast))
    groups = [np.ones(len(sample), bool), *sample.groups.values()]
    shifts = [_shift((fast - exact)[members], sample.weights[members]) for members in groups]
    return decisions[DECISIONS].join(pd.DataFrame(shifts))


def _shift(shifts: np.ndarray, weights: np.ndarray) -> dict[str, float]:
    figures = np.full(5, np.nan)
    if len(shifts) > 1:
        shares = weights / weights.sum()
        mean, support = shares @ shifts, 1 / (shares @ shares)
        error = np.sqrt(((shares * (shifts - mean)) ** 2).sum() * support / (support - 1))
        half = stdtrit(support - 1, 1 - TAIL) * error
        figures[:] = mean, mean - half, mean + half, shares @ np.abs(shifts), np.abs(shifts).max()
    return dict(zip(("shift", "shift_low", "shift_high", "mean_distance", "largest_distance"), figures, strict=True))
