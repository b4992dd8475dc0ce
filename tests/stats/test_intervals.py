"""How sure the figures claim to be."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.special import expit, ndtr
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from benchmarks.interval_coverage import Population, binormal, simulate
from tests.helpers import estimates, scored
from tests.metrics.test_metrics import random_case
from toxaudit.audit.metrics_table import metrics_table
from toxaudit.metrics.registry import METRICS
from toxaudit.stats import bootstrap


@given(st.integers(1, 300), st.floats(0, 1))
def test_an_unweighted_rate_has_the_clopper_pearson_interval(n, share):
    hits = round(n * share)
    row = estimates([0] * n, [1] * hits + [0] * (n - hits)).loc["(all)", "fpr"]
    assert (row["low"], row["high"]) == approx(tuple(binomtest(hits, n).proportion_ci()), abs=1e-8)


def test_no_false_positive_in_twenty_is_not_proof_of_none():
    row = estimates([0] * 20, [0.1] * 20).loc["(all)", "fpr"]
    assert (row["low"], row["high"]) == approx((0, 0.168), abs=5e-4)


def test_a_small_gap_has_its_own_interval():
    row = estimates([0] * 40, [1, 1] + [0] * 18 + [1] + [0] * 19, {"g": [1] * 20 + [0] * 20}).loc["g", "fpr_gap"]
    assert row["value"] == approx(0.05) and row["low"] < 0 < row["high"]


def test_a_perfect_auc_on_a_small_group_is_wide():
    row = estimates([1] * 5 + [0] * 50, [0.9] * 5 + [0.1] * 50).loc["(all)", "auc"]
    assert (row["value"], row["low"]) == approx((1, 0.025 ** (1 / 5)))


@pytest.mark.parametrize("label", [0, 1])
def test_a_group_of_one_row_has_no_narrow_interval(label):
    y, p, _, _ = random_case(0, 1000)
    y[0], p[0] = label, 0.02 + 0.96 * label
    own = estimates(y, p, {"one": np.arange(1000) == 0}, resamples=500).loc["one"].dropna(subset="value")
    assert (own["high"] - own["low"]).min() > 0.6


@pytest.mark.parametrize("seed", range(3))
def test_every_interval_narrows_about_as_the_root_of_the_rows(seed):
    y, p, groups, w = random_case(seed, 400)
    small = estimates(y, p, groups, w, resamples=200).loc["(all)"]
    copies = {name: members.repeat(4) for name, members in groups.items()}
    large = estimates(y.repeat(4), p.repeat(4), copies, w.repeat(4), resamples=200).loc["(all)"]
    ratios = (large["high"] - large["low"]) / (small["high"] - small["low"])
    assert ratios.drop("nll").between(0.3, 0.68).all(), ratios  # one unseen row sets the log loss's upper bound
    assert ((small["low"] < small["value"]) & (small["value"] < small["high"])).all()


def test_a_gap_has_newcombes_interval():
    inside, outside = binomtest(9, 40).proportion_ci(), binomtest(6, 100).proportion_ci()
    flags = [1] * 9 + [0] * 31 + [1] * 6 + [0] * 94
    row = estimates([0] * 140, flags, {"g": np.arange(140) < 40}).loc["g", "fpr_gap"]
    assert row["low"] == approx(0.165 - np.hypot(0.225 - inside.low, outside.high - 0.06))
    assert row["high"] == approx(0.165 + np.hypot(inside.high - 0.225, 0.06 - outside.low))


def test_an_aucs_variance_is_delongs():
    y, p, _, _ = random_case(0)
    wins = (p[y][:, None] > p[~y]) + (p[y][:, None] == p[~y]) / 2
    expected = wins.mean(axis=1).var() / y.sum() + wins.mean(axis=0).var() / (~y).sum()
    assert (METRICS["auc"].of(scored(y, p).everyone).influence() ** 2).sum() == approx(expected)


def test_strata_remove_the_variance_between_them():
    flags, strata = np.r_[np.arange(200) < 10, np.arange(200) < 190], np.arange(400) // 200
    rate = METRICS["fpr"].of(scored([0] * 400, flags, strata=strata).everyone)
    assert (rate.influence() ** 2).sum() == approx(2 * 0.5**2 * 0.05 * 0.95 / 199)
    assert np.ptp(rate.bounds()) == approx(2 * 1.96 * np.sqrt(0.05 * 0.95 / 400), rel=0.15)


def test_the_worst_groups_interval_worked_by_hand():
    flags, first = np.r_[np.arange(50) < 20, np.arange(10) < 3], np.arange(60) < 50
    row = estimates([0] * 60, flags, {"large": first, "small": ~first}).loc["(worst)", "fpr"]
    assert row["low"] == approx(binomtest(20, 50).proportion_ci(0.975).low)  # Bonferroni
    assert row["high"] == approx(binomtest(3, 10).proportion_ci().high)  # the small one could be the worst


def test_without_resamples_only_closed_forms_have_intervals():
    low = estimates(*random_case(0)).loc["(all)", "low"]
    assert set(low.index[low.isna()]) == {"average_precision", "ece", "ece_top_label", "smooth_ece", "brier", "nll"}


def test_a_large_auc_interval_is_as_wide_as_a_plain_bootstraps():
    y, p, _, _ = random_case(0, 5000)
    draws = np.random.default_rng(0).integers(5000, size=(300, 5000))
    row = estimates(y, p).loc["(all)", "auc"]
    assert row["high"] - row["low"] == approx(3.92 * np.std([roc_auc_score(y[at], p[at]) for at in draws]), rel=0.12)


@pytest.mark.parametrize(("spread", "heavy", "n_toxic"), [(3, "", 5), (3, "", 30), (2, "low", 10), (2, "sloped", 30)])
def test_coverage_where_the_usual_methods_fail(spread, heavy, n_toxic):
    for row in simulate(Population("", *binormal(0.85, spread), heavy), n_toxic, 9 * n_toxic, trials=300):
        assert row["coverage"] >= 0.93, row


def test_the_worst_of_many_equal_groups_still_covers_the_truth():
    rng, covered = np.random.default_rng(0), []
    y, groups = np.arange(960) % 2, {str(g): np.arange(960) // 40 == g for g in range(24)}
    for _ in range(60):
        table = metrics_table({"m": scored(y, rng.normal(1.5 * y - 1), groups, kind="logit")}, ["auc", "fpr"])
        worst = table[table["group"] == "(worst)"]
        truth = np.array([ndtr(1.5 / np.sqrt(2)), ndtr(-1)])
        covered.append((worst["low"] <= truth) & (truth <= worst["high"]))
    assert np.mean(covered) >= 0.95


@pytest.mark.parametrize("shift", [0, 1])
def test_resampled_figures_and_the_bias_score_cover_the_truth(shift):
    names = ["average_precision", "bias_score", "ece", "brier", "nll"]

    def table(rows, seed, resamples):
        rng = np.random.default_rng(seed)
        z, groups = rng.normal(-1.5, 2, rows), {name: rng.random(rows) < 0.3 for name in "abc"}
        model = scored(rng.random(rows) < expit(z), z + shift, groups, kind="logit")
        return metrics_table({"m": model}, names, resamples).query("group == '(all)'").set_index("metric")

    truth = table(300_000, 0, 0)["value"]
    truth["ece"] *= shift  # a calibrated model's is exactly 0
    trials = [table(150, seed, 200) for seed in range(1, 81)]
    coverage = pd.concat([(each["low"] <= truth) & (truth <= each["high"]) for each in trials], axis=1).mean(axis=1)
    assert coverage.min() >= 0.93, coverage


def test_results_do_not_depend_on_the_number_of_cores(monkeypatch):
    tables = []
    for cores in (1, 4):
        monkeypatch.setattr(bootstrap, "cpu_count", lambda cores=cores: cores)
        tables.append(estimates(*random_case(0), resamples=400))
    pd.testing.assert_frame_equal(*tables, check_exact=True)


@pytest.mark.parametrize("strata", [None, np.arange(300) % 3])
def test_a_sweep_gives_the_tables_figures(strata):
    model, thresholds = scored(*random_case(0), strata=strata), np.array([0.2, 0.5, 0.77])
    for name in ("fpr", "precision"):
        rate = METRICS[name].estimate
        one_by_one = [rate(model.at(each).groups["a"]) for each in thresholds]
        swept = np.transpose(rate.sweep(model.groups["a"], thresholds))
        np.testing.assert_allclose(swept, [(each.value, *each.bounds()) for each in one_by_one])
