"""Where a model's scores fall, for toxic and for harmless comments."""

import numpy as np
import pandas as pd

from toxaudit.metrics.calibration_error import BIN_EDGES, BINS, bin_of
from toxaudit.metrics.scored import Scored


def distribution_table(scored: Scored) -> pd.DataFrame:
    """In the bins of the reliability diagram, stretched over their own range for ratings."""
    values, edges, rows = scored.level_values, BIN_EDGES, []
    if scored.scores.are_ratings and len(values):
        span = np.ptp(values) or 1
        values, edges = (values - values[0]) / span, values[0] + span * BIN_EDGES
    level_bins = bin_of(values)
    for group, piece in scored.slices.items():
        bins, weights, toxic = level_bins[piece.ranks], piece.group.pile.weights, piece.toxic
        for label, chosen in (("harmless" if scored.sample.labelled else "unlabelled", ~toxic), ("toxic", toxic)):
            if chosen.any():
                counts, masses = (np.bincount(bins[chosen], each, BINS) for each in (None, weights[chosen]))
                rows += [
                    (group, label, *each)
                    for each in zip(edges[:-1], edges[1:], counts, masses / masses.sum(), strict=True)
                ]
    return pd.DataFrame(rows, columns=["group", "label", "bin_from", "bin_to", "n", "share"])
