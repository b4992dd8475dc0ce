"""Tables behind the curves and matrices: confusion, precision against recall, and reliability."""

import numpy as np
import pandas as pd

from toxaudit.audit.audit import Audit
from toxaudit.data.frames import stacked
from toxaudit.metrics import rates
from toxaudit.metrics.reliability import Tally, reliability_curve
from toxaudit.metrics.scored import ScoredModel
from toxaudit.stats.sorted_rows import COUNT

CURVE_POINTS = 100


def confusion_table(model: ScoredModel) -> pd.DataFrame:
    """Each cell's count, and its weighted share of its true class."""
    everyone, threshold = model.everyone, np.array([model.threshold])
    fpr, fpr_low, fpr_high = np.ravel(rates.fpr.sweep(everyone, threshold))
    fnr, fnr_low, fnr_high = np.ravel(rates.fnr.sweep(everyone, threshold))
    tn, fp, fn, tp = everyone.confusion(model.threshold, COUNT).astype(int)
    rows = [
        ("harmless", "allowed", tn, 1 - fpr, 1 - fpr_high, 1 - fpr_low),
        ("harmless", "flagged", fp, fpr, fpr_low, fpr_high),
        ("toxic", "allowed", fn, fnr, fnr_low, fnr_high),
        ("toxic", "flagged", tp, 1 - fnr, 1 - fnr_high, 1 - fnr_low),
    ]
    return pd.DataFrame(rows, columns=["truth", "decision", "n", "share", "low", "high"])


def precision_recall_table(model: ScoredModel) -> pd.DataFrame:
    """At thresholds spread evenly over the toxic comments' scores."""
    everyone = model.everyone
    ranks = everyone.ranks[everyone.toxic]
    picked = np.linspace(0, len(ranks) - 1, min(len(ranks), CURVE_POINTS)).round().astype(int)
    thresholds = np.unique(model.level_values[ranks[picked]])
    recall, precision = rates.recall.sweep(everyone, thresholds), rates.precision.sweep(everyone, thresholds)
    return pd.DataFrame({"threshold": thresholds} | recall.columns("recall") | precision.columns("precision"))


def reliability_table(audit: Audit) -> pd.DataFrame:
    curves = {
        (name, group.name): reliability_curve(Tally.of(group), group.probabilities)
        for name, model in audit.models.items()
        for group in model.groups.values()
        if model.scores.are_probabilities and model.sample.labelled and group.n
    }
    if not curves:
        return pd.DataFrame(columns=["model", "group"], dtype="str")
    return stacked(curves, "model", "group")
