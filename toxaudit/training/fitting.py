"""Train whichever models a run does not already hold, committing each as it finishes."""

import gc
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from toxaudit.data import limits
from toxaudit.data.dataset import label_column
from toxaudit.errors import UserError
from toxaudit.files import digest, file_hash
from toxaudit.reporter import Reporter
from toxaudit.scoring.scorer import score_rows
from toxaudit.stats.sample import ANY
from toxaudit.store.manifest import Cost, Fit, ModelEntry
from toxaudit.store.run import CURVE
from toxaudit.store.writer import RunWriter
from toxaudit.text.cleaning import clean
from toxaudit.text.terms import Lexicon
from toxaudit.training.cost import Meter, library_versions, pace
from toxaudit.training.methods import Method, method_named
from toxaudit.training.settings import Settings
from toxaudit.training.task import Examples, Task, Trained

LONG_JOB = 6  # fits; from here on the time is estimated first


@dataclass(frozen=True)
class Job:
    method_name: str
    model: str
    settings: dict[str, Any]
    seed: int
    key: str

    @property
    def method(self) -> type[Method]:
        return method_named(self.method_name)


class Fitter:
    def __init__(self, writer: RunWriter, settings: Settings, terms: Lexicon, reporter: Reporter) -> None:
        self.writer, self.settings, self.terms, self.reporter = writer, settings, terms, reporter
        run = self.run = writer.run
        self.texts = run.text.to_numpy()
        self.labels, split = run.rows[label_column(settings.category or ANY)].to_numpy(), run.rows["split"].to_numpy()
        self.train_rows = np.flatnonzero((split == "train") & ~np.isnan(self.labels))
        self.validation_rows = np.flatnonzero((split == "validation") & ~np.isnan(self.labels))
        self.scored_rows = np.flatnonzero(split != "train")
        # Annotations where the run has them, else the model's own terms: never the audit's term groups.
        annotated = run.groups.members.drop(columns=[*run.groups.terms, *run.groups.authors]).to_numpy(
            bool, na_value=False
        )
        self.identity = (annotated if annotated.size else terms.membership(self.texts.tolist())).sum(axis=1) > 0
        self.encoder_files = _folder_hash(settings.encoder)

    def fit_all(self, methods: Sequence[str]) -> None:
        seeds = range(self.settings.seeds)
        jobs = [self._job(name, seed) for seed in seeds for name in methods if method_named(name).seeded or not seed]
        limits.check(len({*self.run.models, *(job.model for job in jobs)}), limits.MODELS, "The run", "models")
        pending = [job for job in jobs if not self._is_cached(job)]
        if emptied := sum(not clean(text, self.settings.cleaning) for text in (self.texts if pending else ())):
            self.reporter.say(f"{emptied:,} comments are empty after cleaning. They are kept, scored and counted.")
        if len(pending) >= LONG_JOB or (pending and "all" in self.settings.methods):
            self._estimate(pending)
        for job in jobs:
            if job in pending:
                self._fit(job)
                gc.collect()
            else:
                self._record(job, next(fit for fit in self.run.models[job.model].fits if fit.key == job.key))
                self.reporter.say(f"{self._label(job)}: cached")

    def _job(self, name: str, seed: int) -> Job:
        method = method_named(name)
        settings = self.settings.model_dump(include=set(method.uses))
        if "model_terms" in settings:
            settings["model_terms"] = self.terms.terms
        if method.uses_identity:
            settings["identity"] = digest(self.identity.tobytes())
        if method.revision:
            settings["revision"] = method.revision
        model = name
        if "encoder" in settings:
            folder = Path(settings["encoder"]).resolve().name
            model = f"{folder}-{name}"
            if self.encoder_files:
                settings["encoder"] = f"{folder} (files {self.encoder_files})"
        if self.settings.category:
            model, settings["category"] = f"{model}-{self.settings.category}", self.settings.category
        if self.settings.tag:
            model, settings["tag"] = f"{model}-{self.settings.tag}", self.settings.tag
        return Job(name, model, settings, seed, digest(self.run.manifest.content_hash, name, settings, seed))

    def _is_cached(self, job: Job) -> bool:
        entry = self.run.models.get(job.model)
        if entry and entry.origin != "trained":
            raise UserError(f"Run '{self.run.name}' has an imported model named '{job.model}'. Train in a new run.")
        fits = [fit for fit in (entry.fits if entry else []) if fit.key == job.key]
        try:
            return any(self.run.scores(fit).size and self.run.folder(fit) for fit in fits)
        except UserError:
            return False  # its files are damaged, and training again mends that

    def _label(self, job: Job) -> str:
        return f"{job.model}, seed {job.seed + 1}" if self.settings.seeds > 1 and job.method.seeded else job.model

    def _task(self, job: Job) -> Task:
        return Task(
            train=self._examples(self.train_rows),
            validation=self._examples(self.validation_rows),
            settings=self.settings,
            terms=self.terms,
            seed=job.seed,
            snapshot=self.writer.snapshot_path(job.key),
            on_progress=lambda stage, done, total: self._progress(job, stage, done, total),
        )

    def _folders(self, keys: Iterable[str]) -> list[Path]:
        run = self.writer.run
        return [run.folder(fit) for key in keys for fit in run.manifest.fits if fit.key == key]

    def _examples(self, rows: np.ndarray) -> Examples:
        return Examples(self.texts[rows].tolist(), self.labels[rows], self.identity[rows])

    def _progress(self, job: Job, stage: str, done: int, total: int) -> None:
        if stage == "resuming":
            self.reporter.say(f"{self._label(job)}: resuming at step {done:,} of {total:,}")
        else:
            self.reporter.progress(f"{self._label(job)}: {stage}", done, total)

    def _estimate(self, jobs: Sequence[Job]) -> None:
        slow = [job for job in jobs if "encoder" in job.method.uses]
        if slow:
            epoch, comment = pace(self._task(slow[0]))
            passes = sum(job.method(self._task(job)).passes() for job in slow)
            minutes = (passes * epoch + len(slow) * len(self.scored_rows) * comment) / 60
            time = f"{minutes / 60:.1f} hours" if minutes > 90 else f"{max(2, round(minutes))} minutes"
            bound = "at most" if self.settings.schedule != "linear" else "about"
            self.reporter.say(f"Time estimate: {bound} {time} for {len(jobs)} models. Stop any time; it resumes.")

    def _fit(self, job: Job) -> None:
        bases = self._folders(self._job(base, job.seed).key for base in job.method.builds_on)
        task = replace(self._task(job), prerequisites=tuple(bases))
        with Meter() as training:
            trained = job.method(task).fit()
        with Meter() as scoring:
            scores = score_rows(trained.scorer, self.texts, self.scored_rows, task.on_progress)
        scores[self.validation_rows[trained.spent_validation]] = np.nan

        def save(folder: Path) -> None:
            trained.save(folder)
            (folder / CURVE).write_text(json.dumps(trained.curve))

        cost = self._cost(job, trained, training, scoring)
        self._record(job, Fit(key=job.key, seed=job.seed, cost=cost, folders=self.writer.store_fit(scores, save)))
        self.reporter.say(f"{self._label(job)}: trained in {cost.training_seconds:,.0f} s")

    def _cost(self, job: Job, trained: Trained, training: Meter, scoring: Meter) -> Cost:
        seconds, peak = training.seconds + trained.earlier_seconds, training.peak_bytes(trained.device)
        for base in job.method.builds_on:  # it cannot be had without paying for that model too
            fits = self.writer.run.models[self._job(base, job.seed).model].fits
            paid = next(fit.cost for fit in fits if fit.cost and fit.seed == job.seed)
            seconds, peak = seconds + paid.training_seconds, max(peak, paid.peak_memory_bytes)
        return Cost(
            training_seconds=seconds,
            comments_per_second=len(self.scored_rows) / scoring.seconds,
            peak_memory_bytes=peak,
            parameters=trained.parameters,
            device=trained.device,
            precision=trained.precision,
            versions=library_versions(),
        )

    def _record(self, job: Job, fit: Fit) -> None:
        """List the fit under its model, beside that model's other seeds if they share its settings."""
        old = self.writer.run.models.get(job.model)
        fits = {each.seed: each for each in old.fits} if old and old.settings == job.settings else {}
        entry = ModelEntry(
            name=job.model,
            origin="trained",
            kind="logit",
            calibration=self.settings.calibration,
            method=job.method_name,
            settings=job.settings,
            fits=[each for _, each in sorted((fits | {fit.seed: fit}).items())],
        )
        if old and old.threshold is not None:
            if (entry.fits[0].key, entry.calibration) == (old.fits[0].key, old.calibration):
                entry.threshold, entry.own_thresholds = old.threshold, old.own_thresholds
            else:
                self.reporter.say(f"{job.model}: its scores changed, so its stored threshold is dropped.")
        if entry != old:
            self.writer.set_models(entry)


def _folder_hash(encoder: str | None) -> str | None:
    """A local encoder is known by its files, since the same path may hold other weights tomorrow."""
    if not encoder or not Path(encoder).is_dir():
        return None
    return digest([file_hash(path) for path in sorted(Path(encoder).iterdir()) if path.is_file()])
