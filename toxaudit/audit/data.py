"""A run as the audit sees it: what is fitted comes from validation rows, and what is reported from test rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from toxaudit.data.splitting import text_hashes
from toxaudit.errors import UserError
from toxaudit.metrics.calibration import Calibration, CalibrationName, fit_calibration
from toxaudit.metrics.scored import Scored
from toxaudit.stats.sample import Sample, Scores
from toxaudit.stats.sorted_rows import Ranking
from toxaudit.store.run import Run

Intersections = tuple[tuple[str, ...], ...]

IN_SAMPLE = "in-sample, fitted on the rows that it is judged on"
SYNTHETIC = "Synthetic demo: these comments were generated from templates, with a bias planted on purpose."
ON_VALIDATION = "These are validation rows, for choosing among models. They flatter the one that is chosen."
FLAGGED_ONLY = (
    "This run holds only comments that were flagged or reported. Its rates and daily figures describe "
    "those comments, not all traffic: abuse that nobody flagged is not counted."
)


class Evidence:
    """Caches what is costly, and holds no user's settings, so sessions can share one."""

    def __init__(self, run: Run, *, on_validation: bool = False) -> None:
        self.run, self.on_validation = run, on_validation
        self.split = "validation" if on_validation else "test"
        self.fitted = lru_cache(maxsize=None)(self._fitted)
        self.sample = lru_cache(maxsize=4)(self._sample)
        self._ranking = lru_cache(maxsize=max(16, 3 * len(run.models)))(self._rank)

    @property
    def caveats(self) -> list[str]:
        """What must be said wherever this run's figures are shown."""
        manifest = self.run.manifest
        about_rows = [SYNTHETIC] * manifest.synthetic + [FLAGGED_ONLY] * manifest.flagged_only
        return about_rows + [ON_VALIDATION] * self.on_validation + manifest.warnings

    @cached_property
    def everything(self) -> Sample:
        """Every row of the run. An unlabelled row reads as harmless here, so take rows before auditing."""
        rows, groups = self.run.rows, self.run.groups.masks
        strata = pd.factorize(rows["stratum"], sort=True)[0] if rows["stratum"].nunique() > 1 else None
        return Sample((rows["label"] == 1).to_numpy(), rows["weight"].to_numpy(), groups, strata, self.labelled)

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

    def require_labels(self) -> None:
        if not self.labelled:
            raise UserError(
                f"Run '{self.run.name}' has no labelled test rows, so errors cannot be measured. Import it again "
                "with --label-column, or choose comments to label with toxaudit sample."
            )

    def scores(self, model: str, calibration: Calibration | CalibrationName | None = None, seed: int = 0) -> Scores:
        """A model's scores on every row of the run, with its own default calibration unless one is given."""
        entry = self.run.model(model)
        if not isinstance(calibration, Calibration):
            calibration = self.fitted(model, calibration or entry.calibration, seed)
        return Scores(self.run.scores(entry.fits[seed]), entry.kind, calibration)

    def scored(
        self,
        model: str,
        threshold: float,
        calibration: Calibration | CalibrationName | None = None,
        *,
        groups: Sequence[str] | None = None,
        intersections: Intersections = (),
        seed: int = 0,
    ) -> Scored:
        """A model on the labelled test rows."""
        ranking = self._ranking(model, seed, None if groups is None else tuple(groups), intersections)
        return Scored(ranking.sample, self.scores(model, calibration, seed).take(self.test_rows), threshold, ranking)

    def _sample(self, groups: tuple[str, ...] | None, intersections: Intersections) -> Sample:
        sample = self.sample(None, ()) if groups is not None or intersections else self.everything.take(self.test_rows)
        crossed = sample.with_intersections(intersections)
        if groups is None:
            return crossed
        return crossed.only([*groups, *(name for name in crossed.groups if name not in sample.groups)])

    def _rank(self, model: str, seed: int, groups: tuple[str, ...] | None, intersections: Intersections) -> Ranking:
        sample = self.sample(groups, intersections)
        if groups is not None or intersections:
            return self._ranking(model, seed, None, ()).regrouped(sample)
        return Ranking(sample, self.run.scores(self.run.model(model).fits[seed])[self.test_rows])

    def _fitted(self, model: str, name: CalibrationName, seed: int = 0) -> Calibration:
        if name == "none":
            return Calibration()
        entry = self.run.model(model)
        raw = self.run.scores(entry.fits[seed])
        validation, test = (rows[~np.isnan(raw[rows])] for rows in (self.rows("validation"), self.test_rows))
        rows = validation if len(validation) else test
        fitted = fit_calibration(
            name, raw[rows], entry.kind, self.everything.toxic[rows], self.everything.weights[rows]
        )
        if (len(validation) and not self.on_validation) or fitted.name == "none":
            return fitted
        return replace(fitted, note="; ".join(filter(None, (IN_SAMPLE, fitted.note))))
