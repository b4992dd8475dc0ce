"""A model's confusion matrix and its precision-recall curve, on everyone."""

import numpy as np
import pandas as pd

from toxaudit.metrics import rates
from toxaudit.metrics.scored import Scored
from toxaudit.stats.sample import ALL
from toxaudit.stats.sorted_rows import COUNT

CURVE_POINTS = 100


def confusion_table(scored: Scored) -> pd.DataFrame:
    """Each cell's count, and its weighted share of its true class."""
    piece, threshold = scored.slices[ALL], np.array([scored.threshold])
    fpr, fnr = (np.ravel(rate.sweep(piece, threshold)) for rate in (rates.fpr, rates.fnr))
    table = pd.DataFrame([1 - fpr[[0, 2, 1]], fpr, fnr, 1 - fnr[[0, 2, 1]]], columns=["share", "low", "high"])
    cells = {"truth": ["harmless"] * 2 + ["toxic"] * 2, "decision": ["allowed", "flagged"] * 2}
    return pd.DataFrame(cells | {"n": piece.confusion(scored.threshold, COUNT).astype(int)}).join(table)


def precision_recall_table(scored: Scored) -> pd.DataFrame:
    """At thresholds spread evenly over the toxic comments' scores."""
    piece = scored.slices[ALL]
    ranks = piece.ranks[piece.toxic]
    picked = np.linspace(0, len(ranks) - 1, min(len(ranks), CURVE_POINTS)).round().astype(int)
    columns = {"threshold": np.unique(scored.level_values[ranks[picked]])}
    for name, rate in (("recall", rates.recall), ("precision", rates.precision)):
        columns |= zip((name, f"{name}_low", f"{name}_high"), rate.sweep(piece, columns["threshold"]), strict=True)
    return pd.DataFrame(columns)
