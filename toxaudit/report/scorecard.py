"""One model's biggest problems, in words that need no statistics."""

from dataclasses import dataclass

import pandas as pd

from toxaudit.audit.findings import ABUSE_MISSED, HARMS, POORLY_RANKED, WRONGLY_FLAGGED
from toxaudit.errors import listed
from toxaudit.stats.sample import ALL, ANY
from toxaudit.wording import counted, percent

SHOWN = 3
TITLES = {
    WRONGLY_FLAGGED: "Some groups are wrongly flagged",
    ABUSE_MISSED: "Some groups are less protected",
    POORLY_RANKED: "It is less accurate for some groups",
}
METRIC_OF = {WRONGLY_FLAGGED: "fpr", ABUSE_MISSED: "fnr", POORLY_RANKED: "auc"}
MISCALIBRATED = 0.05  # an ECE surely above this is a problem


@dataclass(frozen=True)
class Problem:
    title: str
    sentence: str
    sure: str
    metric: str  # with the group, where its evidence is
    group: str = ALL
    category: str = ANY
    segment: str = ALL


def problems(model: str, findings: pd.DataFrame, overall: pd.DataFrame) -> list[Problem]:
    """Each kind of gap between groups, then what hurts everyone. `overall` has its FPR, FNR and ECE, by metric."""
    own = findings[(findings["model"] == model) & findings["kind"].isin(HARMS)]
    gaps = [_gap(same) for _, same in own.groupby("kind", sort=False)]
    shared = overall.loc[["fnr", "fpr"]].dropna(subset="value").sort_values("low", ascending=False, kind="stable")
    errors = [_errors(str(metric), row) for metric, row in shared.iterrows() if row["value"] > 0]
    found = [*gaps, *errors[:1], *_calibration(overall.loc["ece"]), *errors[1:]]  # type: ignore[arg-type]
    return found[:SHOWN]


def _gap(same: pd.DataFrame) -> Problem:
    first, others = same.iloc[0], list(same["group"].unique()[1:])
    kind, sentence = first["kind"], first["sentence"]
    if others:
        sentence += f" Also seen for {listed(others, 4)}."
    size = f"{first['at_least']:.3f}" if kind == POORLY_RANKED else f"{100 * first['at_least']:.1f} points"
    sure = f"Beyond chance: allowing for every group and model looked at, the gap is at least {size}."
    return Problem(TITLES[kind], sentence, sure, METRIC_OF[kind], *first[["group", "category", "segment"]])


def _errors(metric: str, row: pd.Series) -> Problem:
    span, share = f"Probably between {percent(row['low'])} and {percent(row['high'])}", percent(row["value"])
    if metric == "fnr":
        sure = f"{span}, from {counted(row['n_toxic'], 'toxic comment')}."
        return Problem("Abuse gets through", f"It misses {share} of toxic comments.", sure, metric)
    sure = f"{span}, from {counted(row['n'] - row['n_toxic'], 'harmless comment')}."
    return Problem("Harmless comments are flagged", f"It flags {share} of harmless comments.", sure, metric)


def _calibration(ece: pd.Series) -> list[Problem]:
    if not ece["low"] > MISCALIBRATED:
        return []
    sentence = f"On average, a score is {100 * ece['value']:.0f} points away from the real chance of being toxic."
    sure = f"Probably between {100 * ece['low']:.0f} and {100 * ece['high']:.0f} points."
    return [Problem("Its scores are not probabilities", sentence, sure, "ece")]
