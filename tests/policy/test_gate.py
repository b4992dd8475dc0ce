"""The gate, the report and the exported files."""

import io
import json
import re
import shlex
import zipfile
from html import escape
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt

from tests.helpers import AWKWARD, comments, scored
from toxaudit.audit.audit import Audit, AuditSettings
from toxaudit.audit.data import Evidence
from toxaudit.metrics import rates
from toxaudit.policy.gate import starting_rules
from toxaudit.policy.rules import Rule, judge
from toxaudit.report.export import FILES, export_files, zipped
from toxaudit.store.workspace import Workspace


def gate(cli, rules, code, *flags, head='model = "old"\nthreshold = 0.5'):
    tables = ("[[rule]]\n" + "\n".join(f"{key} = {json.dumps(value)}" for key, value in rule.items()) for rule in rules)
    Path("rules.toml").write_text("\n".join([head, *tables]))
    return cli("gate", "r", "--rules", "rules.toml", *flags, code=code)


PASSES = {"metric": "auc", "min": 0.8}
FAILS = {"metric": "fpr", "group": "(each)", "max": 0.25}
UNSURE = {"metric": "fpr", "group": "muslim", "max": 0.45}


@pytest.mark.parametrize(
    ("rules", "code"),
    [
        ([PASSES], 0),
        ([PASSES, UNSURE], 3),
        ([UNSURE, FAILS], 1),
        ([{"metric": "fpr", "group": "(worst)", "max": 0.25}], 1),
        ([{"metric": "ece", "group": "muslim & female", "max": 0.9}], 0),
        ([{"metric": "auc", "baseline": "new", "min": 0}], 1),
        ([{"metric": "auc", "baseline": "new", "min": -0.2, "max": 0}], 0),
    ],
)
def test_exits(cli, imported, rules, code):
    said = gate(cli, rules, code).out
    assert ("more labelled comments" in said) == (UNSURE in rules)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (PASSES | {"group": "muslem"}, "no group 'muslem'"),
        (PASSES | {"metric": "accurasy"}, "no 'accurasy'"),
        (PASSES | {"baseline": "nope"}, "no model 'nope'"),
        (PASSES | {"maximum": 1}, "rule 1 maximum: unknown setting"),
        ({"metric": "auc"}, "min or max"),
        ({"metric": "fpr", "max": 5}, "5% as 0.05"),
        ({"metric": "bpsn_auc", "min": 0.5}, "no value for (all)"),
    ],
)
def test_a_bad_rule_is_an_error_never_a_pass(cli, imported, rule, message):
    assert message in gate(cli, [rule], 2).err


@pytest.mark.parametrize("group", ["latino", "(each)", "(worst)"])
def test_an_undefined_figure_lacks_evidence(cli, group):
    comments().assign(latino=lambda frame: 1 - frame["label"]).to_csv("r.csv", index=False)
    cli("import", "r.csv", "--scores", "old")
    assert "undefined" in gate(cli, [{"metric": "fnr", "group": group, "max": 0.99}], 3).out


def fpr_of(hits, rows):
    return rates.fpr(scored([0] * rows, np.arange(rows) < hits).slices["(all)"])


def test_noise_alone_rarely_fails_many_groups():
    rng, rule = np.random.default_rng(0), Rule(metric="fpr", max=0.1)
    verdicts = {hits: judge(rule, fpr_of(hits, 300), 300, among=24).verdict for hits in range(80)}
    assert np.mean([any(verdicts[hits] == "fail" for hits in rng.binomial(300, 0.1, 24)) for _ in range(400)]) < 0.05


def test_the_labels_asked_for_would_settle_it():
    rule = Rule(metric="fpr", max=0.1)
    rows = 200 + judge(rule, fpr_of(16, 200), 200, among=1).more_labels
    assert [judge(rule, fpr_of(round(0.08 * n), n), n, among=1).verdict for n in (rows // 2, rows)] == [
        "lacks evidence",
        "pass",
    ]


@pytest.fixture
def awkward(cli):
    names = [*AWKWARD, "a|b", "</script><i>"]
    frame = comments(800).assign(group=names * 100)
    frame.assign(text=frame["text"] + " <u>secret</u>").to_csv("r.csv", index=False)
    cli("import", "r.csv", "--scores", "old,new", "--group-columns", "group")
    return names


def test_names_stay_text_in_markdown_and_junit(cli, awkward):
    gate(cli, [PASSES, FAILS | {"max": 0.01}], 1, "--markdown", "g.md", "--junit", "g.xml")
    rendered = MarkdownIt().enable("table").render(Path("g.md").read_text())
    suite = ElementTree.parse("g.xml").find("testsuite")
    for name in awkward:
        assert f"<td>{escape(name)}</td>" in rendered
        assert any(name in case.get("name") for case in suite)
    assert (suite.get("tests"), suite.get("failures")) == ("9", str(len(suite.findall("*/failure"))))


def test_the_report_keeps_text_out_and_its_command_reproduces_it(cli, awkward):
    cli("tune", "r", "--model", "old", "--max-fpr", 0.1, "--daily-volume", 5000, "--out", "policy.json")
    cli("report", "r", "--out", "first.html", "--policy", "policy.json", "--resamples", 50)
    html = Path("first.html").read_text()
    body = html[html.index("<body>") :]
    assert "secret" not in body and "<i>" not in body and "&lt;/script&gt;&lt;i&gt;" in body
    assert "Out of 5,000 comments a day" in body and Workspace().open("r").manifest.content_hash in body
    cli(*shlex.split(re.search(r"<pre>toxaudit (.*)</pre>", body)[1]))
    assert re.sub(r"[0-9a-f-]{36}", "", Path("report.html").read_text()) == re.sub(r"[0-9a-f-]{36}", "", html)
    cli("report", "r", "--out", "text.html", "--include-text", "--resamples", 0)
    assert "&lt;u&gt;secret" in Path("text.html").read_text()


def test_the_zip_matches_the_audit_and_describes_every_column(cli, trained):
    audit = Audit(Evidence(Workspace().open("demo")), AuditSettings(threshold=0.4, resamples=20))
    policy = audit.policy("tfidf", review_threshold=0.2)
    archive = zipfile.ZipFile(io.BytesIO(zipped(export_files(audit, policy, "tfidf", with_text=False))))
    assert set(archive.namelist()) == set(FILES) - {"seeds.csv"}
    cli("audit", "demo", "--out", "out", "--threshold", 0.4, "--resamples", 20)
    assert archive.read("metrics.csv") == Path("out/metrics.csv").read_bytes()
    predictions, described = (pd.read_csv(archive.open(name)) for name in ("predictions.csv", "columns.csv"))
    assert "text" not in predictions and set(predictions) <= set(described["column"])
    assert ((predictions["tfidf decision"] == "review") == predictions["tfidf score"].between(0.2, 0.4, "left")).all()


def test_starting_rules_pass_today(cli, awkward):
    cli("tune", "r", "--model", "old", "--max-fpr", 0.1, "--out", "policy.json")
    audit = Audit(
        Evidence(Workspace().open("r")),
        AuditSettings(threshold=json.loads(Path("policy.json").read_text())["threshold"]),
    )
    Path("rules.toml").write_text(starting_rules(audit, audit.policy("old")))
    assert "pass: 19" in cli("gate", "r", "--rules", "rules.toml").out


def test_exported_predictions_import_as_the_same_audit(cli, awkward):
    audit = Audit(Evidence(Workspace().open("r")), AuditSettings(("old",), resamples=0))
    Path("p.csv").write_bytes(export_files(audit, audit.policy("old"), None, with_text=True)["predictions.csv"])
    cli("import", "p.csv", "--scores", "old raw", "--name", "old")
    again = Audit(Evidence(Workspace().open("p")), AuditSettings(resamples=0))
    pd.testing.assert_frame_equal(again.metrics(), audit.metrics())
