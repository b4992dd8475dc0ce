"""Thresholds that belong to a category or a segment.

A model then has several, yet curves, matching and tuning need one score and one line. So each score is shifted until
its own threshold falls on a common one, the anchor. The highest shifted score reaches the anchor exactly when any
category flags the comment, and moving the line moves every threshold by the same log odds.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from toxaudit.stats.design import Number
from toxaudit.stats.sample import ALL, ANY

EDGE = 1e-15
ROUNDING = 2e-9  # a moved threshold is lowered by this share, so that the score that it came from still reaches it

Part = tuple[str, str]  # a category and a segment
Entry = tuple[str, str, float]


@dataclass(frozen=True)
class OwnThresholds:
    entries: tuple[Entry, ...]
    anchor: float  # also the threshold of whatever has no entry
    is_ordinal: bool = False  # then a shift is plain addition

    def of(self, category: str, segment: str) -> float:
        """The most specific entry holds, and a category's goes before a segment's."""
        known = {(each[0], each[1]): each[2] for each in self.entries}
        parts = ((category, segment), (category, ALL), (ANY, segment))
        return next((known[part] for part in parts if part in known), self.anchor)

    def aligned(self, values: np.ndarray, thresholds: Number) -> np.ndarray:
        shifted = np.where(thresholds == self.anchor, values, self._shifted(values, thresholds, self.anchor))
        # Rounding must not carry a score across the line.
        above, below = np.maximum(shifted, self.anchor), np.minimum(shifted, np.nextafter(self.anchor, -np.inf))
        return np.where(values >= thresholds, above, below)

    def moved(self, threshold: float, line: float) -> float:
        """Where one of the thresholds goes when the anchor goes to `line`."""
        if line == self.anchor or threshold == self.anchor:
            return threshold if line == self.anchor else line
        moved = float(self._shifted(threshold, self.anchor, line))
        return moved if self.is_ordinal else float(f"{moved * (1 - ROUNDING):.10g}")

    def _shifted(self, values: Number, start: Number, end: Number) -> Number:
        if self.is_ordinal:
            return values - start + end
        values, start, end = (logit(np.clip(each, EDGE, 1 - EDGE)) for each in (values, start, end))
        return expit(values - start + end)


def part_name(category: str, segment: str) -> str:
    """Empty for the whole."""
    return " in ".join(name for name, whole in ((category, ANY), (segment, ALL)) if name != whole)


def listing(entries: Iterable[Entry]) -> str:
    return ", ".join(f"{part_name(category, segment)} {threshold:g}" for category, segment, threshold in entries)
