"""Findings about groups."""

import numpy as np
import pytest

from benchmarks.findings_errors import false_alarms, power
from tests.helpers import scored
from tests.metrics.test_metrics import random_case
from toxaudit.audit.findings import findings_table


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
