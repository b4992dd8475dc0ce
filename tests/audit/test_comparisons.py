"""Differences between models, and findings about groups."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import ndtr

from benchmarks.findings_errors import false_alarms, power
from tests.helpers import figures, scored
from tests.metrics.test_metrics import random_case
from toxaudit.audit.comparisons import Comparison, holm
from toxaudit.audit.findings import findings_table


def compare(ours, theirs, metrics, **options):
    return Comparison(ours, theirs, metrics, 100, **options).table("a", "b").set_index(["group", "metric"])


def test_a_difference_is_model_minus_baseline_on_shared_rows():
    y, p, groups, w = random_case(0)
    other = np.where(np.arange(300) < 50, np.nan, p[::-1])
    table = compare([scored(y, p, groups, w)], [scored(y, other, groups, w)], ["auc", "fpr_gap", "brier"])
    shared = np.where(np.isnan(other), np.nan, p)
    expected = figures(y, shared, groups, w)["value"] - figures(y, other, groups, w)["value"]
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
    assert (compare(ours, theirs, ["fpr"], match_flag_rate=True)["difference"] == 0).all()


def test_the_spread_of_seeds_widens_a_comparison():
    rng = np.random.default_rng(0)
    y, noise = np.arange(4000) % 2, rng.normal(size=4000)
    steady, erratic, baseline = (
        [scored(y, gap * y + noise, kind="logit") for gap in gaps] for gaps in ([1.3] * 3, [0.8, 1.3, 1.9], [1])
    )
    assert compare(steady, baseline, ["auc"])["p_value"].item() < 0.001
    assert compare(erratic, baseline, ["auc"])["p_value"].item() > 0.2


def test_equal_groups_rarely_give_a_finding():
    assert false_alarms(60) <= 0.05


def test_a_tripled_false_positive_rate_is_found():
    assert power(30) >= 0.9


def test_a_finding_reads_as_a_sentence():
    p = [1] * 190 + [0] * 810 + [1] * 60 + [0] * 940
    sentence = findings_table({"m": scored([0] * 2000, p, {"Muslim": np.arange(2000) < 1000})})["sentence"][0]
    assert sentence.endswith("“Muslim” are flagged 3.2 times as often as others: 19% against 6.0%.")


@pytest.mark.parametrize(
    ("groups", "expected"), [({}, "nothing about fairness"), ({"rare": np.arange(1000) < 4}, "Only 0.4%")]
)
def test_silence_does_not_read_as_fairness(groups, expected):
    y, p, _, _ = random_case(0, 1000)
    text = " ".join(findings_table({"m": scored(y, p, groups)})["sentence"])
    assert expected in text and "English" in text
    assert ("Too small to judge" in text) == bool(groups)
