"""Metrics that depend on the order of the raw scores alone (Borkan et al. 2019)."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from toxaudit.metrics.metric import Metric
from toxaudit.metrics.scored import FN, FP, TN, TP, ScoredGroup
from toxaudit.metrics.segments import Measure, within_segments
from toxaudit.stats.estimates import Gap, Mapped, UndefinedError
from toxaudit.stats.intervals import Unseen
from toxaudit.stats.means import CellMean, Mean
from toxaudit.stats.sample import ALL
from toxaudit.stats.sorted_rows import WEIGHT, Rows
from toxaudit.stats.statistic import Statistic

# A toxic comment that a model misses wholly scores like any harmless one, and so still outranks half of them.
# The unseen row of an AUC therefore counts as half of a row that is ranked wrongly against all.
UNSEEN_ROW = 0.5
BACKGROUND_ERROR = 1e-4  # at most, in the AUC of a background with over 5,000 toxic comments


@dataclass(frozen=True)
class Subset:
    """The toxic or the harmless comments, of a group or of its background."""

    in_group: bool
    toxic: bool

    def rows(self, group: ScoredGroup) -> Rows:
        return group.rows if self.in_group else group.background

    def first_key(self, group: ScoredGroup) -> int:
        return group.model.ranking.toxic_from if self.toxic else 0

    def unseen(self, group: ScoredGroup, cuts: np.ndarray) -> tuple[float, float]:
        """The weight of a missed row with a rank under the first cut, and of one from the second cut up."""
        weights = UNSEEN_ROW * group.model.ranking.unseen_weights(self.rows(group), cuts)
        below, above = (FN, TP) if self.toxic else (TN, FP)
        return weights[0, below], weights[1, above]

    def __str__(self) -> str:
        comments = "toxic comments" if self.toxic else "harmless comments"
        return comments if self.in_group else f"{comments} outside the group"


GROUP_TOXIC, GROUP_HARMLESS = Subset(in_group=True, toxic=True), Subset(in_group=True, toxic=False)
OTHER_TOXIC, OTHER_HARMLESS = Subset(in_group=False, toxic=True), Subset(in_group=False, toxic=False)


def delong_auc(group: ScoredGroup, upper: Subset, lower: Subset, most_cuts: float = np.inf) -> Mean:
    """P(X > Y) + P(X = Y) / 2, for a score X from `upper` and Y from `lower`.

    By DeLong, DeLong and Clarke-Pearson (1988): a row's placement is the share of the other subset that it
    is ranked correctly against. The AUC is either subset's mean placement, and its variance is the sum of
    the two means' variances. It is exact unless `most_cuts` binds; scores between two cuts then count as tied.
    """
    _require_ranks(group)
    edges = _edges(group, upper, lower, most_cuts)
    upper_below, lower_below = _share_below(group, upper, edges), _share_below(group, lower, edges)
    # The unseen rows score under the lower subset's median, or over the upper one's.
    medians = edges[[np.searchsorted(lower_below, 0.5), np.searchsorted(upper_below, 0.5)]]
    upper_unseen, lower_unseen = Unseen(*upper.unseen(group, medians)), Unseen(*lower.unseen(group, medians)[::-1])
    return Mean(
        group.design,
        CellMean(upper.rows(group), edges + upper.first_key(group), lower_below, upper_unseen),
        CellMean(lower.rows(group), edges + lower.first_key(group), 1 - upper_below, lower_unseen),
    )


def _edges(group: ScoredGroup, upper: Subset, lower: Subset, most_cuts: float) -> np.ndarray:
    """Ranks that cut around each score of the subset likely to be smaller. Within a cell, all pairs are then alike."""
    ranking = group.model.ranking
    smaller = max(upper, lower, key=lambda subset: (subset.in_group, subset.toxic))
    rows, first = group.rows if smaller.in_group else ranking.everyone, smaller.first_key(group)
    ranks = _distinct(rows.keys_between(first, first + ranking.toxic_from, most_cuts) - first)
    return np.concatenate([[0], np.column_stack([ranks, ranks + 1]).ravel(), [ranking.toxic_from]])


def _distinct(ranks: np.ndarray) -> np.ndarray:
    """Of sorted ones."""
    return ranks[np.diff(ranks, prepend=-1) > 0]


def _share_below(group: ScoredGroup, subset: Subset, edges: np.ndarray) -> np.ndarray:
    """For each cell, the subset's weight in lower cells and half of that in this one."""
    weights = subset.rows(group).cells(edges + subset.first_key(group))[WEIGHT]
    if not weights.any():
        raise UndefinedError(f"no {subset}")
    running = np.cumsum(weights)
    return (running - weights / 2) / running[-1]


def _require_ranks(group: ScoredGroup) -> None:
    if group.model.scores.kind == "label":
        raise UndefinedError("hard labels do not rank comments")


def auc(group: ScoredGroup) -> Mean:
    if group.name != ALL:
        return delong_auc(group, GROUP_TOXIC, GROUP_HARMLESS)
    known = group.model.ranking.overall
    if "auc" not in known:
        known["auc"] = delong_auc(group, GROUP_TOXIC, GROUP_HARMLESS)
    return known["auc"]


def _against_background(upper: Subset, lower: Subset) -> Measure:
    own = upper if upper.in_group else lower
    return within_segments(partial(delong_auc, upper=upper, lower=lower), toxic=own.toxic)


def _shift(chance_of_higher: Measure) -> Measure:
    return lambda group: Mapped(chance_of_higher(group), lambda chance: chance - 0.5)


def _auc_gap(group: ScoredGroup) -> Gap:
    """Each group has its own background, and an exact AUC for each would take a pass over all the rows."""
    toxic_keys = group.model.ranking.toxic_from * np.array([1, 2])
    inside, outside = group.rows.cells(toxic_keys)[WEIGHT].item(), group.background.cells(toxic_keys)[WEIGHT].item()
    cuts = (1 + inside / outside) / (2 * BACKGROUND_ERROR) if outside else np.inf
    return Gap(group.design, auc(group), delong_auc(group, OTHER_TOXIC, OTHER_HARMLESS, cuts))


bpsn_auc = _against_background(OTHER_TOXIC, GROUP_HARMLESS)
bnsp_auc = _against_background(GROUP_TOXIC, OTHER_HARMLESS)
negative_aeg = _shift(_against_background(GROUP_HARMLESS, OTHER_HARMLESS))
positive_aeg = _shift(_against_background(GROUP_TOXIC, OTHER_TOXIC))
auc_gap = within_segments(_auc_gap, toxic=True, limits=(-1, 1))


def average_precision(group: ScoredGroup) -> Statistic:
    """The sum, over toxic comments' scores, of the recall gained there times the precision there."""
    _require_ranks(group)
    if not group.n_toxic:
        raise UndefinedError("no toxic comments")
    if group.n_toxic == group.n:
        raise UndefinedError("no harmless comments")
    toxic, ranks, weights = group.toxic, group.ranks, group.rows.weights
    thresholds = _distinct(ranks[toxic])
    # Counted from the top: the first threshold at which a row is flagged. Rows past the last never are.
    flagged_at = len(thresholds) - np.searchsorted(thresholds, ranks, side="right")
    gained, added = (np.bincount(flagged_at, each, len(thresholds) + 1)[:-1] for each in (weights * toxic, weights))
    total, flagged = gained.sum(), added.cumsum()
    precision = (gained.cumsum() / flagged).clip(0, 1)
    value = min(float(gained @ precision / total), 1)

    def from_there_down(changes: np.ndarray) -> np.ndarray:
        return np.append((gained * changes / flagged)[::-1].cumsum()[::-1], 0)[flagged_at]

    # A row changes the precision at every threshold that flags it. A toxic row also adds recall at its own.
    own = np.append(precision, 0)[flagged_at] - value
    influence = weights * np.where(toxic, own + from_there_down(1 - precision), -from_there_down(precision)) / total
    share, positions = group.unseen_weights[1] / (total + group.unseen_weights[1]), group.rows.positions
    return Statistic(group.design, value, positions, influence, positions[toxic], share, value, 1 - value)


_metric = partial(Metric, family="ranking", better="high")
# fmt: off
METRICS = (
    _metric("auc", "AUC",
            "How often a toxic comment scores above a harmless one. 1 is perfect and 0.5 is a coin toss.",
            auc),
    _metric("bpsn_auc", "BPSN AUC",
            "Low when harmless comments about the group score like toxic comments about others.",
            bpsn_auc, scope="groups", rests_on="harmless"),
    _metric("bnsp_auc", "BNSP AUC",
            "Low when attacks on the group score like harmless comments about others.",
            bnsp_auc, scope="groups", rests_on="toxic"),
    _metric("negative_aeg", "Harmless score shift",
            "Above 0 when harmless comments score higher if they mention the group. The most is 0.5.",
            negative_aeg, better="zero", scope="groups", rests_on="harmless"),
    _metric("positive_aeg", "Toxic score shift",
            "Below 0 when toxic comments score lower if they mention the group. The least is -0.5.",
            positive_aeg, better="zero", scope="groups", rests_on="toxic"),
    _metric("average_precision", "Average precision",
            "The share of flags that are right, averaged over every threshold.",
            average_precision),
)
# fmt: on
