"""Where a floor on precision surely holds. Precision can rise or fall with the threshold, so many tries find luck."""

import numpy as np

from toxaudit.metrics import rates
from toxaudit.metrics.scored import FP, TP, ScoredModel
from toxaudit.stats.design import TAIL
from toxaudit.stats.sorted_rows import COUNT

MOST_STEPS = 1000
FEWEST_AT_A_START = 20  # flagged comments


def precision_holds(scored: ScoredModel, thresholds: np.ndarray, floor: float) -> np.ndarray:
    """For each threshold. The chance of any wrong yes is at most 2.5%.

    This is multi-start fixed-sequence testing (Angelopoulos et al. 2021, Learn then Test). From each of a few
    starts, ever lower thresholds are tested until one fails, and the starts share the error budget. Both the
    steps and the starts are chosen without reading a label.
    """
    levels = np.unique(scored.level_values)[::-1]
    steps = levels[np.unique(np.geomspace(1, len(levels), MOST_STEPS).round().astype(int)) - 1]
    if len(levels) <= MOST_STEPS:
        steps = levels
    flagged = scored.everyone.confusion(steps, COUNT)[:, [FP, TP]].sum(axis=1)
    starts = np.unique(np.searchsorted(flagged, _start_sizes(flagged[-1], floor)))
    passes = rates.precision.sweep(scored.everyone, steps, TAIL / len(starts)).low >= floor
    holds = np.zeros(len(steps), bool)
    for start in starts:
        holds[start:] |= np.logical_and.accumulate(passes[start:])
    # A threshold between two steps needs both.
    rising, holds = steps[::-1], holds[::-1]
    below, above = np.searchsorted(rising, thresholds, side="right") - 1, np.searchsorted(rising, thresholds)
    return holds[below.clip(min=0)] & holds[above.clip(max=len(steps) - 1)]


def _start_sizes(rows: float, floor: float) -> list[float]:
    """Half of the comments, a quarter, and so on, while that many could show the floor if all were toxic."""
    fewest = max(np.log(TAIL) / np.log(np.clip(floor, 1e-9, 1 - 1e-9)), FEWEST_AT_A_START)
    sizes = [rows / 2]
    while sizes[-1] / 2 >= fewest:
        sizes.append(sizes[-1] / 2)
    return sizes
