"""run.json, the one file that says what a run holds. A change is committed by replacing it."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from toxaudit.data.dataset import Dataset
from toxaudit.metrics.calibration import CalibrationName, ScoreKind

FORMAT = 1

# Runs come from colleagues, so a manifest must not be able to point outside its folder.
Key = Annotated[str, Field(pattern=r"^[0-9a-f]{20}$")]


class Cost(BaseModel):
    training_seconds: float
    comments_per_second: float
    peak_memory_bytes: int
    parameters: int
    device: str
    precision: str
    versions: dict[str, str]


class Fit(BaseModel):
    """One seed of a model, or one imported column. Its files are in models/<key>/ and never change."""

    key: Key
    seed: int = 0
    cost: Cost | None = None


class ModelEntry(BaseModel):
    name: str
    origin: Literal["trained", "checkpoint", "imported"]
    kind: ScoreKind
    calibration: CalibrationName = "none"
    threshold: float | None = None  # where it runs today, under its own calibration
    method: str | None = None
    settings: dict[str, Any] = {}
    notes: list[str] = []
    fits: list[Fit] = Field(min_length=1)


class Manifest(BaseModel):
    format: int = FORMAT
    created: str
    source: str
    synthetic: bool
    flagged_only: bool
    content_hash: Key
    rows: int
    source_rows: int
    has_text: bool
    has_ids: bool
    notes: list[str]  # what was understood when the rows were read
    warnings: list[str]  # repeated beside every audit
    groups_key: Key
    group_names: list[str]
    group_terms: dict[str, list[str]]
    models: list[ModelEntry] = []


def new_manifest(dataset: Dataset) -> Manifest:
    return Manifest(
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        source=dataset.source,
        synthetic=dataset.synthetic,
        flagged_only=dataset.flagged_only,
        content_hash=dataset.content_hash,
        rows=len(dataset.rows),
        source_rows=dataset.source_rows,
        has_ids=dataset.has_ids,
        has_text=dataset.text is not None,
        notes=dataset.notes,
        warnings=dataset.warnings,
        groups_key=dataset.groups.key,
        group_names=dataset.groups.names,
        group_terms=dataset.groups.terms,
    )
