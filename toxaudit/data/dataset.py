"""From a table of text cells to the rows of a run."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from toxaudit.data import cells, import_warnings, parse
from toxaudit.data.columns import NO_HEADER, Columns, Layout, find_layout, plain_name
from toxaudit.data.groups import Groups, annotated_groups, term_groups
from toxaudit.data.labels import DROPPED, labels
from toxaudit.data.splitting import complete_split, subsample
from toxaudit.errors import UserError, listed
from toxaudit.files import digest_each
from toxaudit.text.terms import Lexicon, load_lexicon

HASHED_AT_ONCE = 100_000  # rows; part of the run format, since it changes the hash
DEGREES = ("not", "non", "no", "very", "slightly")
TOTALS = ("total", "totals", "grand total", "sum", "average", "mean")


@dataclass(frozen=True)
class Dataset:
    rows: pd.DataFrame  # id, label, split, weight, stratum, any cluster, and position in the table that it came from
    text: pd.Series | None
    groups: Groups
    extra: pd.DataFrame  # the unmapped columns, as typed
    notes: list[str]
    warnings: list[str]
    has_ids: bool
    source_rows: int
    source: str = ""
    synthetic: bool = False
    flagged_only: bool = False

    @property
    def messages(self) -> list[str]:
        return self.notes + [f"Warning: {warning}" for warning in self.warnings]

    @property
    def content_hash(self) -> str:
        """Covers what is fixed for the life of a run, and so leaves out the groups."""
        columns = [self.rows[name] for name in self.rows if name != "position"] + (
            [] if self.text is None else [self.text]
        )
        starts = range(0, len(self.rows), HASHED_AT_ONCE)
        return digest_each(column.iloc[at : at + HASHED_AT_ONCE].tolist() for column in columns for at in starts)


def build_dataset(
    table: pd.DataFrame,
    flags: Columns,
    *,
    terms: Lexicon | None = None,
    scores: Sequence[str] = (),
    split_shares: Sequence[float] | None = None,
    limit: int | None = None,
) -> Dataset:
    """With `split_shares` the rows are for training, and so need text, labels and all three splits."""
    layout = find_layout(list(table.columns), flags, scores)
    for role in ("text", "label") if split_shares else ("text",) if terms else ():
        if role not in layout.roles:
            raise UserError(
                f"Found no {role} column. Give --{role}-column one of: {listed(table.columns, 50)}. {NO_HEADER}"
            )
    if "text" not in layout.roles and not (scores or flags.label or flags.id):
        _refuse_lost_row(table)
    if "label" in layout.roles and not (flags.label or flags.toxic_values):
        _refuse_counts(table, layout.roles["label"])
    _refuse_totals(table, layout)
    label = _labels(table, layout, flags)
    notes, warnings = (
        import_warnings.column_notes(table, layout, flags),
        import_warnings.label_warnings(table, layout, flags),
    )
    dropped = label == DROPPED
    if dropped.any():
        values = listed(table.loc[dropped, layout.roles["label"]].unique())
        notes.append(f"Left out {dropped.sum():,} rows labelled {values}, which is neither toxic nor harmless.")
    kept = np.flatnonzero(~dropped)
    if not len(kept):
        raise UserError("No row is labelled toxic or harmless. Check --label-column and --toxic-values.")
    if limit:
        kept = kept[subsample(label.to_numpy()[kept], limit)]
        notes.append(f"Kept a seeded sample of {len(kept):,} rows.")
    rows = _rows(table, layout, label).iloc[kept].reset_index(drop=True).assign(position=kept)
    table = table.iloc[kept]
    text = table[layout.roles["text"]].reset_index(drop=True) if "text" in layout.roles else None
    if split_shares and text is not None:
        rows["split"] = complete_split(rows, text, split_shares, given="split" in layout.roles)
    groups = find_groups(table, layout, text, terms)
    extra = table.drop(columns=[*layout.roles.values(), *layout.groups, *scores]).reset_index(drop=True)
    warnings += _reweight_strata(rows)
    doubts = [*warnings, *import_warnings.row_warnings(rows, text)]
    notes += import_warnings.row_notes(rows, groups, extra)
    return Dataset(rows, text, groups, extra, notes, doubts, "id" in layout.roles, len(label))


def _refuse_lost_row(table: pd.DataFrame) -> None:
    """With no header, the first comment would become the columns' names."""
    recurs = any((table[name][:1000] == name).any() or re.fullmatch(r"-?\d*[.,]\d+", name) for name in table.columns)
    if recurs and any(" " in name for name in table.columns):
        raise UserError(
            f"The first row ({listed(table.columns, 4)}) looks like a comment. {NO_HEADER} "
            "Otherwise name the comments' column with --text-column."
        )


def _refuse_counts(table: pd.DataFrame, label: str) -> None:
    """Beside "Not Toxic" and "Very Toxic", "Toxic" is how many raters chose that answer."""
    kin = [name for name in table.columns if plain_name(name) in {f"{word}_{plain_name(label)}" for word in DEGREES}]
    counts = table[[label, *kin]].apply(lambda column: cells.numbers_and_strays(column)[0])
    if kin and counts.sum(axis=1).max() > 1 and (counts.fillna(0) % 1 == 0).all(axis=None):
        raise UserError(
            f"The columns {listed(counts.columns)} look like counts of votes, not labels. Add a column that says which "
            "comments are toxic, and name it with --label-column."
        )


def _refuse_totals(table: pd.DataFrame, layout: Layout) -> None:
    """A spreadsheet's last row of sums would pass for a comment, and turn 0/1 groups into categories."""
    last, label = table.iloc[-1], layout.roles.get("label")
    if label and str(last.iloc[0]).strip(" :").casefold() in TOTALS and (table[label] == last[label]).sum() == 1:
        raise UserError(f"Row {last.name} ('{last.iloc[0]}') looks like a summary of the rows above it. Delete it.")


def _labels(table: pd.DataFrame, layout: Layout, flags: Columns) -> pd.Series:
    if layout.any_of_labels:
        highest = table[layout.any_of_labels].apply(cells.numbers).max(axis=1)
        return (highest >= 0.5).astype(float).where(highest >= 0)  # -1 marks an unlabelled row
    if "label" in layout.roles:
        return labels(table[layout.roles["label"]], flags.toxic_values)
    return pd.Series(np.nan, table.index)


def _rows(table: pd.DataFrame, layout: Layout, label: pd.Series) -> pd.DataFrame:
    column = {role: table[name] for role, name in layout.roles.items()}
    numbered = pd.Series(range(1, len(table) + 1), table.index).astype("str")
    rows = pd.DataFrame(
        {
            "id": parse.ids(column.get("id", numbered)),
            "label": label,
            "split": parse.splits(column["split"]) if "split" in column else "test",
            "weight": parse.weights(column["weight"]) if "weight" in column else 1.0,
            "stratum": column["stratum"].str.strip() if "stratum" in column else "",
        }
    )
    return rows.assign(cluster=parse.clusters(column["cluster"])) if "cluster" in column else rows


def find_groups(table: pd.DataFrame, layout: Layout, text: pd.Series | None, terms: Lexicon | None) -> Groups:
    groups = annotated_groups(table, layout.groups)
    if text is None or (groups.names and not terms):
        return groups
    return groups.plus(term_groups(text, terms or load_lexicon("default"), keep_unmentioned=bool(terms)))


def _reweight_strata(rows: pd.DataFrame) -> list[str]:
    """In a stratified sample, the labelled rows of a stratum stand in for those that came back unlabelled."""
    labelled = rows["label"].notna()
    if rows["stratum"].nunique() < 2 or labelled.all() or not labelled.any():
        return []
    drawn = rows["weight"].groupby(rows["stratum"]).transform("sum")
    returned = (rows["weight"] * labelled).groupby(rows["stratum"]).transform("sum")
    lost_share = rows["weight"][returned == 0].sum() / rows["weight"].sum()
    rows.loc[labelled, "weight"] *= drawn / returned
    warnings = [
        f"{(~labelled).sum():,} sampled rows came back unlabelled, so the rest were reweighted within their strata. "
        "The figures are biased if the skipped comments differ from the others."
    ]
    if lost_share:
        empty = listed(rows.loc[returned == 0, "stratum"].unique())
        warnings.append(f"{lost_share:.1%} of the population is left out, in strata with no label at all: {empty}.")
    return warnings
