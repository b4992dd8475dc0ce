"""A run as the audit sees it: what is fitted comes from validation rows, and what is reported from test rows."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from toxaudit.audit.operating_point import OperatingPoint
from toxaudit.data.splitting import cluster_numbers, text_hashes
from toxaudit.errors import UserError
from toxaudit.metrics.calibration import Calibration, CalibrationName, fit_calibration
from toxaudit.metrics.scores import Scores
from toxaudit.stats.design import Design
from toxaudit.stats.sample import WORST, Sample
from toxaudit.stats.sorted_rows import Ranking
from toxaudit.store.run import Run
from toxaudit.wording import joined

Intersections = tuple[tuple[str, ...], ...]

SYNTHETIC = "Synthetic demo: these comments were generated from templates, with a bias planted on purpose."
ON_VALIDATION = "These are validation rows, for choosing among models. They flatter the one that is chosen."
FLAGGED_ONLY = (
    "This run holds only comments that were flagged or reported. Its rates and daily figures describe "
    "those comments, not all traffic: abuse that nobody flagged is not counted."
)


class AuditData:
    """A run's rows, sorts and fitted calibrations, cached. It holds nobody's settings, so many audits can share one."""

    def __init__(self, run: Run, *, on_validation: bool = False) -> None:
        self.run, self.on_validation = run, on_validation
        self.split = "validation" if on_validation else "test"
        self.fitted = lru_cache(maxsize=None)(self._fitted)
        self.sample = lru_cache(maxsize=4)(self._sample)
        self._ranking = lru_cache(maxsize=max(16, 3 * len(run.models)))(self._rank)

    @property
    def caveats(self) -> list[str]:
        """What must be said wherever this run's estimates are shown."""
        return [*self._about_rows.values(), *self.run.manifest.warnings]

    def with_provenance(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table may travel without the rest, so its notes say where its rows and groups come from."""
        from_terms, notes = self.run.manifest.group_terms, []
        for group, note in zip(table["group"], table["note"], strict=True):
            source = "group from identity terms" if group in from_terms else ""
            notes.append(note if group == WORST else joined(note, source, *self._about_rows))
        return table.assign(note=notes)

    @cached_property
    def _about_rows(self) -> dict[str, str]:
        """Each as a note and as a sentence."""
        about = {}
        if self.run.manifest.synthetic:
            about["synthetic demo data"] = SYNTHETIC
        if self.run.manifest.flagged_only:
            about["flagged comments only"] = FLAGGED_ONLY
        if self.on_validation:
            about["validation rows"] = ON_VALIDATION
        return about

    @cached_property
    def everything(self) -> Sample:
        """Every row of the run. An unlabelled row reads as harmless here, so take rows before auditing."""
        rows, groups = self.run.rows, self.run.groups.masks
        strata = pd.factorize(rows["stratum"], sort=True)[0] if rows["stratum"].nunique() > 1 else None
        design = Design(rows["weight"].to_numpy(), strata, cluster_numbers(rows))
        return Sample((rows["label"] == 1).to_numpy(), design, groups, self.labelled)

    def rows(self, split: str, *, labelled: bool = True) -> np.ndarray:
        rows = self.run.rows
        return np.flatnonzero((rows["split"] == split) & (rows["label"].notna() | (not labelled)))

    @cached_property
    def labelled(self) -> bool:
        return bool(len(self.rows(self.split)))

    @cached_property
    def test_rows(self) -> np.ndarray:
        """The labelled ones, or all of them in a run with no labels."""
        return self.rows(self.split, labelled=self.labelled)

    @cached_property
    def text_keys(self) -> np.ndarray:
        """A number that repeated comments share. It reads every comment, so it is made only when needed."""
        return text_hashes(self.run.text) if self.run.manifest.has_text else np.arange(self.run.manifest.rows)

    def require_rows(self) -> None:
        if not len(self.test_rows):
            raise UserError(f"Run '{self.run.name}' has no {self.split} rows to audit. Check its split column.")

    def require_labels(self) -> None:
        if not self.labelled:
            raise UserError(
                f"Run '{self.run.name}' has no labelled test rows, so errors cannot be measured. Name the labels with "
                "toxaudit import --label-column, or choose comments to label with toxaudit sample."
            )

    def raw(self, model: str, seed: int = 0) -> np.ndarray:
        """A model's own output for every row of the run."""
        return self.run.scores(self.run.model(model).fits[seed])

    def scores(self, point: OperatingPoint, seed: int = 0) -> Scores:
        """On every row of the run. Each seed after the first gets its own fit of the point's kind of calibration."""
        calibration = point.calibration
        if seed and calibration.requested:
            calibration = self.fitted(point.model, calibration.requested, seed)
        return Scores(self.raw(point.model, seed), self.run.model(point.model).kind, calibration)

    def ranking(self, model: str, seed: int, groups: tuple[str, ...] | None, intersections: Intersections) -> Ranking:
        """Of the test rows."""
        return self._ranking(model, seed, groups, intersections)

    def scored_by_all(self, models: Iterable[str], rows: np.ndarray) -> np.ndarray:
        return rows[~np.any([np.isnan(self.raw(model)[rows]) for model in models], axis=0)]

    def _sample(self, groups: tuple[str, ...] | None, intersections: Intersections) -> Sample:
        if groups is None and not intersections:
            return self.everything.take(self.test_rows)
        plain = self.sample(None, ())
        intersected = plain.with_intersections(intersections)
        if groups is None:
            return intersected
        return intersected.only([*groups, *(name for name in intersected.groups if name not in plain.groups)])

    def _rank(self, model: str, seed: int, groups: tuple[str, ...] | None, intersections: Intersections) -> Ranking:
        sample = self.sample(groups, intersections)
        if groups is not None or intersections:
            return self._ranking(model, seed, None, ()).regrouped(sample)
        return Ranking(sample, self.raw(model, seed)[self.test_rows])

    def _fitted(self, model: str, name: CalibrationName, seed: int = 0) -> Calibration:
        if name == "none":
            return Calibration()
        raw, kind = self.raw(model, seed), self.run.model(model).kind
        validation, test = (rows[~np.isnan(raw[rows])] for rows in (self.rows("validation"), self.test_rows))
        rows = validation if len(validation) else test
        fitted = fit_calibration(name, raw[rows], kind, self.everything.toxic[rows], self.everything.weights[rows])
        held_out = len(validation) > 0 and not self.on_validation
        return replace(fitted, in_sample=fitted.name != "none" and not held_out)
