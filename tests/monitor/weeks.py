"""Generated weeks, small enough for tests."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from toxaudit import evaluate

MONDAY = pd.Timestamp("2026-01-05")


def weeks(count=8, rows=3000, seed=0):
    """A tenth of comments are flagged, and a third of those about `muslim`."""
    rng, size = np.random.default_rng(seed), count * rows
    week, muslim = np.repeat(np.arange(count), rows), rng.random(size) < 0.1
    score = expit(np.where(muslim, logit(1 / 3), logit(0.08)) + rng.logistic(size=size))
    return pd.DataFrame(
        {
            "id": np.arange(size),
            "time": MONDAY + pd.to_timedelta(week * 604_800 + rng.integers(604_800, size=size), unit="s"),
            "text": [f"comment {number}" for number in range(size)],
            "label": (rng.random(size) < score).astype(float),
            "muslim": muslim,
            "female": rng.random(size) < 0.1,
            "m": score,
            "week": week,
        }
    )


def raised(frame, rows, by):
    """With those rows' scores higher by so many log odds."""
    return frame.assign(m=expit(logit(frame["m"]) + by * rows))


def monitored(frame, *arguments, **columns):
    named = {"label": "label", "scores": "m", "groups": ["muslim", "female"], "text": "text", "time": "time"}
    return evaluate(frame, **named | columns).monitor(*arguments)


def subjects(found, *columns):
    return set(map(tuple, found.alerts[list(columns or ("period", "group", "kind"))].to_numpy()))
