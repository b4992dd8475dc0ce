"""How often the findings report a gap that is not there, and how often they find one that is.

Usage: python -m benchmarks.findings_errors
"""

import numpy as np
import pandas as pd

from toxaudit.audit.findings import HARMS, WRONGLY_FLAGGED, findings_table
from toxaudit.metrics.scored import ScoredModel
from toxaudit.metrics.scores import Scores
from toxaudit.stats.design import Design
from toxaudit.stats.sample import Sample

GROUPS, ROWS_EACH, TRIALS = 24, 400, 500


def gaps_found(seed: int, first_groups_fpr: float) -> pd.DataFrame:
    """Each group has 300 harmless rows and 100 toxic. The others have an FPR of 5%, and all an FNR of 30%."""
    rng, rows = np.random.default_rng(seed), np.arange(GROUPS * ROWS_EACH)
    toxic, group = rows % 4 == 0, rows // ROWS_EACH
    flagged = rng.random(len(rows)) < np.where(toxic, 0.7, np.where(group == 0, first_groups_fpr, 0.05))
    sample = Sample(toxic, Design(np.ones(len(rows))), {str(each): group == each for each in range(GROUPS)})
    found = findings_table({"": ScoredModel(sample, Scores((flagged + rng.random(len(rows))) / 2), 0.5)})
    return found[found["kind"].isin(HARMS)]


def false_alarms(trials: int) -> float:
    return sum(len(gaps_found(seed, 0.05)) > 0 for seed in range(trials)) / trials


def power(trials: int) -> float:
    found = (gaps_found(seed, 0.15) for seed in range(trials))
    return sum(((each["kind"] == WRONGLY_FLAGGED) & (each["group"] == "0")).any() for each in found) / trials


if __name__ == "__main__":
    print(f"equal groups, any gap reported: {false_alarms(TRIALS):.1%}")
    print(f"an FPR of 15% against 5%, found: {power(TRIALS):.1%}")
