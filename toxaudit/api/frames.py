"""From a DataFrame to a run in memory, by the same code that imports a file."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import get_args

import numpy as np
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
    frame: pd.DataFrame, columns: Columns, scores: Mapping[str, str | Mapping[str, str]], kinds: Mapping[str, ScoreKind]
) -> MemoryRun:
    """`scores` has each model's column, or one for each category. No column is guessed."""
    named = {role: name for role in USUAL_NAMES if (name := getattr(columns, role)) is not None}
    lists = {"groups": columns.groups, "categories": columns.categories, "author_groups": columns.author_groups}
    score_columns = [
        name for each in scores.values() for name in (each.values() if isinstance(each, Mapping) else [each])
    ]
    _check(frame, {role: [name] for role, name in named.items()} | lists | {"scores": score_columns})
    for kind in kinds.values():
        if kind not in get_args(ScoreKind):
            raise UserError(f"score_kind: {unknown('score kind', kind, get_args(ScoreKind))}")
    for category in {name for each in scores.values() if isinstance(each, Mapping) for name in each} - {
        *columns.categories
    }:
        raise UserError(f"scores: {unknown('category', category, columns.categories)}")
    if not frame.index.is_unique:
        frame = frame.reset_index(drop=True)
    table = frame[list(dict.fromkeys(columns.named))]
    table = table.assign(
        **{name: frame[name].astype("str").fillna("") for name in (*named.values(), *columns.categories)}
    )
    table.attrs = {}
    flags = replace(
        columns, groups=columns.groups or [NO_COLUMN], **{role: named.get(role, NO_COLUMN) for role in USUAL_NAMES}
    )
    dataset = replace(build_dataset(table, flags), source="DataFrame")

    def read(model: str, column: str) -> np.ndarray:
        return parse.scores(frame[column], kinds[model]).to_numpy()[dataset.rows["position"].to_numpy()]

    values = {
        model: {key: read(model, name) for key, name in each.items()}
        if isinstance(each, Mapping)
        else read(model, each)
        for model, each in scores.items()
    }
    return MemoryRun(dataset, values, kinds)


def warn_of_unused_design(frame: pd.DataFrame, columns: Columns) -> None:
    for role in DESIGN_ROLES:
        for column in frame.columns:
            if getattr(columns, role) is None and plain_name(str(column)) in USUAL_NAMES[role]:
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
