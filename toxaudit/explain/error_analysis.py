"""Which comments a model gets wrong, and what they share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from toxaudit.audit.comments import OUTCOMES, comment_table, decided
from toxaudit.audit.data import Evidence
from toxaudit.audit.operating_point import Policy
from toxaudit.explain.mined_terms import overflagged_terms
from toxaudit.text.subjectivity import SubjectivitySource, installed_sources, subjectivities
from toxaudit.text.terms import Lexicon, load_lexicon

ERRORS = ("false positive", "false negative")
MOST_A_BOX = 500
MOST_SPREAD = 2000
MOST_MINED = 200_000


@dataclass(frozen=True)
class Filter:
    outcomes: tuple[str, ...] = ERRORS
    contains: str = ""
    score: tuple[float, float] = (-np.inf, np.inf)
    subjectivity: tuple[float, float] = (0, 1)
    only_disputed: bool = False


def outcomes(evidence: Evidence, policy: Policy, rows: np.ndarray) -> pd.DataFrame:
    """For those of these labelled rows that have a score."""
    values, _ = decided(evidence, policy, rows)
    outcome = np.array(OUTCOMES)[2 * evidence.everything.toxic[rows] + (values >= policy.threshold)]
    return pd.DataFrame({"outcome": outcome, "score": values}, rows).dropna()


def error_table(
    evidence: Evidence, policy: Policy, others: Sequence[Policy], chosen: Filter, members: np.ndarray | None = None
) -> pd.DataFrame:
    """Wrong flags, then misses, each with the surest first. `members` marks the test rows of the chosen group."""
    run, rows = evidence.run, evidence.test_rows if members is None else evidence.test_rows[members]
    table = outcomes(evidence, policy, rows)
    table = table[table["outcome"].isin(chosen.outcomes) & table["score"].between(*chosen.score)]
    if chosen.contains:
        table = table[run.text.iloc[table.index].str.lower().str.contains(chosen.contains.lower(), regex=False)]
    disagreeing = np.zeros(len(table), int)
    for other in others:
        values, _ = decided(evidence, other, table.index.to_numpy())
        disagreeing += ~np.isnan(values) & (
            (values >= other.threshold) != (table["score"].to_numpy() >= policy.threshold)
        )
    table = table.assign(models_disagreeing=disagreeing)[disagreeing >= chosen.only_disputed]
    if chosen.subjectivity != Filter.subjectivity:
        table = table.assign(subjectivity=subjectivities(run.text.iloc[table.index]))
        table = table[table["subjectivity"].between(*chosen.subjectivity)]
    return table.iloc[np.lexsort((-(table["score"] - policy.threshold).abs(), table["outcome"] != "false positive"))]


def described(evidence: Evidence, errors: pd.DataFrame) -> pd.DataFrame:
    """Rows of an error table with their ids, groups, text and subjectivity. That is the slow part."""
    table = comment_table(evidence, errors.index.to_numpy(), with_text=True).drop(columns="split").join(errors)
    unmeasured = "text" in table and "subjectivity" not in table
    return table.assign(subjectivity=subjectivities(table["text"])) if unmeasured else table


def subjectivity_boxes(evidence: Evidence, policy: Policy, source: SubjectivitySource = "textblob") -> pd.DataFrame:
    """Zhao et al.'s analysis: quartiles of subjectivity by outcome, with and without their identity terms."""
    table = outcomes(evidence, policy, evidence.test_rows).sample(frac=1, random_state=0)
    terms = Lexicon(
        {"identity": evidence.run.model(policy.model).settings.get("model_terms") or load_lexicon("paper").terms}
    )
    table["text"] = evidence.run.text.iloc[table.index]
    table["identity_term"] = np.where(terms.membership(table["text"])[:, 0], "with", "without")
    rows = []
    for key, cell in table.groupby(["outcome", "identity_term"]):
        values = subjectivities(cell["text"][:MOST_A_BOX], source)
        rows.append((*key, len(cell), len(values), np.mean(values), *np.quantile(values, [0, 0.25, 0.5, 0.75, 1])))
    columns = ["outcome", "identity_term", "n", "n_measured", "mean", "min", "q1", "median", "q3", "max"]
    return pd.DataFrame(rows, columns=columns)


def subjectivity_spread(evidence: Evidence) -> pd.DataFrame:
    """How each installed lexicon scores a seeded sample of the run's comments, in tenths."""
    texts = evidence.run.text.sample(min(MOST_SPREAD, evidence.run.manifest.rows), random_state=0)
    edges, tables = np.arange(11) / 10, []
    for source in installed_sources():
        counts, _ = np.histogram(subjectivities(texts, source), edges)
        columns = {"bin_from": edges[:-1], "bin_to": edges[1:], "n": counts, "share": counts / len(texts)}
        tables.append(pd.DataFrame({"lexicon": source} | columns))
    return pd.concat(tables, ignore_index=True)


def unlisted_terms(evidence: Evidence, policy: Policy) -> pd.DataFrame:
    """Over-flagged terms, with those that are in no group yet first. Repeated comments count once."""
    table = outcomes(evidence, policy, np.union1d(evidence.rows("validation"), evidence.test_rows))
    table = table[table["outcome"].isin(["true negative", "false positive"])]
    table = table.assign(text=evidence.run.text.iloc[table.index]).drop_duplicates("text")
    table = table.sample(min(len(table), MOST_MINED), random_state=0)
    found = overflagged_terms(table["text"].tolist(), (table["outcome"] == "false positive").to_numpy())
    listed = Lexicon(evidence.run.groups.terms)
    found["already_in"] = [
        "; ".join(sorted({g for each in listed.find(term) for g in each.groups})) for term in found["term"]
    ]
    return found.sort_values("already_in", key=lambda groups: groups != "", kind="stable", ignore_index=True)
