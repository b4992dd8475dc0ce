"""Whether probabilities mean what they say: ECE and its kin."""

from functools import partial

import numpy as np
from scipy.fft import dct, idct
from scipy.special import gammaln, xlog1py, xlogy

from toxaudit.metrics.calibration import log_losses
from toxaudit.metrics.metric import Metric
from toxaudit.metrics.scored import ScoredGroup
from toxaudit.stats.bootstrap import Statistic, bin_sums

BINS = 15
BIN_EDGES = np.arange(BINS + 1) / BINS
GRID = 513  # points on which smooth ECE is computed


def bin_of(probabilities: np.ndarray) -> np.ndarray:
    """A bin holds its lower edge, and the last one holds 1 too."""
    return np.searchsorted(BIN_EDGES[1:-1], probabilities, side="right")


def _sum_of_bins(group: ScoredGroup, bins: np.ndarray, values: np.ndarray, size: int, ceiling: float = 1) -> Statistic:
    """The sum over bins of |sum of w * value|, over the total weight. With one bin it is a mean."""
    sums = bin_sums(group.model.sample, group.rows, bins, values, size)
    return Statistic(group.model.sample, group.rows, sums, lambda sums, total: sums / total, ceiling=ceiling)


def ece(group: ScoredGroup) -> Statistic:
    probabilities = group.probabilities
    return _sum_of_bins(group, bin_of(probabilities), group.toxic - probabilities, BINS)


def ece_top_label(group: ScoredGroup) -> Statistic:
    probabilities = group.probabilities
    confidence, right = np.maximum(probabilities, 1 - probabilities), (probabilities >= 0.5) == group.toxic
    return _sum_of_bins(group, bin_of(confidence), right - confidence, BINS)


def smooth_ece(group: ScoredGroup) -> Statistic:
    """Błasiok and Nakkiran 2023: residuals smoothed at the bandwidth that equals the result."""
    probabilities = group.probabilities
    residuals, position = group.toxic - probabilities, probabilities * (GRID - 1)
    left = np.minimum(position.astype(int), GRID - 2)
    sums = bin_sums(group.model.sample, group.rows, left, residuals * (left + 1 - position), GRID)
    sums = sums + bin_sums(group.model.sample, group.rows, left + 1, residuals * (position - left), GRID)
    observed = sums @ group.model.sample.weights[:, None] / group.rows.weights.sum()
    narrow, wide = 0.0, 1.0
    for _ in range(20):
        middle = (narrow + wide) / 2
        if np.abs(_smoothed(observed, middle)).sum() > middle:
            narrow = middle
        else:
            wide = middle
    return Statistic(group.model.sample, group.rows, sums, lambda masses, total: _smoothed(masses / total, wide))


def _smoothed(masses: np.ndarray, bandwidth: float) -> np.ndarray:
    """A Gaussian reflected at 0 and 1 only damps each cosine of the grid."""
    cell_widths = np.r_[0.5, np.ones(GRID - 2), 0.5][:, None]
    damping = np.exp(-((np.pi * bandwidth * np.arange(GRID)) ** 2) / 2)[:, None]
    return idct(damping * dct(masses / cell_widths, type=1, axis=0), type=1, axis=0) * cell_widths


def brier(group: ScoredGroup) -> Statistic:
    return _sum_of_bins(group, np.array(0), (group.toxic - group.probabilities) ** 2, 1)


def nll(group: ScoredGroup) -> Statistic:
    losses = log_losses(group.probabilities, group.toxic)
    # The most that a missed row could cost is the model's surest score, had it been wrong.
    surest = group.model.level_values[[0, -1]]
    ceiling = max(log_losses(surest, np.array([True, False])).max(), losses.max())
    return _sum_of_bins(group, np.array(0), losses, 1, ceiling=ceiling)


def ece_noise(group: ScoredGroup) -> float:
    """The ECE expected of a perfectly calibrated model with these scores, by de Moivre's mean deviation."""
    probabilities, weights = group.probabilities, group.rows.weights
    bins = bin_of(probabilities)
    total, squared, expected = (np.bincount(bins, each) for each in (weights, weights**2, weights * probabilities))
    total, squared, expected = total[total > 0], squared[total > 0], expected[total > 0]
    n, p = np.round(total**2 / squared), (expected / total).clip(0, 1)
    k = np.minimum(np.floor(n * p) + 1, n)
    log_chance = gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1) + xlogy(k, p) + xlog1py(n - k, -p)
    return float((total * 2 * k * (1 - p) * np.exp(log_chance) / n).sum() / total.sum())


_metric = partial(Metric, family="calibration", better="low")
# fmt: off
METRICS = (
    _metric("ece", "Calibration error (ECE)",
            "The average distance between a score and the share of such comments that are toxic.",
            ece, noise_floor=ece_noise),
    _metric("ece_top_label", "Top-label ECE",
            "The average distance between the model's confidence in its answer and how often it is right.",
            ece_top_label),
    _metric("smooth_ece", "Smooth ECE",
            "Calibration error measured without bins, so that no choice of bins can flatter it.",
            smooth_ece),
    _metric("brier", "Brier score", "The average squared distance between the score and the truth.", brier),
    _metric("nll", "Log loss (NLL)", "A penalty that grows steeply when the model is sure and wrong.",
            nll, span=np.inf),
)
# fmt: on
