"""Reliability curves: how often comments with a score are really toxic, in bins or smoothed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from toxaudit.metrics.calibration_error import BIN_EDGES, BINS, bin_of
from toxaudit.metrics.scored import ScoredGroup
from toxaudit.stats.design import Design, Effect
from toxaudit.stats.intervals import Interval, Moments, Unseen
from toxaudit.stats.means import Mean

FINE_BINS = 200  # in which comments are summed before smoothing
CENTRES = np.linspace(0, 1, 41)
FEWEST_NEAR = 5  # effective comments; with fewer, the smooth curve is not drawn there
N, N_TOXIC, TOXIC_WEIGHTS, HARMLESS_WEIGHTS = 0, 1, slice(2, 4), slice(4, 6)


@dataclass(frozen=True)
class Tally:
    """Raw scores, each with its comments and toxic comments, then each class's weight and squared weight."""

    raw: np.ndarray  # (scores,)
    sums: np.ndarray  # (6, scores)
    design: Design
    effect: Effect  # of clusters on the whole group, which is taken for each bin too

    @classmethod
    def of(cls, group: ScoredGroup) -> "Tally":
        toxic, weights = group.toxic, group.rows.weights
        by_class = [side * weights**power for side in (toxic, ~toxic) for power in (1, 2)]
        sums = np.array([np.ones(group.n), toxic, *by_class])
        return cls(group.model.ranking.levels[group.ranks], sums, group.design, _effect(group))

    @property
    def weights(self) -> np.ndarray:
        return self.sums[TOXIC_WEIGHTS][0] + self.sums[HARMLESS_WEIGHTS][0]

    def merged(self, most: int) -> "Tally":
        """With equal scores together. If over `most` are left, neighbours too, at their mean."""
        levels, place = np.unique(self.raw, return_inverse=True)
        if len(levels) > most:
            # By rank among comments, so that no merged score stands for many of them.
            before = np.cumsum(np.bincount(place)) - np.bincount(place)
            place = np.unique(before * most // len(place), return_inverse=True)[1][place]
            levels = np.bincount(place, self.raw) / np.bincount(place)
        return Tally(levels, np.array([np.bincount(place, each) for each in self.sums]), self.design, self.effect)

    def in_bins(self, bins: np.ndarray, size: int, probabilities: np.ndarray) -> tuple[np.ndarray, ...]:
        """Each bin's sums, its weight, and the toxic weight that its probabilities predict."""
        *sums, weight, expected = (
            np.bincount(bins, each, size) for each in (*self.sums, self.weights, self.weights * probabilities)
        )
        return np.array(sums), weight, expected

    def share_toxic(self, count: np.ndarray, toxic: np.ndarray, harmless: np.ndarray) -> Interval:
        """The last two have sums of weights, then of squared weights."""
        unseen = self.design.unseen_weight(np.array([count, *(toxic + harmless)]))
        return Moments.of_share(toxic, harmless).interval(Unseen(unseen, unseen), effect=self.effect)


def _effect(group: ScoredGroup) -> Effect:
    if group.design.clusters is None:
        return Effect()
    predicted = group.probabilities if group.model.scores.are_probabilities else 0
    residuals = Mean.of_rows(group.design, group.rows.positions, (1 + group.toxic - predicted) / 2)
    return Effect(clusters=residuals.effect.clusters)


def reliability_curve(tally: Tally, probabilities: np.ndarray) -> pd.DataFrame:
    """For each bin that has rows: the mean probability, and the share that is toxic with its interval."""
    sums, weight, expected = tally.in_bins(bin_of(probabilities), BINS, probabilities)
    n, n_toxic = sums[N].astype(int), sums[N_TOXIC].astype(int)
    observed, low, high = tally.share_toxic(n, sums[TOXIC_WEIGHTS], sums[HARMLESS_WEIGHTS])
    curve = {"bin_from": BIN_EDGES[:-1], "bin_to": BIN_EDGES[1:], "n": n, "n_toxic": n_toxic}
    curve |= {"predicted": expected / np.where(n, weight, 1), "observed": observed, "low": low, "high": high}
    return pd.DataFrame(curve)[n > 0]


def binned_ece(tally: Tally, probabilities: np.ndarray) -> float:
    """The value of the metric `ece`, without what its interval needs."""
    sums, weight, expected = tally.in_bins(bin_of(probabilities), BINS, probabilities)
    return float(np.abs(sums[TOXIC_WEIGHTS][0] - expected).sum() / weight.sum())


def smooth_curve(tally: Tally, probabilities: np.ndarray) -> pd.DataFrame:
    """Nadaraya-Watson regression with a Gaussian kernel, and a pointwise 95% band.

    The probabilities are smoothed by the same kernel as the labels. So a calibrated model lies on the diagonal at any
    bandwidth, and the band needs no allowance for smoothing bias.
    """
    sums, weight, expected = tally.in_bins(_fine_bin_of(probabilities), FINE_BINS, probabilities)
    bandwidth = np.clip(0.25 * sums[N].sum() ** -0.2, 0.025, 0.15)  # the usual rate, n^(-1/5)
    distance = (CENTRES[:, None] - (np.arange(FINE_BINS) + 0.5) / FINE_BINS) / bandwidth
    kernel = np.where(np.abs(distance) < 3, np.exp(-(distance**2) / 2), 0)  # (centres, fine bins)
    hits, misses = (np.array([kernel @ w, kernel**2 @ w2]) for w, w2 in (sums[TOXIC_WEIGHTS], sums[HARMLESS_WEIGHTS]))
    near = kernel @ sums[N] >= FEWEST_NEAR
    observed, low, high = tally.share_toxic(kernel[near] @ sums[N], hits[:, near], misses[:, near])
    predicted = kernel[near] @ expected / (kernel[near] @ weight)
    return pd.DataFrame({"predicted": predicted, "observed": observed, "low": low, "high": high})


def density(tally: Tally, probabilities: np.ndarray, bins: int) -> np.ndarray:
    """The share of comments in each of these equal bins."""
    return np.histogram(probabilities, bins, (0, 1), weights=tally.weights)[0] / tally.weights.sum()


def _fine_bin_of(probabilities: np.ndarray) -> np.ndarray:
    return np.minimum((probabilities * FINE_BINS).astype(int), FINE_BINS - 1)
