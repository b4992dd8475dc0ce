"""Reliability curves."""

import numpy as np
from pytest import approx

from tests.helpers import estimates, scored
from tests.metrics.test_metrics import random_case
from toxaudit.metrics.reliability import Tally, binned_ece, density, smooth_curve


def tally(labels, scores, weights=None):
    return Tally.of(scored(labels, scores, weights=weights).everyone)


def test_the_live_ece_is_the_metrics_and_merging_barely_moves_it():
    y, p, _, w = random_case(0)
    exact = tally(y, p, w)
    assert binned_ece(exact, exact.raw) == approx(estimates(y, p, weights=w).loc[("(all)", "ece"), "value"])
    assert density(exact, exact.raw, 10) == approx(np.histogram(p, 10, (0, 1), weights=w)[0] / w.sum())
    rng = np.random.default_rng(0)
    p = rng.beta(1, 4, 100_000)
    exact = tally(rng.random(len(p)) < p**0.7, p)
    merged = exact.merged(5000)
    assert len(merged.raw) <= 5000 and binned_ece(merged, merged.raw) == approx(binned_ece(exact, exact.raw), abs=1e-4)


def test_the_smooth_band_holds_the_diagonal_of_a_calibrated_model_and_not_of_another():
    rng, held = np.random.default_rng(0), {1: [], 2: []}
    for _ in range(40):
        p = rng.beta(1, 2, 1500)
        for power, found in held.items():
            counts = tally(rng.random(len(p)) < p**power, p)
            curve = smooth_curve(counts, counts.raw)
            found += list(curve["predicted"].between(curve["low"], curve["high"]))
    assert np.mean(held[1]) >= 0.93 and np.mean(held[2]) < 0.3
