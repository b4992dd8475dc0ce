"""Whether probabilities mean what they say: ECE and its kin, and the reliability curve."""

import numpy as np
import pandas as pd
from scipy.fft import dct, idct
from scipy.special import gammaln, xlog1py, xlogy

from toxaudit.metrics.calibration import log_losses
from toxaudit.metrics.scored import Slice
from toxaudit.stats.bootstrap import Resampled, summing
from toxaudit.stats.intervals import share_interval

BINS = 15
BIN_EDGES = np.arange(BINS + 1) / BINS
GRID = 513  # points on which smooth ECE is computed


def bin_of(probabilities: np.ndarray) -> np.ndarray:
    """A bin holds its lower edge, and the last one holds 1 too."""
    return np.searchsorted(BIN_EDGES[1:-1], probabilities, side="right")


def _shares(sums: np.ndarray, total: np.ndarray) -> np.ndarray:
    return sums / total


def ece(piece: Slice) -> Resampled:
    probabilities = piece.probabilities
    sums = summing(piece, bin_of(probabilities), piece.toxic - probabilities, BINS)
    return Resampled(piece, sums, _shares, note=f"noise alone would give about {ece_noise(piece):.3f}")


def ece_top_label(piece: Slice) -> Resampled:
    probabilities = piece.probabilities
    confidence, right = np.maximum(probabilities, 1 - probabilities), (probabilities >= 0.5) == piece.toxic
    return Resampled(piece, summing(piece, bin_of(confidence), right - confidence, BINS), _shares)


def smooth_ece(piece: Slice) -> Resampled:
    """Błasiok and Nakkiran 2023: residuals smoothed at the bandwidth that equals the result."""
    probabilities = piece.probabilities
    residuals, position = piece.toxic - probabilities, probabilities * (GRID - 1)
    left = np.minimum(position.astype(int), GRID - 2)
    sums = summing(piece, left, residuals * (left + 1 - position), GRID)
    sums = sums + summing(piece, left + 1, residuals * (position - left), GRID)
    observed = sums @ piece.scored.sample.weights[:, None] / piece.group.pile.weights.sum()
    narrow, wide = 0.0, 1.0
    for _ in range(20):
        middle = (narrow + wide) / 2
        narrow, wide = (middle, wide) if np.abs(_smoothed(observed, middle)).sum() > middle else (narrow, middle)
    return Resampled(piece, sums, lambda masses, total: _smoothed(masses / total, wide))


def _smoothed(masses: np.ndarray, bandwidth: float) -> np.ndarray:
    """A Gaussian reflected at 0 and 1 only damps each cosine of the grid."""
    cell_widths = np.r_[0.5, np.ones(GRID - 2), 0.5][:, None]
    damping = np.exp(-((np.pi * bandwidth * np.arange(GRID)) ** 2) / 2)[:, None]
    return idct(damping * dct(masses / cell_widths, type=1, axis=0), type=1, axis=0) * cell_widths


def brier(piece: Slice) -> Resampled:
    return Resampled(piece, summing(piece, np.array(0), (piece.toxic - piece.probabilities) ** 2, 1), _shares)


def nll(piece: Slice) -> Resampled:
    losses = log_losses(piece.probabilities, piece.toxic)
    # The most that a missed row could cost is the model's surest score, had it been wrong.
    surest = piece.scored.level_values[[0, -1]]
    ceiling = max(log_losses(surest, np.array([True, False])).max(), losses.max())
    return Resampled(piece, summing(piece, np.array(0), losses, 1), _shares, ceiling=ceiling)


def ece_noise(piece: Slice) -> float:
    """The ECE expected of a perfectly calibrated model with these scores, by de Moivre's mean deviation."""
    probabilities, weights = piece.probabilities, piece.group.pile.weights
    bins = bin_of(probabilities)
    total, squared, expected = (np.bincount(bins, each) for each in (weights, weights**2, weights * probabilities))
    total, squared, expected = total[total > 0], squared[total > 0], expected[total > 0]
    n, p = np.round(total**2 / squared), (expected / total).clip(0, 1)
    k = np.minimum(np.floor(n * p) + 1, n)
    log_chance = gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1) + xlogy(k, p) + xlog1py(n - k, -p)
    return float((total * 2 * k * (1 - p) * np.exp(log_chance) / n).sum() / total.sum())


def reliability_curve(piece: Slice) -> pd.DataFrame:
    """For each bin that has rows: the mean probability, and the share that is toxic with its interval."""
    probabilities, toxic, pile = piece.probabilities, piece.toxic, piece.group.pile
    bins = bin_of(probabilities)

    def totals(*values: np.ndarray) -> np.ndarray:
        return np.array([np.bincount(bins, each, BINS) for each in values])

    n, n_toxic, weight, expected = totals(np.ones(piece.n), toxic, pile.weights, pile.weights * probabilities)
    hits, misses = (totals(pile.weights * side, pile.weights**2 * side) for side in (toxic, ~toxic))
    observed, low, high = share_interval(hits, misses, pile.heaviest)
    curve = {"bin_from": BIN_EDGES[:-1], "bin_to": BIN_EDGES[1:], "n": n.astype(int), "n_toxic": n_toxic.astype(int)}
    curve |= {"predicted": expected / np.where(n, weight, 1), "observed": observed, "low": low, "high": high}
    return pd.DataFrame(curve)[n > 0]
