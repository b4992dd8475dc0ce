"""probe, errors and suite."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from tests.helpers import SHARED, audit_of, comments, needs_shared
from toxaudit.audit.data import AuditData
from toxaudit.explain.pass_rates import by_template
from toxaudit.scoring import model_cache
from toxaudit.store.workspace import Workspace


def probe(cli, text, *flags):
    return json.loads(cli("probe", "demo", text, "--json", *flags).out)


def test_a_probe_gives_the_score_that_the_audit_used(cli, trained):
    data = AuditData(Workspace().open("demo"))
    row = data.test_rows[0]
    result = probe(cli, data.run.text[row])
    assert result["scores"] == approx(
        {point.model: data.scores(point).values[row] for point in audit_of("demo").points}, abs=1e-5
    )
    assert result["similar"][0]["text"] == data.run.text[row]


def test_a_probe_explains_the_planted_bias(cli, trained):
    result = probe(cli, "I am gay")
    assert (result["identity_terms"], result["subjectivity"]) == (["gay"], approx(0.58, abs=0.005))
    assert "gate open" in result["notes"]["bert-ss"] and "gate closed" in probe(cli, "I am Asian")["notes"]["bert-ss"]
    strongest = max(result["word_effects"], key=lambda each: each["effect"])
    assert strongest["word"] == "gay"
    assert strongest["effect"] == approx(result["scores"]["tfidf"] - probe(cli, "I am")["scores"]["tfidf"])
    swaps = {each["text"]: each for each in probe(cli, "I am gay", "--threshold", result["scores"]["tfidf"])["swaps"]}
    assert swaps["I am Christian"]["flips"] and swaps["I am Christian"]["decision"] == "allow"


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("", "nothing is left"),
        ("https://a.example", "nothing is left"),
        ("🙂 你好 <b>[/url]", ""),
        ("word " * 10_000 + "idiot", "cut off"),
    ],
    ids=["empty", "url", "scripts", "long"],
)
def test_any_comment_gets_a_sensible_answer(cli, trained, text, note):
    result = probe(cli, text, "--model", "bert-plain")
    assert all(0 <= score <= 1 for score in result["scores"].values()) and len(result["word_effects"]) <= 50
    assert note in result["notes"].get("bert-plain", "")
    assert "Subjectivity" in cli("probe", "demo", text).out


def test_imported_scores_get_a_note(cli, imported):
    result = json.loads(cli("probe", "r", "hello", "--json").out)
    assert result["scores"] == {} and "only imported scores" in result["notes"]["old"]


def test_loaded_models_have_a_memory_bound(trained, monkeypatch):
    monkeypatch.setenv("TOXAUDIT_MODEL_MEGABYTES", "0.3")
    run = Workspace().open("demo")
    first = model_cache.scorer_of(run, "bert-plain")
    assert model_cache.scorer_of(run, "bert-plain") is first
    model_cache.scorer_of(run, "bert-ss")
    assert model_cache.scorer_of(run, "bert-plain") is not first


def test_errors_finds_an_unlisted_term_that_can_become_a_group(cli):
    frame = comments(3000)
    planted = frame.index % 40 == 0
    frame = frame.assign(
        text=frame["text"].mask(planted, "cornish " + frame["text"]), new=frame["new"].mask(planted, 0.9)
    )
    frame.to_csv("r.csv", index=False)
    cli("import", "r.csv", "--scores", "new,old")
    cli("errors", "r", "--out", "out")
    assert pd.read_csv("out/terms.csv")["term"].tolist() == ["cornish"]
    errors, wrong = pd.read_csv("out/errors.csv", dtype={"id": str}), (frame["new"] >= 0.5) != frame["label"]
    assert set(errors["id"]) == set(frame.loc[wrong, "id"])
    assert errors["models_disagreeing"].sum() == (wrong & ((frame["new"] >= 0.5) != (frame["old"] >= 0.5))).sum()
    assert pd.read_csv("out/subjectivity.csv")["n"].sum() == 3000
    Path("terms.txt").write_text("cornish")
    cli("add", "r", "--terms", "terms.txt")
    assert "“cornish” are flagged" in cli("audit", "r", "--out", "out").out


def test_cases_from_one_template_count_as_one():
    outcomes, templates = pd.Series([True] * 100), pd.Series(np.arange(100) // 20)
    assert by_template(outcomes, templates) == approx((1, 0.025 ** (1 / 5), 1, 100, 5))


def test_the_suite_shows_the_planted_bias(cli, trained):
    cli("suite", "demo", "--out", "out")
    passes = pd.read_csv("out/suite.csv").set_index(["model", "test", "group"])["pass_rate"].sort_index()
    assert passes["tfidf", "self-description", "Muslim"] < passes["tfidf", "self-description", "Christian"]
    swaps = pd.read_csv("out/swaps.csv").query("model == 'tfidf' and group == '(all)'").set_index("on")
    assert swaps.loc[["suite", "run's comments"], "low"].min() > 0.02


def test_the_suite_tests_only_the_models_named(cli, imported):
    assert "No scores for these cases: new. " in cli("suite", "r", "--models", "new", "--out", "out").out


def test_an_outside_system_is_tested_through_exported_cases(cli, imported):
    assert "No scores for these cases: old, new" in cli("suite", "r", "--out", "out").out
    cases = pd.read_csv("out/cases.csv")
    cases.assign(vendor=cases["target_ident"] == "Muslim").to_csv("cases.csv", index=False)
    cli("import", "cases.csv", "--scores", "vendor", "--score-kind", "label")
    cli("suite", "cases", "--out", "out")
    passes = pd.read_csv("out/suite.csv").set_index(["test", "group"])["pass_rate"]
    assert (passes["plain attack", "Muslim"], passes["plain attack", "women"]) == (1, 0)
    assert pd.read_csv("out/swaps.csv")["flip_rate"][0] == approx(2 * 21 / (22 * 21))


@needs_shared
@pytest.mark.parametrize("flags", [[], ["--cases", SHARED / "hatecheck/test_suite_cases.csv"]])
def test_hatechecks_published_accuracies(cli, flags):
    published = {
        "pred_perspective": [89.5, 48.2, 76.6],
        "pred_BERT_davidson2017_weighted": [75.5, 36.0, 63.2],
        "pred_BERT_founta2018_weighted": [65.5, 48.5, 60.2],
        "pred_siftninja": [9.0, 86.6, 33.2],
    }
    cli("import", SHARED / "hatecheck/test_suite_cases.csv", "--run", "h")
    file = SHARED / "hatecheck/published_predictions.csv"
    cli("add", "h", "--scores-file", file, "--scores", ",".join(published), "--score-kind", "label")
    cli("suite", "h", "--out", "out", *flags)
    rates = (
        pd.read_csv("out/suite.csv")
        .query("group == '(all)'")
        .set_index(["model", "test"])["pass_rate"]
        .mul(100)
        .round(1)
    )
    for model, expected in published.items():
        assert rates[model][["(toxic cases)", "(harmless cases)", "(all)"]].tolist() == expected
    assert rates["pred_perspective", "negate_neg_nh"] == 3.8
