"""One Bayesian bootstrap, shared by every figure that has no closed form.

A resample multiplies each row's weight by an exponential draw. Nothing is sorted again and no group
is ever empty. The draws depend on the seed and the sample alone, so models are paired by construction.
"""

from collections.abc import Callable, Sequence

import numpy as np
from joblib import Parallel, cpu_count, delayed
from scipy.sparse import csc_array, csr_array, vstack

from toxaudit.metrics.scored import Slice
from toxaudit.stats.intervals import TAIL
from toxaudit.stats.sample import Sample

SEED = 0
CELLS_A_BLOCK = 3_200_000  # rows times resamples held at once, for each thread
MOST_THREADS = 8


def summing(piece: Slice, bins: np.ndarray, values: np.ndarray | float, size: int) -> csr_array:
    """A matrix that turns the sample's weights into each bin's sum of weight times value."""
    rows = piece.group.pile.rows
    entries = np.broadcast_to(values, rows.shape).astype(float)
    where = (np.broadcast_to(bins, rows.shape).astype(np.int32), rows.astype(np.int32))
    return csr_array((entries, where), shape=(size, len(piece.scored.sample)))


class Resampled:
    """A figure that is the sum of the sizes of some parts, which come from weighted sums over rows.

    `parts` is given the sums and the total weight, with one column for each resample.
    """

    def __init__(
        self,
        piece: Slice,
        sums: csr_array,
        parts: Callable[[np.ndarray, np.ndarray], np.ndarray],
        *,
        ceiling: float = 1.0,
        rests_on: np.ndarray | None = None,
        note: str = "",
    ) -> None:
        self.piece, self.sums, self.parts, self.ceiling, self.note = piece, sums, parts, ceiling, note
        pile = piece.group.pile
        self._observed = parts(sums @ piece.scored.sample.weights[:, None], pile.weights.sum(keepdims=True))
        self.value = float(np.abs(self._observed).sum())
        weights = pile.weights if rests_on is None else pile.weights[rests_on]
        self._unseen_share = pile.heaviest / (weights.sum() + pile.heaviest)
        self.step = self._unseen_share / 2
        self.support = float(weights.sum() ** 2 / (weights**2).sum())
        self.draws = np.zeros((2, 0))  # each resample's value, and the distance of its parts from the observed

    def resampled(self, sums: np.ndarray, total: np.ndarray) -> np.ndarray:
        parts = self.parts(sums, total)
        return np.stack([np.abs(parts).sum(axis=0), np.abs(parts - self._observed).sum(axis=0)])

    def bounds(self, tail: float = TAIL) -> tuple[float, float]:
        values, drifts = self.draws
        if not values.size:
            return np.nan, np.nan
        # No resample of the rows seen can show a row that was missed, so each bound mixes one in.
        unseen = self._unseen_share * np.random.default_rng(SEED).standard_exponential(values.size)
        share = unseen / (1 - self._unseen_share + unseen)
        # Noise inflates a sum of sizes such as ECE, so its percentiles would never reach a true 0.
        lowered = values if len(self._observed) == 1 else self.value - drifts
        low = np.quantile(lowered * (1 - share), tail)
        high = np.quantile(values + share * (self.ceiling - values), 1 - tail)
        return float(np.clip(low, 0, self.value)), float(max(high, self.value))

    def noise(self) -> np.ndarray:
        values = self.draws[0]
        return (values - self.value) / np.sqrt(values.size) if values.size else np.full(1, np.nan)


def resample(estimates: Sequence[Resampled], resamples: int) -> None:
    """Fill in the draws of these estimates, which must share one sample."""
    if not estimates or not resamples:
        return
    sample = estimates[0].piece.scored.sample
    by_slice: dict[int, list[Resampled]] = {}
    for estimate in estimates:
        by_slice.setdefault(id(estimate.piece), []).append(estimate)
    batches = [(batch, _stacked(batch)) for batch in by_slice.values()]
    block = int(np.clip(CELLS_A_BLOCK // len(sample), 8, 128))

    def run(start: int) -> list[np.ndarray]:
        drawn = _drawn_weights(sample, min(block, resamples - start), np.random.default_rng([SEED, start]))
        results = []
        for batch, matrix in batches:
            *sums, total = np.split(matrix @ drawn, np.cumsum([each.sums.shape[0] for each in batch]))
            results += [each.resampled(own, total[0]) for each, own in zip(batch, sums, strict=True)]
        return results

    threads = Parallel(n_jobs=min(cpu_count(), MOST_THREADS), prefer="threads")
    blocks = threads(delayed(run)(start) for start in range(0, resamples, block))
    for estimate, *draws in zip((each for batch, _ in batches for each in batch), *blocks, strict=True):
        estimate.draws = np.hstack(draws)


def _drawn_weights(sample: Sample, resamples: int, rng: np.random.Generator) -> np.ndarray:
    drawn = rng.standard_exponential((len(sample), resamples))
    if sample.strata is not None:
        sizes = np.bincount(sample.strata)[sample.strata, None]
        totals = np.asarray(csr_array((np.ones(len(sample)), (sample.strata, np.arange(len(sample))))) @ drawn)
        drawn = np.where(sizes > 1, drawn * sizes / totals[sample.strata], drawn)
    drawn *= sample.weights[:, None]
    return drawn


def _stacked(batch: Sequence[Resampled]) -> csc_array:
    """One slice's matrices over a row for its total weight. Stored by column, the draws are read just once."""
    total = summing(batch[0].piece, np.array(0), 1, 1)
    return vstack([*(each.sums for each in batch), total]).tocsc()
