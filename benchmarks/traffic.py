"""Generated weeks of moderated comments. It imports no toxaudit, so that other tools can run on the same data."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

A_WEEK, FLAG_RATE, LABELLED, UNSCORED = 20_000, 0.05, 0.05, 0.002
MONDAY, WEEK = 1_767_571_200, 7 * 86_400  # 5 January 2026
GROUPS = [f"group {number}" for number in range(1, 25)]
SHARES = np.r_[0.03, np.geomspace(0.06, 0.002, len(GROUPS) - 1)]
LEANS = np.r_[0, np.resize([0.5, -0.3, 0.2, -0.5], len(GROUPS) - 1)]  # in log odds
# From week 4 on, in log odds: what is added for everyone, and for the first group.
CHANGES = {
    "none": (0.0, 0.0),
    "one group, 5% to 12%": (0.0, logit(0.12) - logit(FLAG_RATE)),
    "everyone, 5% to 7%": (logit(0.07) - logit(FLAG_RATE), 0.0),
}


def weeks(
    count: int, rng: np.random.Generator, change: str = "none", spread: float = 0.05, a_week: int = A_WEEK
) -> pd.DataFrame:
    """A comment is flagged at 0.5, and its score is its chance of being toxic.

    From week to week, everyone's odds of a flag vary by `spread`, each group's own by twice that, the groups' shares by
    20% and the volume by 10%. All are standard deviations on a log scale.
    """
    frames = []
    for week in range(count):
        rows, (everyone, first) = round(a_week * rng.lognormal(0, 0.1)), CHANGES[change if week >= 4 else "none"]
        members = rng.random((rows, len(GROUPS)), "float32") < SHARES * rng.lognormal(0, 0.2, len(GROUPS))
        leans = LEANS + rng.normal(0, 2 * spread, len(GROUPS))
        odds = logit(FLAG_RATE) + everyone + rng.normal(0, spread) + members @ leans + first * members[:, 0]
        score = expit(odds + rng.logistic(size=rows))
        frames.append(
            pd.DataFrame(members, columns=GROUPS).assign(
                time=MONDAY + WEEK * week + rng.integers(WEEK, size=rows),
                score=np.where(rng.random(rows) < UNSCORED, np.nan, score),
                toxic=np.where(rng.random(rows) < LABELLED, rng.random(rows) < score, np.nan),
            )
        )
    return pd.concat(frames, ignore_index=True)
