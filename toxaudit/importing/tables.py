"""Bring in other people's scores: as a new run, or as more models of an existing one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from toxaudit.audit.audit import Audit
from toxaudit.audit.data import AuditData
from toxaudit.audit.doubts import suspicion
from toxaudit.audit.operating_point import OperatingPoint
from toxaudit.data import limits
from toxaudit.data.columns import Columns, find_column, find_layout
from toxaudit.data.dataset import build_dataset
from toxaudit.data.groups import term_groups
from toxaudit.data.joining import JoinBy, join
from toxaudit.data.scores import ScoreRequest, error_reasons, find_scores
from toxaudit.data.tables import TableFile
from toxaudit.errors import UserError, listed
from toxaudit.files import digest
from toxaudit.importing.thresholds import threshold_notes, with_thresholds
from toxaudit.metrics.calibration import Calibration, ScoreKind
from toxaudit.metrics.scores import Scores
from toxaudit.reporter import Reporter
from toxaudit.store.manifest import Fit, ModelEntry
from toxaudit.store.run import Run
from toxaudit.store.workspace import Workspace
from toxaudit.store.writer import RunWriter, write_scores
from toxaudit.text.terms import Lexicon, load_lexicon


@dataclass(frozen=True)
class ScoresFile:
    file: TableFile
    scores: ScoreRequest
    columns: Columns = field(default_factory=Columns)
    join_by: JoinBy | None = None
    thresholds: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class ImportRequest:
    file: TableFile
    run: str
    scores: ScoreRequest
    columns: Columns = field(default_factory=Columns)
    terms: str | None = None
    flagged_only: bool = False
    replace: bool = False
    scores_file: ScoresFile | None = None  # where the scores are in a file of their own
    thresholds: Mapping[str, float] = field(default_factory=dict)


def import_file(workspace: Workspace, request: ImportRequest, reporter: Reporter) -> Run:
    workspace.path(request.run)
    table = request.file.read()
    terms = load_lexicon(request.terms) if request.terms else None
    found = find_scores(table, request.scores, request.columns.label) if request.scores.columns else None
    if request.thresholds and not found:
        raise UserError("--threshold belongs to a model, so it needs --scores.")
    dataset = build_dataset(table, request.columns, terms=terms, scores=found.columns if found else ())
    dataset = replace(dataset, source=request.file.path.name, flagged_only=request.flagged_only)
    with workspace.writing(request.run, reporter.say):
        if workspace.has(request.run) and not request.replace:
            raise UserError(
                f"Run '{request.run}' already exists. Choose another name with --run, add scores to it with "
                "toxaudit add, or discard it and its models with --replace."
            )
        notes = dataset.messages
        with workspace.creating(request.run, dataset) as writer:
            if found:
                kept = dataset.rows["position"].to_numpy()
                scores, reasons = pd.DataFrame(found.values).iloc[kept], error_reasons(table).iloc[kept]
                notes += found.notes + _store(writer, scores, reasons, request.scores.kind, request.thresholds)
            if request.scores_file:
                notes += _add_from_file(writer, request.scores_file, replace=False)
    for note in notes:
        reporter.say(note)
    return workspace.open(request.run)


def add_scores(workspace: Workspace, name: str, source: ScoresFile, reporter: Reporter, *, replace: bool) -> Run:
    workspace.open(name)
    with workspace.writing(name, reporter.say) as writer:
        for note in _add_from_file(writer, source, replace=replace):
            reporter.say(note)
        return writer.run


def add_terms(workspace: Workspace, name: str, terms: Lexicon, reporter: Reporter) -> Run:
    groups = term_groups(workspace.open(name).text, terms)
    with workspace.writing(name, reporter.say) as writer:
        writer.add_groups(groups)
        sizes = [f"{group} ({count:,} comments)" for group, count in groups.members.sum().items()]
        reporter.say(f"Added groups from identity terms: {listed(sizes)}.")
        return writer.run


def check_new_models(run: Run, names: Sequence[str], *, replace: bool) -> None:
    for name in names:
        if name in run.models and not replace:
            raise UserError(f"The run already has a model '{name}'. Give this one another --name, or add --replace.")
    limits.check(len({*run.models, *names}), limits.MODELS, "The run", "models")


def _add_from_file(writer: RunWriter, source: ScoresFile, *, replace: bool) -> list[str]:
    run, table = writer.run, source.file.read()
    found = find_scores(table, source.scores, source.columns.label)
    check_new_models(run, list(found.values), replace=replace)
    by, run_keys, file_keys = _keys(run, table, source, found.columns)
    joined = join(run_keys, file_keys, pd.DataFrame(found.values), error_reasons(table), by)
    if joined.scores.isna().all().any():
        raise UserError(
            f"No score in {source.file.path.name} matches a row of the run by {by}. The run has {by}s like "
            f"{listed(run_keys[:2])}, and the file like {listed(file_keys[:2])}. Check --id-column and --join."
        )
    return (
        found.notes
        + joined.notes
        + _store(writer, joined.scores, joined.reasons, source.scores.kind, source.thresholds)
    )


def _keys(run: Run, table: pd.DataFrame, source: ScoresFile, scores: list[str]) -> tuple[JoinBy, pd.Series, pd.Series]:
    roles = find_layout(list(table.columns), source.columns, scores).roles
    if source.join_by == "order":
        sizes = {run.manifest.source_rows: run.rows["position"], len(run.rows): pd.Series(range(len(run.rows)))}
        if len(table) not in sizes:
            raise UserError(
                f"The file has {len(table):,} rows and the run {len(run.rows):,}, so --join order cannot work."
            )
        return "order", sizes[len(table)], pd.Series(range(len(table)), table.index)
    if "id" in roles and source.join_by != "text" and (run.manifest.has_ids or source.columns.id):
        own = run.manifest.has_ids and roles["id"] not in run.extra
        ids = (
            run.rows["id"]
            if own
            else run.extra[find_column(list(run.extra.columns), roles["id"], "--id-column")].str.strip()
        )
        if len(repeated := ids[ids.duplicated() & (ids != "")]):
            raise UserError(f"The run has the id '{repeated.iloc[0]}' more than once. Use --join text or order.")
        return "id", ids, table[roles["id"]].str.strip()
    if "text" in roles and run.manifest.has_text and source.join_by != "id":
        return "text", run.text, table[roles["text"]]
    raise UserError(
        "The file and the run share no id or text to join on. Name the file's column with --id-column or "
        f"--text-column ({listed(table.columns)}), or use --join order if the rows are in the same order."
    )


def _store(
    writer: RunWriter, table: pd.DataFrame, reasons: pd.Series, kind: ScoreKind, thresholds: Mapping[str, float]
) -> list[str]:
    run, entries = writer.run, []
    scores = {name: Scores(table[name].to_numpy("float64"), kind) for name in table.columns}
    for name, each in scores.items():
        fit, notes = Fit(key=digest(name, kind, each.raw.tobytes())), _missing_notes(np.isnan(each.raw), reasons, run)
        entries.append(ModelEntry(name=name, origin="imported", kind=kind, notes=notes, fits=[fit]))
    entries = with_thresholds(entries, scores, thresholds)
    for entry in entries:
        with writer.new_folder(entry.fits[0].key) as folder:
            write_scores(folder, scores[entry.name].raw)
    writer.set_models(*entries)
    notes = [f"Models added, with {kind} scores: {listed(scores, 30)}.", *threshold_notes(entries, run.models)]
    notes += [f"{entry.name}: {note}" for entry in entries for note in entry.notes]
    return notes + _suspicions(writer.run, list(scores))


def _suspicions(run: Run, names: Sequence[str]) -> list[str]:
    data = AuditData(run)
    audit = Audit(data, tuple(OperatingPoint(name, Calibration(), 0) for name in names))
    found = {name: suspicion(model) for name, model in audit.models.items()} if len(data.test_rows) else {}
    return [f"Warning: {name}: {each.sentence}" for name, each in found.items() if each]


def _missing_notes(missing: np.ndarray, reasons: pd.Series, run: Run) -> list[str]:
    if not missing.any():
        return []
    causes = reasons[missing].replace("", "empty").value_counts()
    notes = [f"{missing.sum():,} rows have no score: {'; '.join(f'{why} ({n:,})' for why, n in causes[:5].items())}."]
    counts = {name: ((members & missing).sum(), members.sum()) for name, members in run.groups.masks.items()}
    if by_group := [f"{name} {lost:,} of {size:,}" for name, (lost, size) in counts.items() if lost]:
        notes.append(f"Missing by group: {listed(by_group, 50)}.")
    return notes
