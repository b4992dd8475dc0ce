"""Files that a release wrote, from the demo's generated comments. Every later release must open them."""

import shutil

import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit

import toxaudit
from tests.helpers import ROOT, read_metrics
from toxaudit.store.manifest import FORMAT
from toxaudit.store.workspace import Workspace


@pytest.fixture(params=range(1, FORMAT + 1))
def stored(request, home, tmp_path):
    shutil.copytree(ROOT / "tests" / "fixtures" / f"format-{request.param}", tmp_path, dirs_exist_ok=True)
    shutil.copytree("stored", home / "stored")
    return Workspace().open("stored")


def test_a_stored_run_opens_whole_and_gives_its_figures(stored, cli, tmp_path):
    assert len(stored.text) == 300 and stored.rows["id"][0] == "0000" and set(stored.extra["channel"]) == {"generated"}
    assert stored.groups.members["muslim"].isna().any() and len(stored.model("tiny-ss").fits) == 2
    cli("audit", "stored", "--out", "out", "--resamples", 0)
    expected = read_metrics(tmp_path)
    pd.testing.assert_frame_equal(read_metrics(tmp_path / "out").loc[expected.index, expected.columns], expected)
    cli("gate", "stored", "--rules", "rules.toml")


def test_stored_weights_still_give_the_stored_scores(stored, cli):
    tested = (stored.rows["split"] == "test").to_numpy()
    stored.text[tested].to_csv("comments.csv", index=False)
    for model in ("tfidf", "tiny-ss"):
        cli("audit", "stored", "--models", model, "--out", "out", "--resamples", 0)
        cli("score", "stored", "comments.csv", "--model", model, "--out", "scored.csv")
        fitted = pd.read_csv("out/models.csv").iloc[0]
        logits = stored.scores(stored.model(model).fits[0])[tested]
        expected = expit(logits / fitted["temperature"] + fitted["offset"])
        assert pd.read_csv("scored.csv")["probability"].tolist() == approx(expected, abs=1e-4)
    assert toxaudit.load_model("model")(stored.text[tested].tolist()) == approx(expected, abs=1e-4)


def test_a_stored_run_of_batches_keeps_its_times_and_takes_another(cli, home):
    shutil.copytree(ROOT / "tests/fixtures/format-2/batches", home / "batches")
    batch = {"id": ["z"], "text": ["so"], "label": ["bad"], "m": [0.9], "when": ["19.01.2026 00:30"]}
    pd.DataFrame(batch).to_csv("batches.csv", index=False)
    cli("import", "batches.csv", "--append")
    periods = toxaudit.open_run("batches").monitor().periods.set_index("period")
    assert periods["comments"].to_dict() == {"2026-01-05": 7, "2026-01-12": 7, "2026-01-19": 1}
