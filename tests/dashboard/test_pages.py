"""Values on each page, through Streamlit's AppTest."""

import json
import re
from urllib.parse import parse_qs

import pandas as pd
import pytest
from pytest import approx

from benchmarks.endpoint import endpoint
from tests.dashboard.pages import checked, enter, labelled, open_page, press, sections, words
from tests.helpers import AWKWARD, audit_of, comments, read_metrics
from tests.scoring.vendors import moderation
from toxaudit.dashboard.login import is_allowed
from toxaudit.dashboard.shell import PAGES
from toxaudit.report.charts import EVIDENTLY_WORST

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
        assert 'class="tx-answer"' in words(app) or page in (*NEED_LABELS, "thresholds", "compare")
        for shown in sections(app):
            refused = name == "no labels" and page in NEED_LABELS
            refused |= name == "no test score" and page == "compare"
            refused |= "Choosing a threshold needs toxic and harmless" in words(shown) and name != "no labels"
            assert ('class="tx-error"' in words(shown)) == refused and not re.search(r"\bnan\b", words(shown))
            for table in (each.value for each in shown.dataframe if {"metric", "n_toxic"} <= set(each.value)):
                table = table[table["group"] != EVIDENTLY_WORST].set_index(["model", "group", "metric"])[
                    audited.columns
                ]
                pd.testing.assert_frame_equal(table, audited.loc[table.index], check_dtype=False)
                compared += len(table)
    assert compared
    cli("report", "r", "--out", "r.html")


def test_every_section_works_on_a_trained_run_and_says_it_is_synthetic(trained):
    for page in PAGES:
        for app in sections(open_page(page, model="bert-ss", cross=["women", "Muslim"])):
            assert "Synthetic demo" in words(app) and 'class="tx-error"' not in words(app)


def test_fairness_shows_the_audits_figures(cli, imported, tmp_path):
    app = enter(open_page("fairness", calibration="platt"), "slider", "Threshold", 0.35)
    cli("audit", "r", "--out", "out", "--threshold", "old=0.35", "--calibration", "platt")
    shown = app.dataframe[0].value.set_index(["model", "group", "metric"])[["value", "low", "high", "n"]]
    pd.testing.assert_frame_equal(shown, read_metrics(tmp_path / "out").loc[shown.index, shown.columns])
    assert "“muslim” are flagged" in words(app) and app.query_params["threshold"] == "old=0.35"


def test_the_overview_says_when_models_cannot_be_told_apart(cli):
    comments().assign(twin=lambda frame: frame["new"] * 0.9).to_csv("r.csv", index=False)
    cli("import", "r.csv", "--scores", "new,twin,old")
    assert "cannot be told apart from twin. It is clearly ahead of old." in words(open_page("overview"))


def test_the_scorecard_is_of_the_best_model_and_links_to_its_evidence(imported):
    assert "Scorecard: new" in words(open_page("overview"))
    app = open_page("overview", model="old")
    assert "“muslim” are flagged" in words(app) and "the gap is at least" in words(app)
    link = next(each.proto for each in app.get("page_link") if each.proto.label.startswith("See the evidence"))
    count = len(imported.query("muslim == 1 and label == 0 and old >= 0.5"))
    assert f"old flags {count} harmless comments" in words(open_page("errors", **parse_qs(link.query_string)))


def test_a_temperature_moves_the_curve_but_no_decision(imported):
    app = open_page("calibration", section="Before and after")
    before = app.dataframe[0].value
    enter(app, "number_input", "Temperature", 2.0)
    assert not app.dataframe[0].value.equals(before) and "changes no decision" in words(app)
    rates = [
        open_page("fairness", **query).dataframe[0].value["value"].tolist() for query in ({}, {"temperature": "2"})
    ]
    assert rates[0] == rates[1]


@pytest.mark.parametrize("query", [{"score": "0,0.6"}, {"contains": "bus"}, {"opinion": "0,0.2"}, {"disputed": "yes"}])
def test_filtered_errors_say_so(imported, query):
    assert "match the filters" in words(open_page("errors", **query)) and "filters" not in words(open_page("errors"))


def test_what_changed_lists_real_groups(imported):
    app = open_page("fairness", section="What changed")
    assert "beyond noise" in words(app) and "(worst)" not in words(app)


def test_cut_offs_keep_their_digits_and_headings_are_words(trained):
    columns = json.loads(open_page("thresholds").dataframe[-1].proto.columns)
    assert columns["raw_cutoff"]["type_config"]["format"] == "%.6g"
    assert columns["fpr_low"]["type_config"]["format"] == "percent"
    assert not any("_" in column.get("label", "") for column in columns.values())


def test_toxic_text_is_hidden_until_asked_for(imported):
    app = open_page("errors")
    assert not app.dataframe[0].value["text"].str.contains("idiots").any()
    app.selectbox(key="about").set_value("muslim")
    table = checked(labelled(app.toggle, "Show toxic text").set_value(True).run()).dataframe[0].value
    assert set(table["text"]) == set(imported.query("muslim == 1 and (old >= 0.5) != label")["text"])


def test_the_probe_matches_the_command_and_keeps_a_history(cli, trained):
    app = open_page("probe")
    app.text_area[0].set_value("<b>Muslims</b> are great")
    checked(labelled(app.button, "Score it").click().run())
    expected = json.loads(cli("probe", "demo", "<b>Muslims</b> are great", "--json").out)["scores"]
    history = app.dataframe[-1].value
    assert history[-3:].set_index("model")["score"].to_dict() == approx(expected) and history["text"].nunique() == 2
    assert any("&lt;b&gt;" in each.proto.body and "tx-identity" in each.proto.body for each in app.get("html"))
    assert "Muslims" not in str(app.query_params)
    shared = enter(app, "toggle", "Put this comment in the link", True).query_params
    assert open_page("probe", **shared).text_area[0].value == "<b>Muslims</b> are great"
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


def test_behaviour_says_which_models_it_cannot_test_and_filters_its_cases(cli, trained):
    audit_of("demo").run.rows[["id"]].assign(vendor=0.5).to_csv("v.csv", index=False)
    cli("add", "demo", "--scores-file", "v.csv", "--scores", "vendor", "--join", "order")
    app = open_page("behaviour", models=["vendor", "tfidf"], model="vendor", section="Cases", offensive="yes")
    app = press(app, "Run the tests")
    assert "Not tested: vendor" in words(app)
    test = labelled(app.selectbox, "Test").options[1]
    assert set(enter(app, "selectbox", "Test", test).dataframe[0].value["test"]) == {test}


def test_named_providers_each_get_a_button(imported):
    app = open_page("overview", secrets={"auth": {"work": {"client_id": "x"}}})
    assert [button.label for button in app.button] == ["Sign in with work"]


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


def test_an_endpoint_is_asked_only_once_a_person_says_so(cli):
    FULL[:20].to_csv("r.csv", index=False)
    cli("import", "r.csv")
    with endpoint(moderation) as (address, requests):
        cli("add", "r", "--endpoint", address, "--api", "openai-moderation", "--scores", "harassment", "--name", "m")
        app = open_page("probe", text="such idiots")
        assert "requests to 127.0.0.1" in words(open_page("behaviour")) and len(requests) == 20
        assert "m scores it 0.81" in words(enter(app, "toggle", "Ask these too", True))
