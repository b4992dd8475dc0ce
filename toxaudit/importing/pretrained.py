"""Add a Hugging Face classifier to a run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from toxaudit.errors import UserError
from toxaudit.files import digest
from toxaudit.importing.tables import check_new_models
from toxaudit.importing.thresholds import threshold_notes, with_thresholds
from toxaudit.metrics.scores import Scores
from toxaudit.reporter import Reporter
from toxaudit.scoring.light_install import needing_torch
from toxaudit.scoring.scorer import kind_of, score_rows
from toxaudit.store.manifest import Fit, ModelEntry
from toxaudit.store.run import Run
from toxaudit.store.workspace import Workspace


@dataclass(frozen=True)
class PretrainedModel:
    source: str
    name: str | None = None
    toxic_output: str | None = None
    multi_label: bool = False
    thresholds: Mapping[str, float] = field(default_factory=dict)


def add_pretrained(workspace: Workspace, run: str, model: PretrainedModel, reporter: Reporter, *, replace: bool) -> Run:
    """Score the run with a classifier, and keep a copy of it so that it can be probed anywhere."""
    name = model.name or Path(model.source).resolve().name
    opened = workspace.open(run)
    check_new_models(opened, [name], replace=replace)
    texts, rows = opened.text.to_numpy(), np.flatnonzero(opened.rows["split"] != "train")
    with needing_torch():
        from toxaudit.scoring.encoders.pretrained import pretrained_scorer

    scorer, understood = pretrained_scorer(model.source, model.toxic_output, multi_label=model.multi_label)
    reporter.say(f"{name}: {understood}")
    kind = kind_of(scorer)
    settings = {"checkpoint": model.source, "output": understood}
    unscored = ModelEntry.model_construct(name=name, origin="checkpoint", kind=kind, settings=settings, fits=[])
    if kind != "ordinal":  # whose scale only its scores will show
        with_thresholds(opened, [unscored], {name: Scores(np.full(1, np.nan), kind)}, model.thresholds)
    scores = score_rows(scorer, texts, rows, lambda _, done, total: reporter.progress(f"{name}: scoring", done, total))
    (entry,) = with_thresholds(opened, [unscored], {name: Scores(scores, kind)}, model.thresholds)
    with workspace.writing(run, reporter.say) as writer:
        if writer.run.manifest.content_hash != opened.manifest.content_hash:
            raise UserError(f"Run '{run}' was replaced while it was being scored. Run this command again.")
        check_new_models(writer.run, [name], replace=replace)
        fit = Fit(key=digest(name, model.source, scores.tobytes()), folders=writer.store_fit(scores, scorer.save))
        entry = entry.model_copy(update={"fits": [fit]})
        for note in threshold_notes([entry], writer.run.models):
            reporter.say(note)
        writer.set_models(entry)
        return writer.run
