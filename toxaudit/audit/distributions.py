"""Where a model's scores fall, for toxic and for harmless comments."""

import numpy as np
import pandas as pd

from toxaudit.metrics.calibration_error import BIN_EDGES, BINS, bin_of
from toxaudit.metrics.scored import ScoredModel


def distribution_table(model: ScoredModel) -> pd.DataFrame:
    """In the bins of the reliability diagram, stretched over their own range for ordinal scores."""
    values, edges, rows = model.level_values, BIN_EDGES, []
    if model.scores.is_ordinal and len(values):
        span = np.ptp(values) or 1
        values, edges = (values - values[0]) / span, values[0] + span * BIN_EDGES
    level_bins = bin_of(values)
    for group in model.groups.values():
        bins, toxic = level_bins[group.ranks], group.toxic
        for label, chosen in (("harmless" if model.sample.labelled else "unlabelled", ~toxic), ("toxic", toxic)):
            if chosen.any():
                counts = np.bincount(bins[chosen], minlength=BINS)
                weights = np.bincount(bins[chosen], group.rows.weights[chosen], BINS)
                shares = weights / weights.sum()
                rows += [(group.name, label, edges[at], edges[at + 1], counts[at], shares[at]) for at in range(BINS)]
    return pd.DataFrame(rows, columns=["group", "label", "bin_from", "bin_to", "n", "share"])
