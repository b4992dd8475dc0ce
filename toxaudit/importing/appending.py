"""Adding a batch to a run. Rows that the run already holds may bring labels, and may differ in nothing else."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from toxaudit.data.dataset import Dataset, label_column
from toxaudit.data.import_warnings import unlabelled_warnings
from toxaudit.data.segments import DETECTED
from toxaudit.data.truth import any_of
from toxaudit.errors import UserError, unknown
from toxaudit.importing.batches import Incoming, read_batch
from toxaudit.importing.tables import ImportRequest
from toxaudit.reporter import Reporter
from toxaudit.scoring.scorer import load_scorer, score_rows
from toxaudit.stats.sample import ANY
from toxaudit.store.manifest import Batch, Manifest
from toxaudit.store.run import Run
from toxaudit.store.workspace import Workspace
from toxaudit.store.writer import RunWriter
from toxaudit.wording import counted

NEVER_CHANGE = "Stored rows never change. Give a new comment a new id, or import the corrected file with --replace."


def append_file(workspace: Workspace, request: ImportRequest, reporter: Reporter) -> Run:
    if request.replace or request.thresholds or request.terms:
        raise UserError("--append adds rows and labels alone. It goes with none of --replace, --threshold and --terms.")
    if not workspace.has(request.run):
        raise UserError(f"{unknown('run', request.run, workspace.names())} Name it with --run, or leave out --append.")
    with workspace.writing(request.run, reporter.say) as writer:
        before = _with_its_batch(writer.run)
        incoming = read_batch(writer.run, request)
        with writer.in_one_step(before):
            notes = _append(writer, incoming, reporter)
            stale, after = _unlabelled_warnings(before), writer.run.manifest
            if after.batches != before.batches:
                kept = [warning for warning in after.warnings if warning not in stale]
                writer.describe(warnings=kept + _unlabelled_warnings(after))
        for note in notes:
            reporter.say(note)
        return writer.run


def _with_its_batch(run: Run) -> Manifest:
    batches = run.manifest.batches or [Batch.of(run.rows, run.manifest.content_hash)]
    return run.manifest.model_copy(update={"batches": batches})


def _unlabelled_warnings(manifest: Manifest) -> list[str]:
    return unlabelled_warnings(*np.sum([(batch.unlabelled, batch.tested) for batch in manifest.batches], axis=0))


def _append(writer: RunWriter, incoming: Incoming, reporter: Reporter) -> list[str]:
    run, dataset = writer.run, incoming.dataset
    # Where each row is, or will be, among the run's; and whether its ratings are news.
    places, rated = np.full(len(dataset.rows), -1), np.zeros(len(dataset.rows), bool)
    starts, labelled = np.cumsum([0, *run.manifest.batch_sizes]), 0
    ids = pd.Index(dataset.rows["id"])
    for number in _batches_to_search(run.manifest, dataset):
        batch = run.batches([number])
        theirs, ours = _known_rows(batch, dataset, ids)
        if not incoming.only_labels and len(ours):
            _refuse_changes(batch, incoming, theirs, ours)
        rows, filled = _with_labels(batch, dataset.rows.iloc[theirs], ours)
        if filled.any():
            writer.set_labels(number, rows)
        places[theirs], rated[theirs] = starts[number] + ours, batch.rows["label"].isna().to_numpy()[ours]
        labelled += filled.sum()
    new = np.flatnonzero(places < 0)
    if incoming.only_labels and len(new):
        raise UserError(f"The run has no comment with the id '{ids[new[0]][:60]}', so its label cannot be joined.")
    places[new], rated[new] = starts[-1] + np.arange(len(new)), True
    notes = _add_rows(writer, incoming, new, reporter) if len(new) else []
    if dataset.ratings is not None and len(ratings := dataset.ratings[rated[dataset.ratings["row"]]]):
        writer.add_ratings(ratings.assign(row=places[ratings["row"]]))
    if not len(new) and not labelled:
        return ["The run already holds every row and label of this file, so nothing changed."]
    if len(new):
        notes.append(f"Added {counted(len(new), 'comment')}. The run now has {writer.run.manifest.rows:,}.")
    if labelled:
        notes.append(f"Joined labels to {counted(labelled, 'earlier comment')}.")
    return notes


def _batches_to_search(manifest: Manifest, dataset: Dataset) -> list[int]:
    """The one that these very rows made, or else those whose ids could be among theirs."""
    same = [at for at, batch in enumerate(manifest.batches) if batch.key == dataset.content_hash]
    if same or not manifest.has_ids:
        return same
    least, greatest = dataset.rows["id"].min(), dataset.rows["id"].max()
    return [at for at, batch in enumerate(manifest.batches) if batch.ids[0] <= greatest and least <= batch.ids[1]]


def _known_rows(batch: Run, dataset: Dataset, ids: pd.Index) -> tuple[np.ndarray, np.ndarray]:
    """Their positions among the file's rows, and among the batch's."""
    stored = batch.rows["id"]
    if not batch.manifest.has_ids or stored.equals(dataset.rows["id"]):  # ids may repeat, or be empty
        return np.arange(len(stored)), np.arange(len(stored))
    stored = stored[stored.isin(ids) & (stored != "")].drop_duplicates()
    found = pd.Index(stored).get_indexer(ids)
    return np.flatnonzero(found >= 0), stored.index.to_numpy()[found[found >= 0]]


def _refuse_changes(batch: Run, incoming: Incoming, theirs: np.ndarray, ours: np.ndarray) -> None:
    for name, stored, given in _side_by_side(batch, incoming):
        old, new = stored.iloc[ours].reset_index(drop=True), given.iloc[theirs].reset_index(drop=True)
        if (differs := (old != new) & (old.notna() | new.notna())).any():
            raise _changed(incoming.dataset.rows["id"].iloc[theirs[differs.argmax()]], name)


def _side_by_side(batch: Run, incoming: Incoming) -> Iterator[tuple[str, pd.Series, pd.Series]]:
    """Each column that came from the file, by name, as stored and as given. What toxaudit derived is left out."""
    dataset, manifest = incoming.dataset, batch.manifest
    roles = ["time", "cluster", "stratum"]
    if manifest.segment_source != DETECTED:
        roles.append("segment")
    if not (batch.rows["split"] == "train").any() and batch.rows["stratum"].nunique() < 2:
        roles += ["split", "weight"]
    for name in batch.rows.columns.intersection(roles):
        yield name, batch.rows[name], dataset.rows[name]
    if dataset.text is not None:
        yield "text", batch.text, dataset.text
    for name in manifest.group_names:
        if name not in manifest.group_terms:
            yield f"group {name}", batch.groups.members[name].fillna(False), dataset.groups.members[name].fillna(False)
    for model in batch.models.values():
        for fit in model.all_fits:
            if fit.key in incoming.scores:
                yield f"score from {model.name}", pd.Series(batch.scores(fit)), pd.Series(incoming.scores[fit.key])


def _changed(comment: str, what: str) -> UserError:
    return UserError(f"The run already has the id '{comment[:60]}', and its {what} differs here. {NEVER_CHANGE}")


def _with_labels(batch: Run, given: pd.DataFrame, ours: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
    """The batch's rows with the labels that they lacked, and which of the given rows brought one."""
    rows, filled = batch.rows.copy(), np.zeros(len(ours), bool)
    columns = [label_column(name) for name in batch.manifest.categories or [ANY]]
    for column in columns:
        labels, new = rows[column].to_numpy(copy=True), given[column].to_numpy()
        fills = np.isnan(labels[ours]) & ~np.isnan(new)
        labels[ours[fills]] = new[fills]
        if (differs := ~np.isnan(new) & (labels[ours] != new)).any():
            raise _changed(given["id"].iloc[int(differs.argmax())], "label")
        rows[column], filled = labels, filled | fills
    if filled.any() and rows["stratum"].nunique() > 1:
        raise UserError("A stratified sample's weights depend on its labels. Import the whole file with --replace.")
    return rows.assign(label=any_of(rows[columns])), filled


def _add_rows(writer: RunWriter, incoming: Incoming, new: np.ndarray, reporter: Reporter) -> list[str]:
    run, whole = writer.run, incoming.dataset
    rows = whole.rows.iloc[new].reset_index(drop=True)[run.columns_of("rows")]
    rows["position"] += run.manifest.source_rows
    if not run.manifest.has_ids:
        rows["id"] = (rows["position"] + 1).astype("str")
    groups = replace(whole.groups, members=whole.groups.members.iloc[new])
    text = None if whole.text is None else whole.text.iloc[new]
    scores, notes = {key: each[new] for key, each in incoming.scores.items()}, list(whole.messages)
    for model in run.models.values():
        for fit in [fit for fit in model.all_fits if fit.key not in scores]:
            scores[fit.key] = np.full(len(new), np.nan)
            if model.origin != "imported" and text is not None:
                scorer = load_scorer(run.folder(fit))
                scores[fit.key] = score_rows(scorer, text.to_numpy(), np.arange(len(new)), reporter.progress)
        if missing := np.isnan(scores[model.fits[0].key]).sum():
            notes.append(f"Warning: {model.name} has no score for {missing:,} of the new comments.")
    if groups.names != run.manifest.group_names:
        earlier = run.groups.members.reindex(columns=groups.names, fill_value=False).astype("boolean")
        writer.set_groups(replace(groups, members=earlier))
    added = replace(whole, rows=rows, text=text, groups=groups, extra=whole.extra.iloc[new], ratings=None)
    writer.append(added, whole.content_hash, scores)
    return notes
