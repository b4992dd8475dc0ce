"""What an audit is about, besides its data: each model's operating point, and the traffic."""

from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat

from toxaudit.metrics.calibration import Calibration


@dataclass(frozen=True)
class OperatingPoint:
    """A model with its calibration and thresholds, the same for every group. `policy.resolve` makes them."""

    model: str
    calibration: Calibration
    threshold: float
    review_threshold: float | None = None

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
