"""Sort once, then answer every question by cutting the sorted rows into cells.

A row's key is the rank of its raw score, with all toxic rows placed after all harmless ones. Tied
scores share a key, so no cut can split them. A cut costs a binary search, not a pass over the rows.
"""

from copy import copy
from functools import cached_property
from typing import Any

import numpy as np

from toxaudit.stats.sample import ALL, Sample

COUNT, WEIGHT, SQUARED_WEIGHT = range(3)  # the first axis of every array of totals
# A group that should hold this many heavier rows, and holds none, was sampled more densely on purpose.
ABSENCE_IS_NO_CHANCE = 10


class SortedRows:
    """Some rows of a sample, in key order, with running totals."""

    def __init__(self, sample: Sample, positions: np.ndarray, keys: np.ndarray) -> None:
        self.positions, self.keys, self.weights = positions, keys, sample.weights[positions]
        self.unseen_weight = _unseen_weight(sample, self.weights)
        self._running = np.zeros((3, len(positions) + 1))
        self._running[COUNT] = np.arange(len(positions) + 1)
        self.weights.cumsum(out=self._running[WEIGHT, 1:])
        (self.weights**2).cumsum(out=self._running[SQUARED_WEIGHT, 1:])

    def below(self, cuts: np.ndarray) -> np.ndarray:
        """The totals of the rows with a key under each cut: (...) to (3, ...)."""
        return self._running.take(np.searchsorted(self.keys, cuts), axis=1)

    def cells(self, edges: np.ndarray) -> np.ndarray:
        """The totals between each edge and the next: (..., k + 1) to (3, ..., k)."""
        return np.diff(self.below(edges), axis=-1)

    def keys_between(self, first: int, beyond: int, most: float) -> np.ndarray:
        """Every row's key in that range or, if there are too many, those at even steps of their weight."""
        start, end = np.searchsorted(self.keys, [first, beyond])
        if end - start <= most:
            return self.keys[start:end]
        running = self._running[WEIGHT, start + 1 : end + 1]
        steps = np.linspace(self._running[WEIGHT, start], running[-1], int(most) + 2)
        return self.keys[start + np.searchsorted(running, steps)]

    def add_influence(self, influence: np.ndarray, edges: np.ndarray, by_cell: np.ndarray) -> None:
        """Add each row's weight, times its cell's entry of `by_cell`, to its position in the sample."""
        cuts = np.searchsorted(self.keys, edges)
        inside = slice(cuts[0], cuts[-1])
        influence[self.positions[inside]] += self.weights[inside] * np.repeat(by_cell, np.diff(cuts))


def _unseen_weight(sample: Sample, weights: np.ndarray) -> float:
    """The most that a row missed by the sample could weigh, in a group whose own rows have these weights."""
    heaviest = float(weights.max(initial=0))
    if len(weights) * np.count_nonzero(sample.weights > heaviest) >= ABSENCE_IS_NO_CHANCE * len(sample):
        return heaviest
    return float(sample.weights.max())


class Background:
    """Everyone outside a group. It is everyone's totals less the group's, and so costs nothing to make."""

    def __init__(self, everyone: SortedRows, group: SortedRows) -> None:
        self._everyone, self._group = everyone, group
        self.unseen_weight = everyone.unseen_weight

    def add_influence(self, influence: np.ndarray, edges: np.ndarray, by_cell: np.ndarray) -> None:
        self._everyone.add_influence(influence, edges, by_cell)
        self._group.add_influence(influence, edges, -by_cell)

    def cells(self, edges: np.ndarray) -> np.ndarray:
        totals = self._everyone.cells(edges) - self._group.cells(edges)
        return np.where(totals[COUNT] > 0, totals.clip(min=0), 0)  # no rounding dust in empty cells


class InsideAndOutside:
    """One range of keys as two cells: the group's rows, then everyone else's."""

    def __init__(self, group: SortedRows, background: Background) -> None:
        self._group, self._background = group, background
        self.unseen_weight = group.unseen_weight

    def add_influence(self, influence: np.ndarray, edges: np.ndarray, by_cell: np.ndarray) -> None:
        self._group.add_influence(influence, edges, by_cell[:1])
        self._background.add_influence(influence, edges, by_cell[1:])

    def cells(self, edges: np.ndarray) -> np.ndarray:
        return np.concatenate([self._group.cells(edges), self._background.cells(edges)], axis=-1)


Rows = SortedRows | Background | InsideAndOutside


class Ranking:
    """One model's scored rows, sorted by raw score. No calibration or threshold changes it."""

    def __init__(self, sample: Sample, raw: np.ndarray) -> None:
        self.sample = sample
        scored = np.flatnonzero(~np.isnan(raw))
        self.levels, ranks = np.unique(raw[scored], return_inverse=True)
        self.toxic_from = len(self.levels)  # the first key of a toxic row
        keys = ranks + self.toxic_from * sample.toxic[scored]
        # A plain sort of key and position in one number is several times faster than a stable argsort.
        keys, positions = np.divmod(np.sort(keys * len(raw) + scored), max(1, len(raw)))
        self.everyone = SortedRows(sample, positions, keys)
        self.overall: dict[str, Any] = {}  # estimates that take a pass over all rows, and that no group changes

    def regrouped(self, sample: Sample) -> "Ranking":
        """For the same rows with other groups, which need no new sort."""
        other = copy(self)
        other.sample = sample
        vars(other).pop("groups", None)
        return other

    @cached_property
    def groups(self) -> dict[str, SortedRows]:
        """`(all)` first, then the sample's groups."""
        everyone = self.everyone
        groups = {ALL: everyone}
        for name, members in self.sample.groups.items():
            inside = np.flatnonzero(members.take(everyone.positions))
            groups[name] = SortedRows(self.sample, everyone.positions[inside], everyone.keys[inside])
        return groups
