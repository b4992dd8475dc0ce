"""Whether the model itself changed: texts that were scored at two times should score alike.

Each period keeps the texts with the lowest hashes (a bottom-k sketch, Cohen and Kaplan 2007). That is a random sample
of them, bounded in size, which tends to hold the same texts in every period, and which merges exactly.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from toxaudit.audit.thresholds import Scale
from toxaudit.monitor.periods import DAYS, REFERENCE, Calendar
from toxaudit.store.run import Run

TEXTS_A_DAY = 3000
ROUNDING = 0.006  # of the scale; a score that is saved with two decimals moves by less
NOISE_QUANTILE = 0.95
FEWEST = 20  # texts, to say anything
LEAST_SHARE = 0.005  # of the texts; fewer that move are not worth an alert
TAIL = 1e-4


class Repeats(NamedTuple):
    """A period's texts that had been scored before. With too few, a model is neither changed nor unchanged."""

    texts: int
    moved: int
    distance: float  # the mean, of those that moved
    changed: bool
    unchanged: bool


def hashes(texts: pd.Series) -> np.ndarray:
    """Of the exact text, since a model may read case and spacing."""
    return pd.util.hash_array(texts.to_numpy(object), categorize=False)


def sketch(batch: Run, rows: pd.DataFrame, calendar: Calendar) -> pd.DataFrame:
    """Of `observed` rows: period, text, time and raw score."""
    if not batch.manifest.has_text:
        return rows[["period", "time", "raw"]][:0].assign(text=np.zeros(0, "uint64"))
    scored, texts = rows[["period", "time", "raw"]].dropna(), batch.text
    scored = scored[(texts != "").to_numpy()[scored.index]]
    return merged([scored.assign(text=hashes(texts.iloc[scored.index]))], calendar)


def merged(sketches: Sequence[pd.DataFrame], calendar: Calendar) -> pd.DataFrame:
    """With each text's latest score in each period."""
    table, most, kept = pd.concat(sketches, ignore_index=True), round(TEXTS_A_DAY * DAYS[calendar.unit]), []
    for _, rows in table.groupby("period"):
        ordered = np.sort(rows["text"].to_numpy())  # many times faster than np.unique, which hashes them
        highest = ordered[np.r_[True, ordered[1:] != ordered[:-1]]][:most][-1]
        kept.append(rows[rows["text"] <= highest].sort_values(["time", "raw"]).drop_duplicates("text", keep="last"))
    return pd.concat(kept or [table], ignore_index=True)


def rescored(sketch: pd.DataFrame, periods: pd.DataFrame) -> pd.DataFrame:
    """Each later scoring of a text, with its first since the reference began as `before`."""
    since = sketch[sketch["period"] >= periods.index[periods["status"] == REFERENCE][0]]
    since = since[since["text"].duplicated(keep=False)].sort_values("period", kind="stable")
    return since.assign(before=since.groupby("text")["raw"].transform("first"))[since["text"].duplicated()]


def verdicts(pairs: pd.DataFrame, periods: pd.DataFrame, scale: Scale) -> dict[int, Repeats]:
    """For each period that has enough of them. `pairs` has scores `before` and `after`.

    A model that samples its answers moves some scores in any period, so the reference sets both how far is far, and
    how many are many. Its calmest period does, since the model may have changed within it.
    """
    distances = (pairs["after"] - pairs["before"]).abs()
    by_period = {period: distances[pairs["period"] == period].to_numpy() for period in periods.index}
    by_period = {period: own for period, own in by_period.items() if len(own) >= FEWEST}
    tolerance, usual_share, at_most = ROUNDING * (scale.highest - scale.lowest), 0.0, 1 - NOISE_QUANTILE
    if calm := [own for period, own in by_period.items() if periods["status"][period] == REFERENCE]:
        usual = min(calm, key=np.mean)
        tolerance = max(tolerance, np.quantile(usual, NOISE_QUANTILE, method="higher"))
        usual_share, at_most = (usual > tolerance).mean(), _upper_bound((usual > tolerance).sum(), len(usual), 0.001)
    found = {}
    for period, own in by_period.items():
        moved = own[own > tolerance]
        changed = 1 - _upper_bound(len(own) - len(moved), len(own), TAIL) > max(at_most, LEAST_SHARE)
        unchanged = len(moved) <= 3 * usual_share * len(own)
        found[period] = Repeats(len(own), len(moved), moved.mean() if len(moved) else 0, changed, unchanged)
    return found


def _upper_bound(hits: int, n: int, tail: float) -> float:
    """Clopper and Pearson's."""
    return 1 if hits == n else float(betaincinv(hits + 1, n - hits, 1 - tail))
