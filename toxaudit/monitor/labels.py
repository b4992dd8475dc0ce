"""Whether a period's labels can speak for its traffic."""

import numpy as np
import pandas as pd
from scipy.special import logit

from toxaudit.monitor.changes import LEAST_ODDS, g_statistic
from toxaudit.monitor.summary import CELL

LABEL_METRICS = ("fpr", "fnr", "precision")
SURE = 4.5**2  # the G statistic of so many standard errors


def chosen_by_flag(trend: pd.DataFrame) -> pd.Series:
    """For each row, whether its period's labelled comments were flagged unlike the rest, as a review queue's are.

    A small group's own test is weak, so what any group or segment shows holds for the whole period.
    """
    n, w, share = (
        trend.pivot(index=CELL, columns="metric", values=name)
        .reindex(columns=["flag_rate", "prevalence", "precision"])
        .fillna(0)
        for name in ("n", "w", "share")
    )
    # Prevalence counts the labelled rows, and precision those of them that are flagged.
    labelled_share = w["precision"] / w["prevalence"]
    other_share = ((share["flag_rate"] * w["flag_rate"] - w["precision"]) / (w["flag_rate"] - w["prevalence"])).clip(
        0, 1
    )
    labelled, others = n["prevalence"], n["flag_rate"] - n["prevalence"]
    with np.errstate(invalid="ignore", divide="ignore"):
        g = g_statistic(
            *(each.to_numpy() for each in (labelled * labelled_share, labelled, others * other_share, others))
        )
        skewed = (g > SURE) & (np.abs(logit(labelled_share) - logit(other_share)) > np.log(LEAST_ODDS))
    return trend["period"].isin(n[skewed].index.get_level_values("period"))
