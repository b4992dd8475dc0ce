"""One audit of a run: its settings, and every table that follows from them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from toxaudit.audit.comparisons import Comparison
from toxaudit.audit.data import Evidence, Intersections
from toxaudit.audit.findings import findings_table, model_warnings
from toxaudit.audit.metrics_table import RESAMPLES, metrics_table, seeds_table
from toxaudit.audit.operating_point import Policy, Traffic
from toxaudit.data.writing import to_csv
from toxaudit.errors import UserError
from toxaudit.files import write_file
from toxaudit.metrics.calibration import Calibration, CalibrationName
from toxaudit.metrics.calibration_error import ece_noise, reliability_curve
from toxaudit.metrics.registry import METRICS
from toxaudit.metrics.scored import Scored
from toxaudit.policy.impact import daily_table
from toxaudit.stats.sample import WORST, Sample

DECISION_METRICS = tuple(name for name, metric in METRICS.items() if metric.family == "decision")


@dataclass(frozen=True)
class AuditSettings:
    models: tuple[str, ...] = ()  # all of them when empty
    threshold: float = 0.5
    calibration: CalibrationName | None = None  # each model's own when not given
    adjusted: tuple[tuple[str, Calibration], ...] = ()  # from a policy or the sliders; these come first
    groups: tuple[str, ...] | None = None
    intersections: Intersections = ()
    resamples: int = RESAMPLES

    @classmethod
    def of_policy(cls, policy: Policy) -> "AuditSettings":
        return cls((policy.model,), policy.threshold, adjusted=((policy.model, policy.calibration),))


class Audit:
    def __init__(self, evidence: Evidence, settings: AuditSettings) -> None:
        self.evidence, self.settings, self.run = evidence, settings, evidence.run
        self.names = [self.run.model(name).name for name in settings.models or self.run.models]
        if not self.names:
            raise UserError(f"Run '{self.run.name}' has no models yet. Add one with toxaudit train or toxaudit add.")

    def with_settings(self, **changes: Any) -> "Audit":
        return Audit(self.evidence, replace(self.settings, **changes))

    @property
    def sample(self) -> Sample:
        return self.evidence.sample(self.settings.groups, self.settings.intersections)

    @property
    def has_seeds(self) -> bool:
        return any(self.seed_count(name) > 1 for name in self.names)

    def check(self) -> None:
        if not len(self.evidence.test_rows):
            raise UserError(
                f"Run '{self.run.name}' has no {self.evidence.split} rows to audit. Check its split column."
            )
        self.check_threshold()

    def check_threshold(self) -> None:
        threshold = self.settings.threshold
        ratings = any(self.evidence.scores(name, self.calibration(name)).are_ratings for name in self.names)
        if not math.isfinite(threshold) or not (ratings or 0 <= threshold <= 1):
            raise UserError(f"The threshold {threshold:g} is outside 0 to 1. Give --threshold a probability.")

    @cached_property
    def models(self) -> dict[str, Scored]:
        return {name: self.scored(name) for name in self.names}

    def calibration(self, model: str, seed: int = 0) -> Calibration:
        adjusted = dict(self.settings.adjusted).get(model)
        return self.evidence.scores(model, adjusted or self.settings.calibration, seed).calibration

    def policy(self, model: str, review_threshold: float | None = None, traffic: Traffic | None = None) -> Policy:
        calibration = self.calibration(model)
        return Policy(
            model=model,
            temperature=calibration.temperature,
            offset=calibration.offset,
            threshold=self.settings.threshold,
            review_threshold=review_threshold,
            **(traffic or Traffic()).model_dump(include=set(Traffic.model_fields)),
        )

    def scored(self, model: str, seed: int = 0, calibration: Calibration | None = None) -> Scored:
        settings = self.settings
        return self.evidence.scored(
            model,
            settings.threshold,
            calibration or self.calibration(model, seed),
            groups=settings.groups,
            intersections=settings.intersections,
            seed=seed,
        )

    def seed_count(self, model: str) -> int:
        """A calibration that was set by hand belongs to the first seed alone."""
        return 1 if model in dict(self.settings.adjusted) else len(self.run.model(model).fits)

    def seeds(self, model: str) -> list[Scored]:
        return [self.scored(model, seed) for seed in range(self.seed_count(model))]

    def metrics(self, names: Sequence[str] = tuple(METRICS)) -> pd.DataFrame:
        return self._with_provenance(metrics_table(self.models, names, self.settings.resamples))

    def findings(self) -> pd.DataFrame:
        caveats = pd.DataFrame({"kind": "caveat", "model": "", "group": "", "sentence": self.evidence.caveats})
        found = findings_table(self.models)
        return pd.concat([caveats, found], ignore_index=True)[found.columns] if len(caveats) else found

    def warnings(self, *models: str) -> list[str]:
        """Missing scores, ratings and doubtful calibrations, for outputs that do not show the findings."""
        return [
            f"{each.model}: {each.sentence}" for each in model_warnings({name: self.scored(name) for name in models})
        ]

    def paired(self, model: str, baseline: str, metrics: Sequence[str], *, matched: bool = False) -> Comparison:
        resamples = self.settings.resamples
        return Comparison(self.seeds(model), self.seeds(baseline), metrics, resamples, match_flag_rate=matched)

    def comparison(
        self,
        baseline: str,
        metrics: Sequence[str] = tuple(METRICS),
        *,
        matched: bool = False,
        models: Sequence[str] = (),
    ) -> pd.DataFrame:
        others = [name for name in models or self.names if name != self.run.model(baseline).name]
        if not others:
            raise UserError(f"There is no other model to compare with '{baseline}'. Leave out --baseline.")
        tables = [
            self.paired(name, baseline, metrics, matched=matched).table(name, baseline, self.seed_note(name, baseline))
            for name in others
        ]
        return pd.concat(tables, ignore_index=True)

    def seed_note(self, *models: str) -> str:
        entries = [self.run.model(name) for name in models]
        counts = {entry.name: self.seed_count(entry.name) for entry in entries if "encoder" in entry.settings}
        single = [name for name, count in counts.items() if count == 1]
        several = [f"{count} seeds of {name}" for name, count in counts.items() if count > 1]
        notes = [f"mean and spread of {' and '.join(several)}"] * bool(several)
        return "; ".join(notes + [f"rests on one seed of {' and '.join(single)}"] * bool(single))

    def reliability(self, models: dict[str, Scored] | None = None) -> pd.DataFrame:
        curves = {
            (name, group): reliability_curve(piece)
            for name, scored in (models or self.models).items()
            for group, piece in scored.slices.items()
            if scored.scores.are_probabilities and scored.sample.labelled and piece.n
        }
        if not curves:
            return pd.DataFrame(columns=["model", "group"], dtype="str")
        return pd.concat(curves, names=["model", "group"]).reset_index(["model", "group"]).reset_index(drop=True)

    def ece_noise(self, table: pd.DataFrame) -> list[float]:
        """For each row of a metrics table, the ECE that noise alone would give."""
        return [
            np.nan if group == WORST or np.isnan(value) else ece_noise(self.models[model].slices[group])
            for model, group, value in table[["model", "group", "value"]].to_numpy()
        ]

    def model_table(self) -> pd.DataFrame:
        """Each model's calibration and, for those trained here, its cost."""
        rows = []
        for name in self.names:
            entry, calibration = self.run.model(name), self.calibration(name)
            cost = entry.fits[0].cost
            rows.append(
                {"model": name, "origin": entry.origin, "score_kind": entry.kind, "seeds": len(entry.fits)}
                | {"calibration": calibration.name, "temperature": calibration.temperature}
                | {"offset": calibration.offset, "threshold": self.settings.threshold}
                | {"raw_cutoff": calibration.raw_cutoff(self.settings.threshold, entry.kind), "note": calibration.note}
                | (cost.model_dump(exclude={"versions"}) if cost else {})
            )
        return pd.DataFrame(rows)

    def group_table(self) -> pd.DataFrame:
        sample, groups, rows = self.sample, self.run.groups, []
        for name, members in sample.groups.items():
            known = name in groups.members
            source = "identity terms" if name in groups.terms else "annotations" if known else "intersection"
            unknown = groups.members[name].isna().to_numpy()[self.evidence.test_rows].sum() if known else 0
            terms = ", ".join(groups.terms.get(name, ()))
            rows.append((name, source, members.sum(), (members & sample.toxic).sum(), unknown, terms))
        return pd.DataFrame(rows, columns=["group", "source", "n", "n_toxic", "n_unknown", "terms"])

    def tables(self, baseline: str | None = None, policy: Policy | None = None) -> dict[str, pd.DataFrame]:
        """Everything that `toxaudit audit` writes, by file name."""
        self.check()
        tables = {}
        if baseline:
            tables["comparison.csv"] = self.comparison(baseline)
            tables["comparison_matched.csv"] = self.comparison(baseline, DECISION_METRICS, matched=True)
        if self.has_seeds:
            tables["seeds.csv"] = seeds_table({name: self.seeds(name) for name in self.names})
        if policy and self.evidence.labelled:
            tables["daily.csv"] = self.daily(policy)
        return {
            "metrics.csv": self.metrics(),
            "findings.csv": self.findings(),
            "reliability.csv": self.reliability(),
            "models.csv": self.model_table(),
            "groups.csv": self.group_table(),
        } | tables

    def daily(self, policy: Policy) -> pd.DataFrame:
        return self._with_provenance(daily_table(self.scored(policy.model, 0, policy.calibration), policy))

    def _with_provenance(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table may travel without the rest, so its notes say where its rows and groups come from."""
        manifest = self.run.manifest
        about_rows = ["synthetic demo data"] * manifest.synthetic + ["flagged comments only"] * manifest.flagged_only
        about_rows += ["validation rows"] * self.evidence.on_validation
        notes = [
            "; ".join(filter(None, [note, "group from identity terms" * (group in manifest.group_terms), *about_rows]))
            for group, note in zip(table["group"], table["note"], strict=True)
        ]
        return table.assign(note=np.where(table["group"] == WORST, table["note"], notes))


def write_tables(tables: dict[str, pd.DataFrame], folder: Path) -> None:
    for name, table in tables.items():
        write_file(folder / name, to_csv(table))
