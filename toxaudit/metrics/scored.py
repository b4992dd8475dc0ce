"""What a metric is given: one model, one group, one threshold."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from toxaudit.stats.sample import ALL, Sample, Scores
from toxaudit.stats.sorted_rows import COUNT, WEIGHT, Group, Ranking


class Undefined(Exception):
    """A figure that these rows cannot give. The message is the reason."""


class Scored:
    """A model on a sample at a threshold. Pass `ranking` to reuse a sort of the same raw scores."""

    def __init__(self, sample: Sample, scores: Scores, threshold: float, ranking: Ranking | None = None) -> None:
        self.sample, self.scores, self.threshold = sample, scores, threshold
        self.ranking = ranking or Ranking(sample, scores.raw)

    @cached_property
    def level_values(self) -> np.ndarray:
        """What the threshold is compared with, for each distinct raw score."""
        return self.scores.calibration.apply(self.ranking.levels, self.scores.kind)

    @cached_property
    def slices(self) -> dict[str, "Slice"]:
        return {name: Slice(self, group) for name, group in self.ranking.groups.items()}

    @property
    def group_slices(self) -> list["Slice"]:
        return [each for name, each in self.slices.items() if name != ALL]

    @property
    def prevalence(self) -> float:
        """The toxic share of the scored rows, which daily figures assume unless told otherwise."""
        _, _, missed, caught = weights = self.slices[ALL].confusion(self.threshold)
        return float((missed + caught) / weights.sum()) if weights.any() else np.nan

    def at(self, threshold: float) -> "Scored":
        moved = Scored(self.sample, self.scores, threshold, self.ranking)
        moved.level_values = self.level_values
        return moved

    def confusion_edges(self, thresholds: float | np.ndarray) -> np.ndarray:
        """Edges that cut a pile into true negatives, false positives, false negatives and true positives."""
        first_flagged, toxic = np.searchsorted(self.level_values, thresholds), self.ranking.toxic_from
        return np.stack(np.broadcast_arrays(0, first_flagged, toxic, toxic + first_flagged, 2 * toxic), axis=-1)


@dataclass(frozen=True)
class Slice:
    scored: Scored
    group: Group

    @cached_property
    def n(self) -> int:
        return len(self.group.pile.rows)

    @cached_property
    def n_toxic(self) -> int:
        return self.n - int(self.group.pile.below(np.array(self.scored.ranking.toxic_from))[COUNT])

    @property
    def toxic(self) -> np.ndarray:
        return self.group.pile.keys >= self.scored.ranking.toxic_from

    @property
    def ranks(self) -> np.ndarray:
        return self.group.pile.keys - self.scored.ranking.toxic_from * self.toxic

    @property
    def probabilities(self) -> np.ndarray:
        if not self.scored.scores.are_probabilities:
            ratings = "ratings are not probabilities until calibrated with platt"
            raise Undefined("hard labels are not probabilities" if self.scored.scores.kind == "label" else ratings)
        return self.scored.level_values[self.ranks]

    def at(self, threshold: float) -> "Slice":
        return Slice(self.scored.at(threshold), self.group)

    def confusion(self, thresholds: float | np.ndarray, total: int = WEIGHT) -> np.ndarray:
        """TN, FP, FN and TP along the last axis."""
        return self.group.pile.cells(self.scored.confusion_edges(thresholds))[total]
