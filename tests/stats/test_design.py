"""Weights, strata and clusters."""

import warnings

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import toxaudit
from tests.helpers import SHARED, audit_of, comments, estimates, needs_shared, scored
from tests.metrics.test_metrics import random_case
from toxaudit.data.splitting import kept_together
from toxaudit.metrics.registry import METRICS
from toxaudit.policy.tuning import halves
from toxaudit.store.workspace import Workspace


@pytest.mark.parametrize("stratified", [False, True])
def test_a_variance_equals_that_of_samplics(stratified):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from samplics import PopParam, TaylorEstimator
    rng = np.random.default_rng(0)
    clusters = rng.integers(40, size=600)
    flags, weights = rng.random(600) < rng.random(40)[clusters], rng.lognormal(size=600)
    strata = clusters % 4 if stratified else None
    theirs = TaylorEstimator(PopParam.mean)
    theirs.estimate(flags.astype(float), weights, stratum=strata, psu=clusters)
    ours = METRICS["fpr"].of(scored([0] * 600, flags, None, weights, strata=strata, clusters=clusters).everyone)
    bessel = 1 if stratified else 40 / 39  # without strata, ours is applied with the degrees of freedom
    assert (ours.value, ours.linearised().variance * bessel) == approx((theirs.point_est, theirs.variance))
    assert np.ptp(ours.bounds()) == approx(theirs.upper_ci - theirs.lower_ci, rel=0.15)


@pytest.mark.parametrize(("prevalence", "spread"), [(None, 1), (0.05, 0)])
def test_ten_copies_in_a_cluster_are_worth_one(prevalence, spread):
    one = comments(300).assign(w=np.random.default_rng(0).lognormal(0, spread, 300))
    settings = {"label": "label", "scores": ["old", "new"], "groups": "muslim", "weight": "w", "prevalence": prevalence}
    single = toxaudit.evaluate(one, **settings, threshold=0.5)
    copied = toxaudit.evaluate(one.loc[one.index.repeat(10)], **settings, threshold=0.5, cluster="id")
    for table in (lambda each: each.metrics(), lambda each: each._audit.comparison("old")):
        ours, expected = table(copied), table(single)
        assert (ours["high"] - ours["low"]).to_numpy() == approx(
            (expected["high"] - expected["low"]).to_numpy(), rel=1e-4, nan_ok=True
        )


def test_copies_change_no_interval_of_any_table(cli, tmp_path):
    one = comments(300)
    one.to_csv("one.csv", index=False)
    one.loc[one.index.repeat(10)].assign(thread=lambda f: f["id"]).to_csv("ten.csv", index=False)
    cli("import", "one.csv", "--scores", "old,new")
    assert "--cluster-column thread" in cli("import", "ten.csv", "--scores", "old,new").out
    assert (
        "too narrow"
        not in cli("import", "ten.csv", "--scores", "old,new", "--cluster-column", "thread", "--replace").out
    )
    for run in ("one", "ten"):
        cli("audit", run, "--out", run, "--baseline", "old", "--daily-volume", 1000)
    for name in ("metrics", "comparison", "comparison_matched", "daily", "reliability"):
        expected, ours = (pd.read_csv(f"{run}/{name}.csv")[["low", "high"]] for run in ("one", "ten"))
        pd.testing.assert_frame_equal(ours, expected, atol=1e-6, obj=name)


@pytest.mark.parametrize("seed", range(8))
def test_clusters_of_one_row_change_nothing_and_others_never_narrow_a_rate(seed):
    case = random_case(seed, 60)
    plain = estimates(*case)[["low", "high"]]
    pd.testing.assert_frame_equal(estimates(*case, clusters=np.arange(60))[["low", "high"]], plain, atol=0.05)
    clustered = estimates(*case, clusters=np.arange(60) // 5)
    assert not (clustered["high"] < plain["high"] - 1e-9).xs("fpr", level="metric").any()


def test_one_cluster_shows_next_to_nothing():
    row = estimates([0] * 500, np.arange(500) < 50, clusters=np.zeros(500, int)).loc["(all)", "fpr"]
    assert row["high"] - row["low"] > 0.9


def test_splits_keep_a_cluster_together(cli):
    frame = comments(900).assign(thread=[f"t{n // 6}" if n % 50 else "" for n in range(900)])
    frame.loc[7, "text"] = frame.loc[800, "text"]
    frame.to_csv("r.csv", index=False)
    cli("train", "--data", "r.csv", "--methods", "tfidf", "--cluster-column", "thread")
    rows = Workspace().open("r").rows
    assert rows[rows["cluster"] != ""].groupby("cluster")["split"].nunique().max() == 1
    assert rows[rows["cluster"] == ""]["split"].nunique() > 1 and rows["split"][7] == rows["split"][800]
    assert (rows["split"] == "test").mean() == approx(0.2, abs=0.03)
    cli("import", "r.csv", "--scores", "old", "--cluster-column", "thread", "--replace")
    split = halves(audit_of().data, ["old"])
    assert set(frame["thread"][split.choose]) & set(frame["thread"][split.report]) == {""}


def test_a_stock_reply_does_not_join_every_cluster_into_one():
    texts, clusters = np.where(np.arange(100) % 5, np.arange(100), 0), np.arange(100) // 5
    assert len(set(kept_together(texts, clusters))) == 20


@needs_shared
def test_the_known_effect_of_reddits_threads(cli, tmp_path):
    frame = pd.read_csv(SHARED / "reddit_misogyny/comments.csv")
    toxic, threads = frame["label"] == frame["label"].value_counts().idxmin(), pd.factorize(frame["thread"])[0]
    alone, together = (
        METRICS["prevalence"].of(scored(toxic, np.zeros(len(frame)), clusters=each).everyone)
        for each in (None, threads)
    )
    assert together.linearised().variance / alone.linearised().variance == approx(2.61, abs=0.01)
    assert np.ptp(together.bounds()) / np.ptp(alone.bounds()) == approx(np.sqrt(2.61), rel=0.1)
