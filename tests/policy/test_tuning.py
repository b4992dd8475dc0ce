"""audit, tune and sample, from the command line."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import roc_auc_score

from benchmarks.label_sampling import measure, population
from tests.helpers import AWKWARD, SHARED, comments, needs_shared, read_metrics
from toxaudit.audit.audit import Audit, AuditSettings
from toxaudit.audit.data import Evidence
from toxaudit.store.workspace import Workspace


@pytest.fixture
def split(cli):
    frame = comments(6000).assign(split=["dev", "test"] * 3000, latino=lambda f: (f.index < 12).astype(int))
    frame.to_csv("r.csv", index=False)
    cli("import", "r.csv", "--scores", "old,new")
    return frame


def tuned(cli, *flags, code=0):
    said = cli("tune", "r", "--out", "p.json", *flags, code=code).out
    return json.loads(Path("p.nearest.json" if code else "p.json").read_text()), said


def test_calibration_is_fitted_on_validation_rows_or_marked_in_sample(cli, split, tmp_path):
    def audited(frame):
        frame.to_csv("x.csv", index=False)
        cli("import", "x.csv", "--scores", "old", "--replace")
        cli("audit", "x", "--out", "out", "--calibration", "platt", "--resamples", 0)
        return pd.read_csv("out/models.csv")["offset"].item(), read_metrics(tmp_path / "out").loc["old", "(all)", "ece"]

    offset, ece = audited(split)
    assert ece["n"] == 3000 and "in-sample" not in ece["note"]
    assert audited(split.assign(label=split["label"].mask(split["split"] == "test", 1)))[0] == offset
    assert "in-sample" in audited(split.drop(columns="split"))[1]["note"]


def test_an_unknown_group_cell_is_background_with_one_n_everywhere(cli, tmp_path):
    Path("r.csv").write_text("label,p,muslim,female\n0,.9,1,1\n0,.1,1,0\n0,.1,,1\n1,.8,0,0\n")
    cli("import", "r.csv", "--scores", "p")
    cli("audit", "r", "--out", "out", "--intersect", "muslim,female")
    metrics = read_metrics(tmp_path / "out").loc["p"]
    assert metrics.loc[("muslim", "fpr_gap"), ["value", "n"]].tolist() == [0.5, 2]
    assert metrics.loc[("muslim & female", "fpr"), ["value", "n"]].tolist() == [1, 1]
    assert pd.read_csv("out/groups.csv").loc[0, ["n", "n_unknown"]].tolist() == [2, 1]


def test_names_stay_text_in_the_terminal_and_the_csv(cli):
    names = [*AWKWARD, "\x1b[31mred"]
    comments(140).assign(group=names * 20).to_csv("r.csv", index=False)
    cli("import", "r.csv", "--scores", "old", "--group-columns", "group")
    said = cli("audit", "r", "--out", "out", "--resamples", 0).out
    assert all(name in said for name in AWKWARD) and "\x1b" not in said
    assert "'=1+1" in set(pd.read_csv("out/metrics.csv")["group"])


def test_flagged_only_is_repeated_wherever_a_rate_is_shown(cli):
    comments().to_csv("r.csv", index=False)
    cli("import", "r.csv", "--scores", "old", "--flagged-only")
    assert "not all traffic" in cli("audit", "r", "--out", "out", "--resamples", 0).out
    assert "flagged comments only" in pd.read_csv("out/metrics.csv")["note"][0]
    assert "not all traffic" in tuned(cli, "--model", "old", "--max-fpr", 0.1)[1]


def test_tune_takes_the_lowest_threshold_whose_interval_fits(cli, split):
    from scipy.stats import beta

    policy, said = tuned(cli, "--model", "new", "--max-fpr", 0.05)
    rows = split[split["split"] == "dev"]
    harmless, toxic = (np.sort(rows.loc[rows["label"] == label, "new"]) for label in (0, 1))

    def upper_bound(threshold):
        flagged = (harmless >= threshold).sum()
        return beta.ppf(0.975, flagged + 1, len(harmless) - flagged)

    assert upper_bound(policy["threshold"]) <= 0.05 < upper_bound(toxic[toxic < policy["threshold"]][-4])
    assert "binds is the overall FPR" in said and "held" in said


def test_tune_names_the_binding_group_and_those_too_small(cli, split):
    _, said = tuned(cli, "--model", "old", "--max-fpr", 0.1, "--max-group-fpr", 0.1)
    assert "binds is the FPR of “muslim”" in said and "did not bind: latino" in said


def test_limits_that_cannot_be_met_exit_1_with_the_nearest_policy(cli, split):
    policy, said = tuned(cli, "--model", "old", "--min-precision", 0.999, code=1)
    assert "cannot certify precision" in said and 0 < policy["threshold"] <= 1 and not Path("p.json").exists()


def test_prevalence_and_volume_are_used_and_saved(cli, split, tmp_path):
    usual, _ = tuned(cli, "--model", "new", "--min-precision", 0.6)
    flags = ("--prevalence", 0.05, "--daily-volume", 20_000, "--review-share", 0.1)
    rare, said = tuned(cli, "--model", "new", "--min-precision", 0.6, *flags)
    assert rare["threshold"] > usual["threshold"] + 0.2 and rare["review_threshold"] < rare["threshold"]
    assert (rare["prevalence"], rare["daily_volume"]) == (0.05, 20_000) and "Out of 20,000" in said
    cli("audit", "r", "--out", "out", "--policy", "p.json", "--resamples", 0)
    day = pd.read_csv("out/daily.csv").query("group == '(all)'").set_index("outcome")["per_day"]
    assert day["reviews"] == approx(2000, rel=0.25)


def test_a_policy_file_and_the_flag_agree(cli, imported, tmp_path):
    threshold = float(imported["old"][0])
    Path("p.json").write_text(
        json.dumps({"model": "old", "temperature": 1, "offset": 0, "threshold": threshold, "review_threshold": None})
    )
    cli("audit", "r", "--out", "a", "--policy", "p.json", "--resamples", 20)
    cli("audit", "r", "--out", "b", "--threshold", threshold, "--models", "old", "--resamples", 20)
    assert Path("a/metrics.csv").read_bytes() == Path("b/metrics.csv").read_bytes()
    assert (
        read_metrics(tmp_path / "a").loc[("old", "(all)", "flag_rate"), "value"]
        == (imported["old"] >= threshold).mean()
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"treshold": 0.4}, "treshold: unknown setting"),
        ({"threshold": 7}, "threshold: 7 is outside"),
        ({"threshold": "high"}, "threshold: Input should be a valid number"),
        ({"temperature": 0}, "temperature"),
        ({"review_threshold": 0.9}, "review_threshold"),
        ({"model": "nope"}, "no model 'nope'"),
    ],
)
def test_a_bad_policy_is_refused_with_its_key(cli, imported, change, message):
    Path("p.json").write_text(json.dumps({"model": "old", "threshold": 0.5} | change))
    assert message in cli("audit", "r", "--out", "out", "--policy", "p.json", code=2).err


@pytest.mark.parametrize(("on", "labels"), [("flag_rate", [0, 1]), ("fpr", [0]), ("recall", [1])])
def test_match_gives_the_old_models_rate(cli, split, on, labels):
    policy, _ = tuned(cli, "--model", "new", "--match", "old:0.8", "--match-on", on, "--changes", "changed.csv")
    rows = split[(split["split"] == "dev") & split["label"].isin(labels)]
    assert (rows["new"] >= policy["threshold"]).mean() == approx((rows["old"] >= 0.8).mean(), abs=0.002)
    differ = (split["split"] == "test") & ((split["new"] >= policy["threshold"]) != (split["old"] >= 0.8))
    assert pd.read_csv("changed.csv", dtype=str)["id"].tolist() == split.loc[differ, "id"].tolist()


def test_a_run_without_labels_shows_flag_rates_and_says_what_is_missing(cli, tmp_path):
    frame = comments().drop(columns="label")
    frame.to_csv("r.csv", index=False)
    cli("import", "r.csv", "--scores", "old,new")
    assert "Labels would add" in cli("audit", "r", "--out", "out").out
    defined = read_metrics(tmp_path / "out")["value"].dropna()
    assert set(defined.index.get_level_values("metric")) == {"flag_rate"}
    assert defined["old", "(all)", "flag_rate"] == (frame["old"] >= 0.5).mean()
    assert "With labels" in tuned(cli, "--model", "new", "--match", "old:0.8")[1]
    assert "--label-column" in cli("tune", "r", "--model", "new", "--out", "q", "--max-fpr", 0.1, code=2).err


@needs_shared
def test_one_perspective_version_matched_to_the_next(cli):
    file = SHARED / "perspective/wikipedia_scored.csv"
    cli("import", file, "--run", "r", "--scores", "TOXICITY@5,TOXICITY@6")
    policy, _ = tuned(cli, "--model", "TOXICITY@6", "--match", "TOXICITY@5:0.8")
    table = pd.read_csv(file)
    assert (table["TOXICITY@6"] >= policy["threshold"]).mean() == approx((table["TOXICITY@5"] >= 0.8).mean(), abs=0.01)


def test_sample_label_and_import_estimates_the_population(cli, tmp_path):
    everyone = comments(20_000)
    everyone.drop(columns="label").to_csv("all.csv", index=False)
    cli("sample", "all.csv", "--scores", "old", "--size", 1200, "--out", "s.csv")
    drawn = pd.read_csv("s.csv", dtype={"id": str})
    assert drawn["id"].nunique() == 1200 and drawn["weight"].sum() == approx(20_000)
    drawn["label"] = drawn["id"].map(everyone.set_index("id")["label"])
    drawn.loc[drawn["stratum"].str.endswith("flagged") & (drawn.index % 2 == 0), "label"] = np.nan
    drawn.to_csv("s.csv", index=False)
    assert "reweighted within their strata" in cli("import", "s.csv", "--scores", "old").out
    cli("audit", "s", "--out", "out", "--resamples", 50)
    metrics, flagged = read_metrics(tmp_path / "out").loc["old", "(all)"], everyone["old"] >= 0.5
    assert metrics.loc["flag_rate", "value"] == approx(flagged.mean())
    assert metrics.loc["recall", "low"] < flagged[everyone["label"] == 1].mean() < metrics.loc["recall", "high"]
    assert "Lower --size" in cli("sample", "all.csv", "--scores", "old", "--size", 30_000, "--out", "t.csv", code=2).err


def test_a_stratified_sample_beats_a_uniform_one_and_stays_honest():
    result = measure(population(100_000), trials=30)
    assert result["mean coverage"] >= 0.93 and result["largest bias"] < 0.02
    assert result["widest group FPR interval, against uniform"] <= 0.5
    assert result["recall interval, against uniform"] <= 1.5


def test_choosing_groups_gives_the_figures_of_a_fresh_audit(imported):
    def table(evidence, **settings):
        return Audit(evidence, AuditSettings(resamples=0, **settings)).metrics()

    used = Evidence(Workspace().open("r"))
    whole = table(used).set_index(["model", "group", "metric"])["value"]
    narrowed = table(used, groups=("female",), intersections=(("muslim", "female"),))
    assert set(narrowed["group"]) == {"(all)", "female", "muslim & female", "(worst)"}
    both = imported.query("muslim == 1 and female == 1")
    values = narrowed.set_index(["model", "group", "metric"])["value"]
    assert values["old", "muslim & female", "auc"] == pytest.approx(roc_auc_score(both["label"], both["old"]))
    assert values["old", "female", "auc"] == whole["old", "female", "auc"]
    assert table(used).set_index(["model", "group", "metric"])["value"].equals(whole)
