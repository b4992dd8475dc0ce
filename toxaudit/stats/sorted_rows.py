"""Sort once, then answer every question by cutting the sorted rows into cells.

A row's key is the rank of its raw score, with all toxic rows placed after all harmless ones. Tied
scores share a key, so no cut can split them. A cut costs a binary search, not a pass over the rows.
"""

from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from toxaudit.stats.sample import ALL, Sample

COUNT, WEIGHT, SQUARED_WEIGHT = range(3)
# A group that should hold this many heavier rows, and holds none, was sampled more densely on purpose.
ABSENCE_IS_NO_CHANCE = 10


class Pile:
    """Some rows of a sample, in key order. `heaviest` is the most that a row it missed could weigh."""

    def __init__(self, sample: Sample, rows: np.ndarray, keys: np.ndarray) -> None:
        weights = sample.weights[rows]
        self.rows, self.keys, self.weights = rows, keys, weights
        self.heaviest = float(weights.max(initial=0))
        if len(rows) * np.count_nonzero(sample.weights > self.heaviest) < ABSENCE_IS_NO_CHANCE * len(sample):
            self.heaviest = float(sample.weights.max())
        self._running = np.zeros((3, len(rows) + 1))
        self._running[COUNT] = np.arange(len(rows) + 1)
        weights.cumsum(out=self._running[WEIGHT, 1:])
        (weights**2).cumsum(out=self._running[SQUARED_WEIGHT, 1:])

    def below(self, cuts: np.ndarray) -> np.ndarray:
        """The count, weight and squared weight of the rows with a key under each cut."""
        return self._running.take(np.searchsorted(self.keys, cuts), axis=1)

    def cells(self, edges: np.ndarray) -> np.ndarray:
        """The same three totals between each edge and the next."""
        return np.diff(self.below(edges), axis=-1)

    def keys_between(self, first: int, beyond: int, most: float) -> np.ndarray:
        """Every row's key in that range or, if there are too many, those at even steps of their weight."""
        start, end = np.searchsorted(self.keys, [first, beyond])
        if end - start <= most:
            return self.keys[start:end]
        running = self._running[WEIGHT, start + 1 : end + 1]
        steps = np.linspace(self._running[WEIGHT, start], running[-1], int(most) + 2)
        return self.keys[start + np.searchsorted(running, steps)]

    def add_pulls(self, influence: np.ndarray, edges: np.ndarray, pulls: np.ndarray) -> None:
        """Add each row's weight, times the pull of its cell, to its place in the sample."""
        cuts = np.searchsorted(self.keys, edges)
        inside = slice(cuts[0], cuts[-1])
        influence[self.rows[inside]] += self.weights[inside] * np.repeat(pulls, np.diff(cuts))


class Background:
    """Everyone outside a group. It is the difference of two piles, and so costs nothing to make."""

    def __init__(self, everyone: Pile, group: Pile) -> None:
        self._everyone, self._group = everyone, group
        self.heaviest = everyone.heaviest

    def add_pulls(self, influence: np.ndarray, edges: np.ndarray, pulls: np.ndarray) -> None:
        self._everyone.add_pulls(influence, edges, pulls)
        self._group.add_pulls(influence, edges, -pulls)

    def cells(self, edges: np.ndarray) -> np.ndarray:
        totals = self._everyone.cells(edges) - self._group.cells(edges)
        return np.where(totals[COUNT] > 0, totals.clip(min=0), 0)  # no rounding dust in empty cells


Rows = Pile | Background


@dataclass(frozen=True)
class Group:
    name: str
    pile: Pile
    background: Background


class Ranking:
    """One model's scored rows, sorted by raw score. No calibration or threshold changes it."""

    def __init__(self, sample: Sample, raw: np.ndarray) -> None:
        self.sample = sample
        scored = np.flatnonzero(~np.isnan(raw))
        self.levels, ranks = np.unique(raw[scored], return_inverse=True)
        self.toxic_from = len(self.levels)
        keys = ranks + self.toxic_from * sample.toxic[scored]
        # A plain sort of key and row in one number is several times faster than a stable argsort.
        keys, rows = np.divmod(np.sort(keys * len(raw) + scored), max(1, len(raw)))
        self.everyone = Pile(sample, rows, keys)
        self.overall: dict[str, Any] = {}  # figures that take a pass over all rows, and that no group changes

    def regrouped(self, sample: Sample) -> "Ranking":
        """For the same rows with other groups, which need no new sort."""
        other = copy(self)
        other.sample = sample
        vars(other).pop("groups", None)
        return other

    @cached_property
    def groups(self) -> dict[str, Group]:
        """`(all)` first, then the sample's groups."""
        everyone = self.everyone
        groups = {ALL: Group(ALL, everyone, Background(everyone, everyone))}
        for name, members in self.sample.groups.items():
            inside = np.flatnonzero(members.take(everyone.rows))
            pile = Pile(self.sample, everyone.rows[inside], everyone.keys[inside])
            groups[name] = Group(name, pile, Background(everyone, pile))
        return groups
