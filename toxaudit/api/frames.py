"""From a DataFrame to a run in memory, by the same code that imports a file."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import get_args

import pandas as pd

from toxaudit.data import parse
from toxaudit.data.columns import NO_COLUMN, USUAL_NAMES, Columns, plain_name
from toxaudit.data.dataset import build_dataset
from toxaudit.errors import UserError, unknown
from toxaudit.metrics.calibration import ScoreKind
from toxaudit.store.memory import MemoryRun

DESIGN_ROLES = ("split", "weight", "stratum")  # left out in silence, these would change every estimate


def names_in(given: str | Sequence[str] | None) -> list[str]:
    return [given] if isinstance(given, str) else list(() if given is None else given)


def run_of(
    frame: pd.DataFrame,
    roles: Mapping[str, str | None],
    groups: Sequence[str],
    kinds: Mapping[str, ScoreKind],
    toxic_values: Sequence[str],
) -> MemoryRun:
    """`kinds` names the score columns. Nothing is guessed: a role with no column stays empty."""
    named = {role: name for role, name in roles.items() if name is not None}
    _check(frame, {role: [name] for role, name in named.items()} | {"groups": groups, "scores": list(kinds)})
    for kind in kinds.values():
        if kind not in get_args(ScoreKind):
            raise UserError(f"score_kind: {unknown('score kind', kind, get_args(ScoreKind))}")
    if not frame.index.is_unique:
        frame = frame.reset_index(drop=True)
    table = frame[list(dict.fromkeys([*named.values(), *groups]))]
    table = table.assign(**{name: frame[name].astype("str").fillna("") for name in named.values()})
    table.attrs = {}
    flags = Columns(
        toxic_values=toxic_values,
        groups=groups or [NO_COLUMN],
        **{role: named.get(role, NO_COLUMN) for role in USUAL_NAMES},
    )
    dataset = replace(build_dataset(table, flags), source="DataFrame")
    kept = dataset.rows["position"].to_numpy()
    scores = {name: parse.scores(frame[name], kind).to_numpy()[kept] for name, kind in kinds.items()}
    return MemoryRun(dataset, scores, kinds)


def warn_of_unused_design(frame: pd.DataFrame, roles: Mapping[str, str | None]) -> None:
    for role in DESIGN_ROLES:
        for column in frame.columns:
            if roles[role] is None and plain_name(str(column)) in USUAL_NAMES[role]:
                warnings.warn(f"The column '{column}' is not used. To use it, pass {role}='{column}'.", stacklevel=4)


def _check(frame: pd.DataFrame, columns: Mapping[str, Sequence[str]]) -> None:
    if not isinstance(frame, pd.DataFrame):
        raise UserError(f"frame must be a pandas DataFrame, not {type(frame).__name__}.")
    if frame.empty:
        raise UserError("frame has no rows.")
    if not columns["scores"]:
        raise UserError("scores must name at least one column.")
    for argument, names in columns.items():
        for name in names:
            if not isinstance(name, str):
                raise UserError(f"{argument} takes the names of columns, as strings, not {type(name).__name__}.")
            if name not in frame.columns:
                raise UserError(f"{argument}: {unknown('column', name, frame.columns)}")
            if (frame.columns == name).sum() > 1:
                raise UserError(f"{argument}: the frame has several columns named '{name}'. Rename all but one.")
