"""Figures that depend on the order of the raw scores alone (Borkan et al. 2019)."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import ndtr, ndtri

from toxaudit.metrics.scored import Slice, Undefined
from toxaudit.stats.bootstrap import Resampled, summing
from toxaudit.stats.estimates import Estimate, Gap, Mapped, Mean, Side
from toxaudit.stats.intervals import TAIL
from toxaudit.stats.sample import ALL
from toxaudit.stats.sorted_rows import WEIGHT, Rows

# S is the group and B its background; + is toxic and - harmless.
Part = Literal["S+", "S-", "B+", "B-"]

POWER = -5
BACKGROUND_ERROR = 1e-4  # at most, in the AUC of a background with over 5,000 toxic comments


def _check_ranked(piece: Slice) -> None:
    if piece.scored.scores.kind == "label":
        raise Undefined("hard labels do not rank comments")


def outranks(piece: Slice, upper: Part, lower: Part, most_cuts: float = np.inf) -> Mean:
    """The chance that a row of `upper` scores above a row of `lower`, with a tie counting half.

    It is exact unless `most_cuts` binds. Scores between two cuts then count as tied.
    """
    _check_ranked(piece)
    size = piece.scored.ranking.toxic_from
    rows: dict[Part, Rows] = {
        part: piece.group.pile if part[0] == "S" else piece.group.background for part in (upper, lower)
    }
    first_key = {part: size * (part[1] == "+") for part in rows}
    # Cut around each score of one part, a small one if there is one. Within a cell, all pairs are then alike.
    pivot = min(rows, key=lambda part: (part[0] == "B", part[1] == "-"))
    pile = piece.group.pile if pivot[0] == "S" else piece.scored.ranking.everyone
    ranks = pile.keys_between(first_key[pivot], first_key[pivot] + size, most_cuts) - first_key[pivot]
    ranks = ranks[np.diff(ranks, prepend=-1) > 0]
    edges = np.concatenate([[0], np.column_stack([ranks, ranks + 1]).ravel(), [size]])
    placements = {}
    for part in rows:
        weights = rows[part].cells(edges + first_key[part])[WEIGHT]
        if not weights.any():
            where = " outside the group" if part[0] == "B" else ""
            raise Undefined(f"no {'toxic' if part[1] == '+' else 'harmless'} comments{where}")
        running = np.cumsum(weights)
        placements[part] = (running - weights / 2) / running[-1]
    return Mean(
        piece.scored.sample,
        Side(rows[upper], edges + first_key[upper], placements[lower]),
        Side(rows[lower], edges + first_key[lower], 1 - placements[upper]),
    )


def auc(piece: Slice) -> Mean:
    known = piece.scored.ranking.overall if piece.group.name == ALL else {}
    if "auc" not in known:
        known["auc"] = outranks(piece, "S+", "S-")
    return known["auc"]


def bpsn_auc(piece: Slice) -> Mean:
    return outranks(piece, "B+", "S-")


def bnsp_auc(piece: Slice) -> Mean:
    return outranks(piece, "S+", "B-")


def negative_aeg(piece: Slice) -> Estimate:
    return Mapped(outranks(piece, "S-", "B-"), lambda chance: chance - 0.5)


def positive_aeg(piece: Slice) -> Estimate:
    return Mapped(outranks(piece, "S+", "B+"), lambda chance: chance - 0.5)


def auc_gap(piece: Slice) -> Gap:
    """Each group has its own background, and an exact AUC for each would take a pass over all the rows."""
    toxic = piece.scored.ranking.toxic_from * np.array([1, 2])
    outside, inside = (rows.cells(toxic)[WEIGHT].item() for rows in (piece.group.background, piece.group.pile))
    cuts = (1 + inside / outside) / (2 * BACKGROUND_ERROR) if outside else np.inf
    return Gap(auc(piece), outranks(piece, "B+", "B-", cuts))


def average_precision(piece: Slice) -> Resampled:
    _check_ranked(piece)
    if not piece.n_toxic:
        raise Undefined("no toxic comments")
    if piece.n_toxic == piece.n:
        raise Undefined("no harmless comments")
    toxic, ranks = piece.toxic, piece.ranks
    rungs = np.unique(ranks[toxic])
    # From the top: the first toxic score at which a row is flagged. The last bin is never flagged.
    rung = len(rungs) - np.searchsorted(rungs, ranks, side="right")
    sums = summing(piece, 2 * rung + toxic, 1, 2 * len(rungs) + 2)

    def parts(weights: np.ndarray, _total: np.ndarray) -> np.ndarray:
        gained = weights[1:-2:2]
        caught = gained.cumsum(axis=0)
        precision = caught / (caught + weights[0:-2:2].cumsum(axis=0))
        return (gained * precision).sum(axis=0, keepdims=True) / caught[-1]

    return Resampled(piece, sums, parts, rests_on=toxic)


class BiasScore:
    """Kaggle's score: the mean of the overall AUC and the power means of subgroup AUC, BPSN and BNSP."""

    def __init__(self, piece: Slice) -> None:
        self._rows = len(piece.scored.sample)
        self._families: list[list[Mean]] = [[auc(piece)], [], [], []]
        groups = piece.scored.group_slices
        for family, metric in zip(self._families[1:], (auc, bpsn_auc, bnsp_auc), strict=True):
            for group in groups:
                try:
                    family.append(metric(group))
                except Undefined:
                    continue
        if not all(self._families):
            raise Undefined("needs a group with toxic and harmless comments, inside and outside it")
        lacking = len(groups) - min(map(len, self._families[1:]))
        self.note = f"{lacking} of {len(groups)} groups lack an AUC and count only in part" if lacking else ""
        self._aucs = [each for family in self._families for each in family]
        values = [each.value for each in self._aucs]
        self.value = self._combine(values)
        self._slopes = np.concatenate([_power_mean_slopes(part) for part in self._by_family(values)]) / 4
        self.step = max(slope * each.step for slope, each in zip(self._slopes, self._aucs, strict=True))
        self.support = self._aucs[0].support

    def bounds(self, tail: float = TAIL) -> tuple[float, float]:
        """The score with every AUC at a bound, at a level eased because their errors partly cancel."""
        lows, highs = zip(*(each.bounds(ndtr(ndtri(tail) * self._spread[1])) for each in self._aucs), strict=True)
        return self._combine(lows), self._combine(highs)

    def noise(self) -> np.ndarray:
        return self._spread[0]

    @cached_property
    def _spread(self) -> tuple[np.ndarray, float]:
        """The noise, and its size as a share of what it would be if all the AUCs erred together."""
        noise, together = np.zeros(self._rows), 0.0
        for slope, each in zip(self._slopes, self._aucs, strict=True):
            own = slope * each.noise()
            noise += own
            together += np.sqrt((own**2).sum())
        return noise, float(np.sqrt((noise**2).sum()) / together) if together else 1.0

    def _by_family(self, values: Sequence[float]) -> list[np.ndarray]:
        return np.split(np.maximum(values, 1e-30), np.cumsum([len(family) for family in self._families[:-1]]))

    def _combine(self, values: Sequence[float]) -> float:
        return float(np.mean([_power_mean(part) for part in self._by_family(values)]))


def _power_mean(values: np.ndarray) -> float:
    return np.mean(values**POWER) ** (1 / POWER)


def _power_mean_slopes(values: np.ndarray) -> np.ndarray:
    return (values / _power_mean(values)) ** (POWER - 1) / len(values)
