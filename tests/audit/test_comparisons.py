"""Differences between models."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import ndtr
from scipy.stats import t as student

from tests.helpers import estimates, scored
from tests.metrics.test_metrics import random_case
from toxaudit.audit.comparisons import Comparison, at_same_flag_rate, on_shared_rows
from toxaudit.stats.differences import holm


def compare(ours, theirs, metrics):
    return Comparison(*on_shared_rows(ours, theirs), metrics, 100).table("a", "b").set_index(["group", "metric"])


def test_a_difference_is_model_minus_baseline_on_shared_rows():
    y, p, groups, w = random_case(0)
    other = np.where(np.arange(300) < 50, np.nan, p[::-1])
    table = compare([scored(y, p, groups, w)], [scored(y, other, groups, w)], ["auc", "fpr_gap", "brier"])
    shared = np.where(np.isnan(other), np.nan, p)
    expected = estimates(y, shared, groups, w)["value"] - estimates(y, other, groups, w)["value"]
    assert table["difference"].to_numpy() == approx(expected[table.index].to_numpy())
    assert table.loc[("(all)", "auc"), "n"] == 250
    assert table.loc[("(all)", "auc"), "p_value"] < 0.001
    assert (table["p_adjusted"] >= table["p_value"]).all()


def test_a_model_does_not_differ_from_itself():
    model = [scored(*random_case(0))]
    table = compare(model, model, ["auc", "fpr", "ece", "bias_score"])
    assert (table["difference"] == 0).all() and (table["p_value"] == 1).all() and (table["low"] < 0).all()


def test_holm_worked_by_hand():
    assert holm(pd.Series([0.04, 0.01, 0.03])).tolist() == approx([0.06, 0.03, 0.06])


@pytest.mark.parametrize("n_toxic", [5, 30, 300])
def test_paired_intervals_cover_the_true_difference(n_toxic):
    rng, y, covered = np.random.default_rng(0), np.arange(4 * n_toxic) < n_toxic, []
    truth = np.array([ndtr(2 / np.sqrt(2)) - ndtr(1.5 / np.sqrt(2)), ndtr(-1) - ndtr(-0.5)])
    for _ in range(200):
        common = 0.8 * rng.normal(size=len(y))
        a, b = ([scored(y, gap * y - 1 + common + 0.6 * rng.normal(size=len(y)), kind="logit")] for gap in (2, 1.5))
        comparison = Comparison(a, b, ["auc", "fnr"], 0)
        low, high = np.transpose([comparison.differences(name)["(all)"].bounds() for name in ("auc", "fnr")])
        covered.append((low <= truth) & (truth <= high))
    assert np.mean(covered, axis=0).min() >= 0.93


def test_a_shifted_copy_is_the_same_model_at_a_matched_flag_rate():
    y, p, groups, _ = random_case(0)
    ours, theirs = [scored(y, p - 0.8, groups, kind="logit")], [scored(y, p - 0.5, groups, kind="logit")]
    assert compare(ours, theirs, ["fpr"]).loc[("(all)", "fpr"), "difference"] < -0.1
    assert (at_same_flag_rate(ours, theirs, ["fpr"], 0).table("a", "b")["difference"] == 0).all()


def test_the_spread_of_seeds_widens_a_comparison():
    rng = np.random.default_rng(0)
    y, noise = np.arange(4000) % 2, rng.normal(size=4000)
    steady, erratic, baseline = (
        [scored(y, gap * y + noise, kind="logit") for gap in gaps] for gaps in ([1.3] * 3, [0.8, 1.3, 1.9], [1])
    )
    assert compare(steady, baseline, ["auc"])["p_value"].item() < 0.001
    assert compare(erratic, baseline, ["auc"])["p_value"].item() > 0.2


def test_a_paired_rate_has_mcnemars_variance_and_one_unseen_row():
    ours, theirs = np.arange(400) < 100, (np.arange(400) >= 30) & (np.arange(400) < 110)
    row = compare([scored([0] * 400, ours)], [scored([0] * 400, theirs)], ["fpr"]).iloc[0]
    error = np.sqrt((40 / 400 - 0.05**2) / 400 + 1 / 401**2)
    assert row["difference"] == approx(0.05)
    assert row["high"] - 0.05 == approx(student.ppf(0.975, 399) * error + 0.5 / 401)
    assert row["p_value"] == approx(2 * student.sf((0.05 - 0.5 / 401) / error, 399))
