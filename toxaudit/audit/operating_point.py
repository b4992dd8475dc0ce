"""What an audit is about, besides its data: each model's operating point, and the traffic."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat

from toxaudit.audit.own_thresholds import Entry, OwnThresholds, Part, listing
from toxaudit.metrics.calibration import Calibration
from toxaudit.stats.sample import ALL, ANY

Source = Literal["given", "policy", "incumbent", "stored", "default"]


@dataclass(frozen=True)
class OperatingPoint:
    """A model with its calibration and thresholds, the same for every group. `policy.resolve` makes them."""

    model: str
    calibration: Calibration
    threshold: float
    review_threshold: float | None = None
    source: Source = "given"  # of the threshold
    own: OwnThresholds | None = None  # for categories and segments; they move with `threshold`

    def __str__(self) -> str:
        review = "" if self.review_threshold is None else f", with review from {self.review_threshold:g}"
        own = f" ({listing(self.own_thresholds)})" if self.own else ""
        return f"{self.model} at {self.threshold:g}{own}{review}"

    @property
    def own_thresholds(self) -> list[Entry]:
        own = self.own
        return (
            [(category, segment, own.moved(each, self.threshold)) for category, segment, each in own.entries]
            if own
            else []
        )

    def with_own(self, thresholds: Mapping[Part, float], *, is_ordinal: bool) -> "OperatingPoint":
        """These join those that it has, or replace them."""
        known = {(category, segment): each for category, segment, each in self.own_thresholds} | dict(thresholds)
        entries = tuple((*part, float(each)) for part, each in known.items())
        return replace(self, own=OwnThresholds(entries, self.threshold, is_ordinal) if entries else None)

    def within(self, category: str, segment: str) -> "OperatingPoint":
        """As it acts on one category, or one segment, or both."""
        own = self.own
        if not own or (category, segment) == (ANY, ALL):
            return self
        threshold, review = own.of(category, segment), self.review_threshold
        review = None if review is None else own.moved(threshold, review)
        narrowed = replace(self, threshold=own.moved(threshold, self.threshold), review_threshold=review, own=None)
        parts = [
            (each[0] if category == ANY else category, each[1] if segment == ALL else segment) for each in own.entries
        ]
        varying = {part: own.moved(own.of(*part), self.threshold) for part in parts if own.of(*part) != threshold}
        return narrowed.with_own(varying, is_ordinal=own.is_ordinal)

    @property
    def allow_below(self) -> float:
        return self.threshold if self.review_threshold is None else self.review_threshold

    def decide(self, values: np.ndarray) -> np.ndarray:
        """allow, review or remove, and empty where there is no score."""
        reached = [values >= self.threshold, values >= self.allow_below, values < self.allow_below]
        return np.select(reached, ["remove", "review", "allow"], "")


class Traffic(BaseModel):
    """What turns rates into comments and hours a day."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, strict=True)

    daily_volume: PositiveFloat | None = None
    prevalence: float | None = Field(default=None, gt=0, lt=1)  # the sample's own when not given
    seconds_per_review: PositiveFloat = 30

    @property
    def stated(self) -> str:
        """For the note of every estimate that follows the prevalence."""
        return "" if self.prevalence is None else stated_prevalence(self.prevalence)


def stated_prevalence(prevalence: float) -> str:
    return f"at a stated prevalence of {100 * prevalence:g}%"
