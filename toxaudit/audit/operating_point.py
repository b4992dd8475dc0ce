"""A policy: one model, its calibration and its thresholds, the same for every comment."""

from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, model_validator

from toxaudit.metrics.calibration import Calibration


class Traffic(BaseModel):
    """What turns rates into comments and hours a day."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, strict=True)

    daily_volume: PositiveFloat | None = None
    prevalence: float | None = Field(default=None, gt=0, lt=1)  # the sample's own when not given
    seconds_per_review: PositiveFloat = 30


class Policy(Traffic):
    format: Literal[1] = 1
    model: str
    temperature: PositiveFloat = 1
    offset: float = 0
    threshold: float
    review_threshold: float | None = None
    about: dict[str, Any] = {}  # written for people, and never read back

    @model_validator(mode="after")
    def _review_comes_first(self) -> Self:
        if self.review_threshold is not None and self.review_threshold > self.threshold:
            raise ValueError(f"review_threshold: {self.review_threshold} is above the threshold, {self.threshold}")
        return self

    @property
    def calibration(self) -> Calibration:
        return Calibration(self.temperature, self.offset, "policy")

    @property
    def allow_below(self) -> float:
        return self.threshold if self.review_threshold is None else self.review_threshold

    def decide(self, values: np.ndarray) -> np.ndarray:
        """allow, review or remove, and empty where there is no score."""
        reached = [values >= self.threshold, values >= self.allow_below, values < self.allow_below]
        return np.select(reached, ["remove", "review", "allow"], "")
