"""Storing where a model runs today."""

from collections.abc import Mapping, Sequence

from toxaudit.audit.data import AuditData
from toxaudit.audit.operating_point import OperatingPoint
from toxaudit.audit.thresholds import EVERY, Scale
from toxaudit.errors import UserError, listed, unknown
from toxaudit.metrics.scores import Scores
from toxaudit.reporter import Reporter
from toxaudit.store.manifest import ModelEntry
from toxaudit.store.workspace import Workspace


def checked_thresholds(scores: Mapping[str, Scores], thresholds: Mapping[str, float]) -> dict[str, float | None]:
    """Each model's, checked against its scale. Call it before anything is written."""
    for name in thresholds.keys() - {EVERY, *scores}:
        raise UserError(f"--threshold: {unknown('model', name, scores)}")
    chosen = {name: thresholds.get(name, thresholds.get(EVERY)) for name in scores}
    for name, threshold in chosen.items():
        Scale.of(scores[name]).check(name, threshold)
    return chosen


def threshold_notes(entries: Sequence[ModelEntry], before: Mapping[str, ModelEntry]) -> list[str]:
    notes = []
    for entry in entries:
        if entry.threshold is not None:
            notes.append(f"{entry.name} runs at {entry.threshold:g}, which is now its default.")
        elif entry.name in before and before[entry.name].threshold is not None:
            notes.append(
                f"{entry.name} has new scores, so its stored threshold is dropped. Give it again with --threshold."
            )
    return notes


def store_thresholds(workspace: Workspace, name: str, thresholds: Mapping[str, float], reporter: Reporter) -> None:
    """For models that the run already has."""
    workspace.open(name)
    with workspace.writing(name, reporter.say) as writer:
        data = AuditData(writer.run)
        models = data.run.models
        if EVERY in thresholds and len(models) != 1:
            raise UserError(f"Say whose threshold it is, as --threshold MODEL=T. The models are: {listed(models, 50)}.")
        entries = list(models.values()) if EVERY in thresholds else list(map(data.run.model, thresholds))
        scores = {
            each.name: data.scores(OperatingPoint(each.name, data.fitted(each.name, each.calibration), 0))
            for each in entries
        }
        chosen = checked_thresholds(scores, thresholds)
        entries = [each.model_copy(update={"threshold": chosen[each.name]}) for each in entries]
        writer.set_models(*entries)
    for note in threshold_notes(entries, {}):
        reporter.say(note)
