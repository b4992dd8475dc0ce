"""Values on each page, through Streamlit's AppTest."""

import json
import re
from html import unescape
from pathlib import Path

import pandas as pd
import pytest
from pytest import approx
from streamlit.testing.v1 import AppTest

from tests.helpers import AWKWARD, ROOT, comments, read_metrics
from toxaudit.dashboard.login import is_allowed
from toxaudit.dashboard.shell import PAGES
from toxaudit.store.workspace import Workspace
from toxaudit.training import train


def open_page(page, secrets=None, **query):
    """As a deep link to a fresh server, which Streamlit runs without app.py."""
    app = AppTest.from_file(ROOT / "app.py", default_timeout=60).switch_page(f"pages/{page}.py")
    app.query_params.update(query)
    app.secrets.update(secrets or {})
    return checked(app.run())


def checked(app):
    assert not app.exception, app.exception[0].stack_trace
    return app


def words(app):
    return unescape(" ".join(each.proto.body for each in app.get("html")))


def labelled(widgets, label):
    return next(widget for widget in widgets if widget.label == label)


def sections(app):
    """Opens each section of the page in turn."""
    yield app
    for option in app.main.segmented_control[0].options[1:] if app.main.segmented_control else ():
        yield checked(app.main.segmented_control[0].set_value(option).run())


FULL = comments(400)
ODD_RUNS = {
    "thirty rows": (FULL[:30], ["--scores", "old,new"]),
    "no groups, no text, one model": (FULL[["label", "old"]], ["--scores", "old"]),
    "no labels": (FULL.drop(columns="label"), ["--scores", "old,new"]),
    "one class": (FULL.assign(label=0), ["--scores", "old,new"]),
    "ratings": (FULL.assign(old=(FULL["old"] * 7).round(), new=3), ["--scores", "old,new", "--score-kind", "ordinal"]),
    "hard labels": (FULL.assign(old=FULL["old"] > 0.5, new=0), ["--scores", "old,new", "--score-kind", "label"]),
    "missing scores": (FULL.assign(old=FULL["old"].mask(FULL["muslim"] == 1), latino=0), ["--scores", "old,new"]),
    "no test score": (FULL.assign(split=["train", "test"] * 200, old=FULL["old"][::2]), ["--scores", "old,new"]),
}


NEED_LABELS = ("calibration", "errors")


@pytest.mark.parametrize("name", ODD_RUNS)
def test_every_page_answers_on_an_odd_run_with_the_audits_numbers(cli, name, tmp_path):
    frame, flags = ODD_RUNS[name]
    frame.to_csv("r.csv", index=False)
    cli("import", "r.csv", *flags)
    cli("audit", "r", "--out", "out")
    audited, compared = read_metrics(tmp_path / "out")[["value", "low", "high", "n"]], 0
    for page in PAGES:
        app = open_page(page)
        assert 'class="tx-answer"' in words(app) or page in (*NEED_LABELS, "thresholds")
        for shown in sections(app):
            refused = name == "no labels" and page in NEED_LABELS
            refused |= name == "no test score" and "From old at" in words(shown)
            assert ('class="tx-error"' in words(shown)) == refused and not re.search(r"\bnan\b", words(shown))
            for table in (each.value for each in shown.dataframe if {"metric", "n_toxic"} <= set(each.value)):
                table = table.set_index(["model", "group", "metric"])[audited.columns]
                pd.testing.assert_frame_equal(table, audited.loc[table.index], check_dtype=False)
                compared += len(table)
    assert compared
    cli("report", "r", "--out", "r.html", "--resamples", 10)


def test_every_section_works_on_a_trained_run_and_says_it_is_synthetic(trained):
    for page in PAGES:
        for app in sections(open_page(page, model="bert-ss", cross=["women", "Muslim"])):
            assert "Synthetic demo" in words(app) and 'class="tx-error"' not in words(app)


def test_fairness_shows_the_audits_figures(cli, imported, tmp_path):
    app = open_page("fairness", calibration="platt")
    checked(app.slider(key="threshold").set_value(0.35).run())
    cli("audit", "r", "--out", "out", "--threshold", 0.35, "--calibration", "platt", "--resamples", 0)
    shown = app.dataframe[0].value.set_index(["model", "group", "metric"])[["value", "low", "high", "n"]]
    pd.testing.assert_frame_equal(shown, read_metrics(tmp_path / "out").loc[shown.index, shown.columns])
    assert "“muslim” are flagged" in words(app) and app.query_params["threshold"] == "0.35"


def test_the_overview_says_when_models_cannot_be_told_apart(cli):
    comments().assign(twin=lambda frame: frame["new"] * 0.9).to_csv("r.csv", index=False)
    cli("import", "r.csv", "--scores", "new,twin,old")
    assert "cannot be told apart from twin. It is clearly ahead of old." in words(open_page("overview"))


def test_a_temperature_moves_the_curve_but_no_decision(imported):
    app = open_page("calibration")
    before = app.dataframe[0].value
    checked(app.slider(key="temperature").set_value(2.0).run())
    assert not app.dataframe[0].value.equals(before) and "changes no decision" in words(app)
    rates = [
        open_page("fairness", **query).dataframe[0].value["value"].tolist() for query in ({}, {"temperature": "2"})
    ]
    assert rates[0] == rates[1]
    assert checked(labelled(app.button, "Reset to fitted").click().run()).slider(key="temperature").value == 1


def test_a_found_threshold_can_be_used_pinned_and_compared(cli, imported):
    cli("tune", "r", "--model", "old", "--max-fpr", 0.05, "--out", "p.json")
    threshold = json.loads(Path("p.json").read_text())["threshold"]
    app = open_page("thresholds")
    app.segmented_control[0].set_value("Compare policies").run()
    labelled(app.button, "Pin the current policy").click().run()
    app.segmented_control[0].set_value("Find me a threshold").run()
    checked(labelled(app.button, "Use this policy").click().run())
    assert float(app.query_params["threshold"]) == threshold
    checked(app.segmented_control[0].set_value("Compare policies").run())
    changed = imported[imported["old"].between(0.5, threshold, "left")]
    assert app.dataframe[-1].value["id"].tolist() == changed["id"].tolist()


def test_a_policy_file_loads(imported):
    app = open_page("thresholds").segmented_control[0].set_value("Save or load").run()
    policy = {"model": "new", "temperature": 2, "threshold": 0.7, "review_threshold": 0.4, "daily_volume": 500}
    app.file_uploader[0].set_value(("p.json", json.dumps(policy).encode(), "application/json")).run()
    checked(labelled(app.button, "Use this policy").click().run())
    assert [app.query_params[key] for key in ("model", "temperature", "review")] == ["new", "2.0", "0.4"]
    assert "Out of 500 comments a day" in words(app)


@pytest.mark.parametrize(
    "query",
    [
        {"threshold": "abc"},
        {"threshold": "7"},
        {"treshold": "0.4"},
        {"run": "nope"},
        {"models": "nope"},
        {"groups": "nope"},
    ],
)
def test_a_bad_link_is_refused_and_shows_no_figures(imported, query):
    app = open_page("fairness", **query)
    assert 'class="tx-error"' in words(app) and not app.dataframe
    assert checked(app.main.button[0].click().run()).dataframe


def test_toxic_text_is_hidden_until_asked_for(imported):
    app = open_page("errors")
    assert not app.dataframe[0].value["text"].str.contains("idiots").any()
    app.selectbox(key="errors group").set_value("muslim")
    table = checked(labelled(app.toggle, "Show toxic text").set_value(True).run()).dataframe[0].value
    assert set(table["text"]) == set(imported.query("muslim == 1 and (old >= 0.5) != label")["text"])


def test_the_probe_matches_the_command_and_keeps_a_history(cli, trained):
    app = open_page("probe")
    app.text_area[0].set_value("<b>Muslims</b> are great")
    checked(labelled(app.button, "Score it").click().run())
    expected = json.loads(cli("probe", "demo", "<b>Muslims</b> are great", "--json").out)["scores"]
    assert app.dataframe[0].value.set_index("model")["score"].to_dict() == approx(expected)
    assert any("&lt;b&gt;<mark>Muslims" in each.proto.body for each in app.get("html"))
    assert app.dataframe[-1].value["text"].nunique() == 2
    assert "Type a comment" in words(
        checked(labelled(app.text_area[0].set_value("").root.button, "Score it").click().run())
    )


def test_behaviour_runs_on_request(trained):
    app = checked(labelled(open_page("behaviour").button, "Run the tests").click().run())
    assert "It is weakest on" in words(app)
    assert all(len(each.dataframe) or each.toggle for each in sections(app))


def test_names_never_reach_an_element_that_reads_markdown(cli):
    comments(600).assign(group=AWKWARD * 100).rename(columns={"old": AWKWARD[1]}).to_csv("r.csv", index=False)
    cli("import", "r.csv", "--scores", f"{AWKWARD[1]},new", "--group-columns", "group")
    for page in PAGES:
        for app in sections(open_page(page)):
            texts = [
                each.value
                for kind in ("markdown", "caption", "subheader", "warning", "error")
                for each in app.get(kind)
            ]
            texts += [
                each.label
                for kind in ("button", "toggle", "selectbox", "expander", "download_button")
                for each in app.get(kind)
            ]
            assert not any(name in text for name in AWKWARD for text in texts)


def test_an_empty_workspace_offers_the_demo(home, monkeypatch):
    monkeypatch.setitem(train.DEMO_SETTINGS, "methods", ["tfidf"])
    app = checked(labelled(open_page("overview").button, "Build the demo").click().run())
    assert "The biggest problems" in [each.value for each in app.subheader]


def test_labels_and_scores_upload_as_two_files(home):
    frame = comments(300)
    labels = frame[["id", "text"]].assign(label=frame["label"].map({0: "kept", 1: "removed"}))
    app = open_page("data")
    for uploader, table in zip(app.file_uploader, (labels, frame[["id", "new"]][::-1]), strict=True):
        uploader.set_value(("export.csv", table.to_csv(index=False, sep=";", decimal=",").encode(), "text/csv"))
    labelled(checked(app.run()).multiselect, "Which labels mean toxic?").set_value(["removed"])
    app.checkbox[0].check()
    checked(labelled(app.button, "Import and audit").click().run())
    run = Workspace().open("export")
    assert run.rows["label"].tolist() == frame["label"].tolist()
    assert run.scores(run.model("new").fits[0]).tolist() == frame["new"].tolist()
    assert app.title[0].value == "Overview" and "not all traffic" in words(app)


@pytest.mark.parametrize("page", PAGES)
def test_no_deep_link_gets_past_the_login(imported, page):
    app = open_page(page, secrets={"auth": {"client_id": "x"}})
    assert [button.label for button in app.button] == ["Sign in"] and not app.selectbox


@pytest.mark.parametrize(
    ("user", "expected"),
    [
        ({"email": "One@a.example"}, True),
        ({"email": "any@b.example", "email_verified": True}, True),
        ({"email": "one@a.example", "email_verified": "false"}, False),
        ({"email": "two@a.example"}, False),
        ({"email": "any@notb.example"}, False),
        ({}, False),
    ],
)
def test_the_allow_list(user, expected):
    assert is_allowed(user, ["one@a.example", "@b.example"]) == expected
