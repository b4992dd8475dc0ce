"""Reading a file as a run's next batch: with the first file's flags, and to the same shape."""

from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from toxaudit.data import limits
from toxaudit.data.columns import NO_COLUMN, Columns, find_layout, plain_name
from toxaudit.data.dataset import Dataset, build_dataset
from toxaudit.data.groups import Groups
from toxaudit.data.replies import comments_in
from toxaudit.data.scores import FoundScores, ScoreRequest, error_reasons, find_scores, is_error_column
from toxaudit.errors import UserError, listed, unknown
from toxaudit.importing.tables import ImportRequest
from toxaudit.metrics.calibration import ScoreKind
from toxaudit.store.manifest import FirstFile
from toxaudit.store.run import Run
from toxaudit.text.terms import Lexicon

Flags = TypeVar("Flags", Columns, ScoreRequest)
ANOTHER_RUN = "A batch needs the same columns as the run. Mend the file, or import it as a run of its own."
# The flags that decide what a stored value means.
FIXED = {
    "toxic_values": "--toxic-values",
    "toxic_share": "--toxic-share",
    "timezone": "--timezone",
    "detect_language": "--detect-language",
}


@dataclass(frozen=True)
class Incoming:
    dataset: Dataset
    scores: dict[str, np.ndarray]  # by the key of each imported fit that the file has
    reading: FirstFile | None  # the run's from now on
    only_labels: bool = False  # the file has ids and labels, and nothing else


def read_batch(run: Run, request: ImportRequest) -> Incoming:
    reading = run.manifest.reading
    first = reading or FirstFile(header=[], columns=request.columns)  # format 1 kept none
    columns, scores = _over(first.columns, request.columns), _over(first.scores, request.scores)
    table = comments_in(request.file, columns, scores)
    if reading:
        reading = _with_first_labels(reading, list(table.columns), columns)
        _refuse_other_flags(run, reading.columns, columns)
        layout, present = find_layout(reading.header, reading.columns), set(table.columns)
        ids, labels = layout.roles.get("id"), layout.label_columns
        only_labels = bool(present & set(labels)) and present - {*labels, layout.roles.get("rater")} == {ids}
        # Labels may follow later, and a vendor that failed on every row sends no field of scores.
        optional = reading.header if (error_reasons(table) != "").all() else labels
        table = table.assign(**{name: "" for name in optional if name not in present and name != ids})
        if (rater := layout.roles.get("rater")) and (table[labels] == "").all(axis=None):
            table[rater] = "nobody yet"  # a comment with no rating needs no rater
        if only_labels:
            return Incoming(build_dataset(table, _of_labels(columns)), {}, reading, only_labels=True)
        later = [name for name in run.models if name in present - {*reading.header, *scores.columns}]
        if not (scores.name or scores.maximum):
            scores = replace(scores, columns=[*scores.columns, *later])
        added = set(scores.columns) - set(reading.header)
        _check_header(run, reading.header, [name for name in table.columns if name not in added])
    found = find_scores(table, scores, columns.label) if scores.columns else None
    terms = Lexicon(run.manifest.group_terms) if run.manifest.group_terms else None
    dataset = build_dataset(table, columns, terms=terms, scores=found.columns if found else ())
    _check_roles(run, dataset)
    by_fit = _by_fit(run, found, scores.kind, first.scores.model_names) if found else {}
    kept = dataset.rows["position"].to_numpy()
    extra = dataset.extra.reindex(columns=run.extra_names, fill_value="").astype("str")
    return Incoming(
        replace(dataset, groups=_groups_like(run, dataset), extra=extra),
        {key: each.to_numpy("float64")[kept] for key, each in by_fit.items()},
        reading,
    )


def _with_first_labels(reading: FirstFile, header: list[str], columns: Columns) -> FirstFile:
    """A run that began with no label column takes the first that a batch brings."""
    if find_layout(reading.header, reading.columns).label_columns or columns.categories or columns.raters:
        return reading
    named = Columns(label=columns.label, toxic_values=columns.toxic_values)
    labels = [name for name in find_layout(header, named).label_columns if name not in reading.header]
    if not labels:
        return reading
    flags = replace(reading.columns, label=columns.label, toxic_values=columns.toxic_values)
    return reading.model_copy(update={"header": [*reading.header, *labels], "columns": flags})


def _refuse_other_flags(run: Run, stored: Columns, given: Columns) -> None:
    for name, flag in (FIXED | ({"date_order": "--date-order"} if stored.date_order else {})).items():
        if _plain(getattr(given, name)) != _plain(getattr(stored, name)):
            raise UserError(f"{flag} differs from how run '{run.name}' was read. Leave it out, to use the same.")


def _by_fit(run: Run, found: FoundScores, kind: ScoreKind, first_models: list[str]) -> dict[str, pd.Series]:
    scores = {}
    for name, values in found.values.items():
        if name in first_models and name not in run.models:  # it has been removed since
            continue
        if name not in run.models:
            raise UserError(f"--scores: {unknown('model', name, run.models)} Add a new one with toxaudit add.")
        entry = run.models[name]
        if (entry.origin, entry.kind, set(entry.by_category)) != ("imported", kind, set(found.by_category)):
            raise UserError(f"The run holds another kind of scores for {name}. Check --score-kind and --scores.")
        scores[entry.fits[0].key] = values
        scores |= {fit.key: found.by_category[category] for category, fit in entry.by_category.items()}
    return scores


def _over(stored: Flags, given: Flags) -> Flags:
    """The stored flags, but for those that were given."""
    values: dict[str, Any] = {"is_batch": True}
    for flag in fields(given):
        if (value := getattr(given, flag.name)) and value != flag.default:
            values[flag.name] = value
    return replace(stored, **values)


def _plain(flag: object) -> object:
    return sorted(flag) if isinstance(flag, list | tuple) else flag


def _of_labels(columns: Columns) -> Columns:
    kept = ("id", "label", "toxic_values", "categories", "rater", "raters", "toxic_share", "is_batch")
    return Columns(groups=[NO_COLUMN], **{name: getattr(columns, name) for name in kept})


def _check_header(run: Run, first: list[str], header: list[str]) -> None:
    """Vendors' replies have columns for errors only when there was one."""
    ours, theirs = ({plain_name(name): name for name in each if not is_error_column(name)} for each in (first, header))
    _refuse(run, [ours[key] for key in ours if key not in theirs], [theirs[key] for key in theirs if key not in ours])


def _check_roles(run: Run, dataset: Dataset) -> None:
    manifest = run.manifest
    ours = _roles(run.columns_of("rows"), has_text=manifest.has_text, has_ids=manifest.has_ids)
    theirs = _roles(list(dataset.rows.columns), has_text=dataset.text is not None, has_ids=dataset.has_ids)
    if not manifest.reading:  # format 1 kept no header
        ours |= {*run.extra_names, *(name for name in manifest.group_names if name not in manifest.group_terms)}
        theirs |= {*dataset.extra, *(name for name in dataset.groups.names if name not in dataset.groups.terms)}
    _refuse(run, sorted(ours - theirs), sorted(theirs - ours))
    if "segment" in dataset.rows:
        segments = {*manifest.segments, *dataset.rows["segment"].unique()}
        limits.check(len(segments), limits.SEGMENTS, "With this batch, the run", "segments")


def _roles(columns: list[str], *, has_text: bool, has_ids: bool) -> set[str]:
    present = dict.fromkeys(columns, True) | {"text": has_text, "id": has_ids}
    return {role for role, is_there in present.items() if is_there}


def _refuse(run: Run, lacking: list[str], added: list[str]) -> None:
    problems = [f"{verb} {listed(names)}" for verb, names in (("lacks", lacking), ("adds", added)) if names]
    if problems:
        raise UserError(f"Against run '{run.name}', this file {' and '.join(problems)}. {ANOTHER_RUN}")


def _groups_like(run: Run, dataset: Dataset) -> Groups:
    """The run's groups, then any value that a column of names holds for the first time."""
    manifest, found = run.manifest, dataset.groups
    new = [
        name
        for name in found.names
        if name not in {*manifest.group_names, *found.terms, *dataset.header} and found.members[name].any()
    ]
    members = found.members.reindex(columns=[*manifest.group_names, *new], fill_value=False).astype("boolean")
    return Groups(members, manifest.group_terms, frozenset(manifest.author_groups) | (found.authors & {*new}))
