"""Findings about groups."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.findings_errors import false_alarms, power
from tests.helpers import audit_of, moderated, scored
from tests.metrics.test_metrics import random_case
from toxaudit.audit.findings import findings_table
from toxaudit.report.summaries import calibration_answer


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


def test_one_toxic_comment_shows_no_poor_ranking():
    labels, scores = np.arange(2000) < 400, np.linspace(1, 0, 2000)
    members = np.arange(2000) % 10 == 0
    members[1:400], scores[0] = False, 0.01
    assert "poorly ranked" not in set(findings_table({"m": scored(labels, scores, {"g": members})})["kind"])


def test_one_score_for_all_abuse_is_not_blamed_for_flagging_another_category(cli):
    frame = moderated()
    frame["hate"] |= frame["female"] & (frame.index % 2 == 0)
    frame.assign(m=0.1 + 0.8 * (frame["hate"] | frame["insult"])).to_csv("r.csv", index=False)
    cli("import", "r.csv", "--categories", "hate,insult", "--scores", "m")
    audit = audit_of()
    assert "wrongly flagged" not in set(audit.findings()["kind"])
    notes = audit.metrics(["precision"]).query("group == '(all)'").set_index("category")["note"]
    assert "one score" in notes["insult"] and "one score" not in notes["(any)"]


def test_a_good_bin_near_the_top_does_not_hide_a_bad_one():
    curve = pd.DataFrame(
        {"predicted": [0.4, 0.8], "observed": [0.03, 0.8], "low": [0, 0.7], "high": [0.1, 0.9], "n": 99}
    )
    assert calibration_answer(curve, "m", "(all)").endswith("It is far off near 40%, where 3.0% are toxic.")
