"""Hugging Face classifiers in, and trained models out."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from toxaudit.audit.operating_point import Policy
from toxaudit.errors import UserError
from toxaudit.files import digest, staged
from toxaudit.importing.tables import check_new_models
from toxaudit.policy.files import POLICY_FILE, policy_json
from toxaudit.reporter import Reporter
from toxaudit.scoring.scorer import score_rows
from toxaudit.store.manifest import Fit, ModelEntry
from toxaudit.store.run import SCORES, Run
from toxaudit.store.workspace import Workspace
from toxaudit.store.writer import write_scores


@dataclass(frozen=True)
class Checkpoint:
    source: str
    name: str | None = None
    toxic_output: str | None = None
    multi_label: bool = False


def add_checkpoint(workspace: Workspace, run: str, checkpoint: Checkpoint, reporter: Reporter, *, replace: bool) -> Run:
    """Score the run with a classifier, and keep a copy of it so that it can be probed anywhere."""
    name = checkpoint.name or Path(checkpoint.source).resolve().name
    opened = workspace.open(run)
    check_new_models(opened, [name], replace=replace)
    texts, rows = opened.text.to_numpy(), np.flatnonzero(opened.rows["split"] != "train")
    from toxaudit.scoring.encoders.pretrained import outside_scorer

    scorer, understood = outside_scorer(checkpoint.source, checkpoint.toxic_output, multi_label=checkpoint.multi_label)
    reporter.say(f"{name}: {understood}")
    scores = score_rows(scorer, texts, rows, lambda _, done, total: reporter.progress(f"{name}: scoring", done, total))
    with workspace.writing(run, reporter.say) as writer:
        if writer.run.manifest.content_hash != opened.manifest.content_hash:
            raise UserError(f"Run '{run}' was replaced while it was being scored. Run this command again.")
        check_new_models(writer.run, [name], replace=replace)
        key = digest(name, checkpoint.source, scores.tobytes())
        with writer.new_folder(key) as folder:
            scorer.save(folder)
            write_scores(folder, scores)
        settings = {"checkpoint": checkpoint.source, "output": understood}
        writer.set_models(
            ModelEntry(name=name, origin="checkpoint", kind="logit", settings=settings, fits=[Fit(key=key)])
        )
        return writer.run


def export_model(run: Run, policy: Policy, out: Path) -> str:
    """Write the model's files and its policy, and say how to use them."""
    entry = run.model(policy.model)
    if entry.origin == "imported":
        raise UserError(f"'{entry.name}' is only imported scores, so there is no model to export.")
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise UserError(f"{out} already exists and is not empty. Give --out a new folder.")
    with staged(out) as staging:
        shutil.copytree(run.folder(entry.fits[0].key), staging, ignore=shutil.ignore_patterns(SCORES, "curve.json"))
        (staging / POLICY_FILE).write_bytes(policy_json(policy, run))
    usage = f"Exported {entry.name}. toxaudit.load_model({str(out)!r})(texts) gives its calibrated probabilities."
    if not (out / "reading.json").exists():
        return usage
    reading = json.loads((out / "reading.json").read_bytes())
    if reading["token"]:
        return f"{usage} It needs its subjectivity token, so transformers alone would give different scores."
    steps = f"cleaning '{reading['cleaning']}' and {reading['max_tokens']} tokens"
    return f"{usage} It also loads in transformers, which gives the uncalibrated score, after {steps}."
