"""Whether probabilities mean what they say: ECE and its kin."""

from functools import partial

import numpy as np
from scipy.fft import dct, idct
from scipy.special import gammaln, xlog1py, xlogy

from toxaudit.metrics.calibration import log_losses
from toxaudit.metrics.metric import Metric
from toxaudit.metrics.scored import ScoredGroup
from toxaudit.stats.statistic import AbsoluteSum, Statistic

BINS = 15
BIN_EDGES = np.arange(BINS + 1) / BINS
GRID = 513  # points on which smooth ECE is computed
CELL_WIDTHS = np.r_[0.5, np.ones(GRID - 2), 0.5]
LARGEST_LOSS = float(log_losses(np.zeros(1), np.ones(1))[0])


def bin_of(probabilities: np.ndarray) -> np.ndarray:
    """A bin holds its lower edge, and the last one holds 1 too."""
    return np.searchsorted(BIN_EDGES[1:-1], probabilities, side="right")


def _mean(group: ScoredGroup, losses: np.ndarray, worst: float, ceiling: float) -> Statistic:
    """`worst` is the loss of the unseen row."""
    shares, positions = _shares(group), group.rows.positions
    value = float(shares @ losses)
    influence, unseen = shares * (losses - value), _unseen_share(group)
    return Statistic(group.design, value, positions, influence, positions, unseen, value, worst - value, (0, ceiling))


def _absolute_sum(group: ScoredGroup, parts: np.ndarray, variances: np.ndarray, signed: np.ndarray) -> AbsoluteSum:
    """`signed` has each row's residual, times the sign of the parts that it is in."""
    shares, positions, value = _shares(group), group.rows.positions, float(np.abs(parts).sum())
    influence, unseen = shares * (signed - shares @ signed), _unseen_share(group)
    return AbsoluteSum(
        group.design,
        value,
        positions,
        influence,
        positions,
        unseen,
        1,
        1 - value,
        parts=parts,
        part_variances=variances,
    )


def _shares(group: ScoredGroup) -> np.ndarray:
    return group.rows.weights / group.rows.weights.sum()


def _unseen_share(group: ScoredGroup) -> float:
    unseen = group.unseen_weights.max()
    return float(unseen / (group.rows.weights.sum() + unseen))


def _binned(group: ScoredGroup, outcomes: np.ndarray, probabilities: np.ndarray) -> AbsoluteSum:
    shares, bins, residuals = _shares(group), bin_of(probabilities), outcomes - probabilities
    parts = np.bincount(bins, shares * residuals)
    # A bin whose rare outcome was not drawn looks exact, so its variance is at least that of a calibrated bin.
    seen, calibrated = (
        np.bincount(bins, shares**2 * each) for each in (residuals**2, probabilities * (1 - probabilities))
    )
    return _absolute_sum(group, parts, np.maximum(seen, calibrated), np.sign(parts)[bins] * residuals)


def ece(group: ScoredGroup) -> AbsoluteSum:
    return _binned(group, group.toxic, group.probabilities)


def ece_top_label(group: ScoredGroup) -> AbsoluteSum:
    probabilities = group.probabilities
    return _binned(group, (probabilities >= 0.5) == group.toxic, np.maximum(probabilities, 1 - probabilities))


def smooth_ece(group: ScoredGroup) -> AbsoluteSum:
    """Błasiok and Nakkiran 2023: residuals smoothed at the bandwidth that equals the result."""
    probabilities, shares = group.probabilities, _shares(group)
    residuals, position = group.toxic - probabilities, probabilities * (GRID - 1)
    left = np.minimum(position.astype(int), GRID - 2)

    def on_grid(masses: np.ndarray) -> np.ndarray:
        to_right = masses * (position - left)
        return np.bincount(left, masses - to_right, GRID) + np.bincount(left + 1, to_right, GRID)

    cosines = _cosines(on_grid(shares * residuals))
    narrow, wide = 0.0, 1.0
    for _ in range(20):
        middle = (narrow + wide) / 2
        if np.abs(_smoothed(cosines, middle)).sum() > middle:
            narrow = middle
        else:
            wide = middle
    parts = _smoothed(cosines, wide)
    noise = np.maximum(*(on_grid(shares**2 * each) for each in (residuals**2, probabilities * (1 - probabilities))))
    signs = _smoothed(_cosines(np.sign(parts) * CELL_WIDTHS), wide) / CELL_WIDTHS
    return _absolute_sum(
        group, parts, _smoothed_variances(noise, wide), np.interp(position, np.arange(GRID), signs) * residuals
    )


def _smoothed_variances(variances: np.ndarray, bandwidth: float) -> np.ndarray:
    """A Gaussian's square is a narrower Gaussian. Near 0 and 1 the kernel meets its reflection, which doubles that."""
    from_edge = np.minimum(np.arange(GRID), np.arange(GRID)[::-1]) / (GRID - 1)
    height = min(1, 1 / (2 * np.sqrt(np.pi) * bandwidth * (GRID - 1))) * (1 + np.exp(-((from_edge / bandwidth) ** 2)))
    return _smoothed(_cosines(variances), bandwidth / np.sqrt(2)) * height * CELL_WIDTHS


def _cosines(masses: np.ndarray) -> np.ndarray:
    return dct(masses / CELL_WIDTHS, type=1)


def _smoothed(cosines: np.ndarray, bandwidth: float) -> np.ndarray:
    """A Gaussian reflected at 0 and 1 only damps each cosine of the grid."""
    damping = np.exp(-((np.pi * bandwidth * np.arange(GRID)) ** 2) / 2)
    return idct(damping * cosines, type=1) * CELL_WIDTHS


def brier(group: ScoredGroup) -> Statistic:
    return _mean(group, (group.toxic - group.probabilities) ** 2, worst=1, ceiling=1)


def nll(group: ScoredGroup) -> Statistic:
    """The unseen row costs the most that one was seen to, or what a typical row would if its label were the other."""
    losses, if_other = (log_losses(group.probabilities, labels) for labels in (group.toxic, ~group.toxic))
    return _mean(group, losses, worst=max(losses.max(), _shares(group) @ if_other), ceiling=LARGEST_LOSS)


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
