"""What an audit is about, besides its data: each model's operating point, and the traffic."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat

from toxaudit.metrics.calibration import Calibration

Source = Literal["given", "policy", "incumbent", "stored", "default"]


@dataclass(frozen=True)
class OperatingPoint:
    """A model with its calibration and thresholds, the same for every group. `policy.resolve` makes them."""

    model: str
    calibration: Calibration
    threshold: float
    review_threshold: float | None = None
    source: Source = "given"  # of the threshold

    def __str__(self) -> str:
        review = "" if self.review_threshold is None else f", with review from {self.review_threshold:g}"
        return f"{self.model} at {self.threshold:g}{review}"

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
