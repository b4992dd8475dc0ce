"""Lining up a file of scores with the rows of a run."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

JoinBy = Literal["id", "text", "order"]


@dataclass(frozen=True)
class Joined:
    scores: pd.DataFrame  # one row for each row of the run
    reasons: pd.Series  # why a score may be missing
    notes: list[str]


def join(run_keys: pd.Series, file_keys: pd.Series, scores: pd.DataFrame, reasons: pd.Series, by: JoinBy) -> Joined:
    """A key that repeats with different scores gets none, since nothing says which is right."""
    keys = file_keys.mask(file_keys == "")
    by_key = scores.groupby(keys)
    conflicts = by_key.nunique() > 1
    in_conflict = conflicts.any(axis=1)
    reason = reasons.groupby(keys).max().mask(in_conflict, "repeated with different scores")
    matched = run_keys.isin(reason.index)
    notes = [f"Joined by {by}: {matched.sum():,} of the run's {len(run_keys):,} rows are in the file."]
    if len(strangers := file_keys[~keys.isin(run_keys)]):
        notes.append(
            f"{len(strangers):,} rows of the file match no row of the run (the first is row {strangers.index[0]})."
        )
    if repeats := keys.dropna().duplicated().sum():
        differing = f"{in_conflict.sum():,} of those keys have different scores, and so get none"
        notes.append(f"{repeats:,} rows of the file repeat an earlier {by}; {differing}.")
    return Joined(
        by_key.first().mask(conflicts).reindex(run_keys).reset_index(drop=True),
        reason.reindex(run_keys).fillna("not in the file").reset_index(drop=True),
        notes,
    )
