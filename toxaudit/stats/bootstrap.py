"""One Bayesian bootstrap (Rubin 1981), shared by every estimate that has no closed form.

A resample multiplies each row's weight by an exponential draw. Nothing is sorted again and no group
is ever empty. The draws depend on the seed and the sample alone, so models are paired by construction.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from joblib import Parallel, cpu_count, delayed
from scipy.sparse import csc_array, csr_array, vstack

from toxaudit.stats.intervals import TAIL
from toxaudit.stats.sample import Sample
from toxaudit.stats.sorted_rows import SortedRows

SEED = 0
DRAWS_A_BLOCK = 3_200_000  # rows times resamples held at once, for each thread
MOST_THREADS = 8


def bin_sums(sample: Sample, rows: SortedRows, bins: np.ndarray, values: np.ndarray | float, size: int) -> csr_array:
    """A (size, sample rows) matrix that turns the sample's weights into each bin's sum of weight times value."""
    shape = rows.positions.shape
    where = (np.broadcast_to(bins, shape).astype(np.int32), rows.positions.astype(np.int32))
    return csr_array((np.broadcast_to(values, shape).astype(float), where), shape=(size, len(sample)))


class Statistic:
    """The sum of the absolute values of some parts, which come from weighted sums over rows.

    `parts` maps the sums (bins, resamples) and the total weight (resamples,) to (parts, resamples).
    It is an estimate with no interval; `resample` makes a `Resampled` of it, which has one.
    """

    def __init__(
        self,
        sample: Sample,
        rows: SortedRows,
        sums: csr_array,
        parts: Callable[[np.ndarray, np.ndarray], np.ndarray],
        *,
        ceiling: float = 1.0,
        rests_on: np.ndarray | None = None,
    ) -> None:
        self.sample, self.rows, self.sums, self.parts, self.ceiling = sample, rows, sums, parts, ceiling
        self.observed = parts(sums @ sample.weights[:, None], rows.weights.sum(keepdims=True))
        self.value = float(np.abs(self.observed).sum())
        weights = rows.weights if rests_on is None else rows.weights[rests_on]
        self.unseen_share = rows.unseen_weight / (weights.sum() + rows.unseen_weight)
        self.step = self.unseen_share / 2
        self.effective_n = float(weights.sum() ** 2 / (weights**2).sum())

    def bounds(self, tail: float = TAIL) -> tuple[float, float]:
        return np.nan, np.nan

    def influence(self) -> np.ndarray:
        return np.full(1, np.nan)

    def redrawn(self, sums: np.ndarray, total: np.ndarray) -> np.ndarray:
        """(2, resamples): each resample's value, and the distance of its parts from the observed."""
        parts = self.parts(sums, total)
        return np.stack([np.abs(parts).sum(axis=0), np.abs(parts - self.observed).sum(axis=0)])


@dataclass(frozen=True)
class Resampled:
    statistic: Statistic
    values: np.ndarray
    distances: np.ndarray

    @property
    def value(self) -> float:
        return self.statistic.value

    @property
    def step(self) -> float:
        return self.statistic.step

    @property
    def effective_n(self) -> float:
        return self.statistic.effective_n

    def bounds(self, tail: float = TAIL) -> tuple[float, float]:
        statistic, values = self.statistic, self.values
        # No resample of the rows seen can show a row that was missed, so each bound mixes one in.
        unseen = statistic.unseen_share * np.random.default_rng(SEED).standard_exponential(values.size)
        share = unseen / (1 - statistic.unseen_share + unseen)
        # Noise inflates a sum of absolute values such as ECE, so its percentiles would never reach a true 0.
        lowered = values if len(statistic.observed) == 1 else self.value - self.distances
        low = np.quantile(lowered * (1 - share), tail)
        high = np.quantile(values + share * (statistic.ceiling - values), 1 - tail)
        return float(np.clip(low, 0, self.value)), float(max(high, self.value))

    def influence(self) -> np.ndarray:
        return (self.values - self.value) / np.sqrt(self.values.size)


def resample(statistics: Sequence[Statistic], resamples: int) -> dict[Statistic, Resampled]:
    """The statistics must share one sample."""
    if not statistics or not resamples:
        return {}
    sample = statistics[0].sample
    by_rows = defaultdict(list)
    for statistic in statistics:
        by_rows[statistic.rows].append(statistic)
    batches = [(batch, _stacked(batch)) for batch in by_rows.values()]
    block_size = int(np.clip(DRAWS_A_BLOCK // len(sample), 8, 128))

    def block(start: int) -> dict[Statistic, np.ndarray]:
        weights = _drawn_weights(sample, min(block_size, resamples - start), np.random.default_rng([SEED, start]))
        drawn: dict[Statistic, np.ndarray] = {}
        for batch, matrix in batches:
            *sums, total = np.split(matrix @ weights, np.cumsum([each.sums.shape[0] for each in batch]))
            drawn |= {each: each.redrawn(own, total[0]) for each, own in zip(batch, sums, strict=True)}
        return drawn

    threads = Parallel(n_jobs=min(cpu_count(), MOST_THREADS), prefer="threads")
    blocks = threads(delayed(block)(start) for start in range(0, resamples, block_size))
    return {each: Resampled(each, *np.hstack([drawn[each] for drawn in blocks])) for each in statistics}


def _drawn_weights(sample: Sample, resamples: int, rng: np.random.Generator) -> np.ndarray:
    drawn = rng.standard_exponential((len(sample), resamples))
    if sample.strata is not None:
        sizes = np.bincount(sample.strata)[sample.strata, None]
        totals = np.asarray(csr_array((np.ones(len(sample)), (sample.strata, np.arange(len(sample))))) @ drawn)
        drawn = np.where(sizes > 1, drawn * sizes / totals[sample.strata], drawn)
    drawn *= sample.weights[:, None]
    return drawn


def _stacked(batch: Sequence[Statistic]) -> csc_array:
    """One group's matrices over a row for its total weight. Stored by column, the draws are read just once."""
    total = bin_sums(batch[0].sample, batch[0].rows, np.array(0), 1, 1)
    return vstack([*(each.sums for each in batch), total]).tocsc()
