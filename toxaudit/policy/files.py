"""Policies: an operating point and its traffic, as a file."""

import json
import math
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from toxaudit.audit.operating_point import OperatingPoint, Traffic
from toxaudit.errors import UserError, validated
from toxaudit.files import read_text, write_file
from toxaudit.metrics.calibration import Calibration
from toxaudit.store.run import Run

POLICY_FILE = "policy.json"
_FIRST_KEYS = ("model", "temperature", "offset", "threshold", "review_threshold")


class Policy(Traffic):
    """Remove at `threshold` or above, and review from `review_threshold`, on the calibrated scores of `model`."""

    format: Literal[1] = 1
    model: str
    temperature: PositiveFloat = 1
    offset: float = 0
    threshold: float
    review_threshold: float | None = None
    about: dict[str, Any] = Field(default_factory=dict)  # written for people, and never read back

    @model_validator(mode="after")
    def _review_comes_first(self) -> Self:
        if self.review_threshold is not None and self.review_threshold > self.threshold:
            raise ValueError(f"review_threshold: {self.review_threshold} is above the threshold, {self.threshold}")
        return self

    @classmethod
    def of(cls, run: Run, point: OperatingPoint, traffic: Traffic) -> "Policy":
        cutoffs = {key: value for key, value in raw_cutoffs(point, run).items() if math.isfinite(value)}
        return cls(
            model=point.model,
            temperature=point.calibration.temperature,
            offset=point.calibration.offset,
            threshold=point.threshold,
            review_threshold=point.review_threshold,
            about={"run": run.name, "raw_score_kind": run.model(point.model).kind, **cutoffs},
            **traffic.model_dump(),
        )

    @property
    def point(self) -> OperatingPoint:
        calibration = Calibration(self.temperature, self.offset, "policy", requested=None)
        return OperatingPoint(self.model, calibration, self.threshold, self.review_threshold)

    @property
    def traffic(self) -> Traffic:
        return Traffic(**self.model_dump(include=set(Traffic.model_fields)))

    def to_json(self) -> bytes:
        content = self.model_dump()
        return json.dumps({key: content[key] for key in _FIRST_KEYS} | content, indent=2).encode() + b"\n"

    def save(self, path: str | Path) -> None:
        write_file(Path(path), self.to_json())


def read_policy(path: Path) -> Policy:
    return parse_policy(read_text(path), path.name)


def parse_policy(content: str, name: str) -> Policy:
    try:
        return validated(Policy, json.loads(content), name)
    except (json.JSONDecodeError, RecursionError) as error:
        raise UserError(f"{name} is not valid JSON: {error}.") from None


def raw_cutoffs(point: OperatingPoint, run: Run) -> dict[str, float]:
    """The thresholds on the scale of the model's own output, which is what a vendor's console takes."""
    kind = run.model(point.model).kind
    thresholds = {"raw_threshold": point.threshold, "raw_review_threshold": point.review_threshold}
    return {key: point.calibration.raw_cutoff(value, kind) for key, value in thresholds.items() if value is not None}
