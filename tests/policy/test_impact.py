"""Daily figures, and the search for over-flagged terms."""

import numpy as np
import pytest
from pytest import approx

from tests.helpers import scored
from toxaudit.audit.operating_point import Policy
from toxaudit.explain.mined_terms import overflagged_terms
from toxaudit.policy.impact import daily_table, precision_sweep

# Harmless: 6 allowed, 1 reviewed, 1 removed. Toxic: 1 allowed, 1 removed. The group holds both errors.
MODEL = scored([0] * 8 + [1] * 2, [0.1] * 6 + [0.5, 0.9, 0.2, 0.9], {"g": [0] * 7 + [1, 1, 0], "calm": [1] + [0] * 9})


@pytest.mark.parametrize(("prevalence", "expected"), [(None, (100, 100, 100)), (0.02, (122.5, 10, 122.5))])
def test_a_day_worked_by_hand(prevalence, expected):
    policy = Policy(model="m", threshold=0.9, review_threshold=0.5, daily_volume=1000, prevalence=prevalence)
    day = daily_table(MODEL, policy).set_index(["group", "outcome"])["per_day"]
    assert tuple(day["(all)"][["wrongful_removals", "missed_abuse", "reviews"]]) == approx(expected)
    assert day["(all)", "reviewer_hours"] == approx(expected[2] * 30 / 3600)
    assert tuple(day["g"][["wrongful_removals", "missed_abuse"]]) == approx(expected[:2])
    assert np.isnan(day["calm", "missed_abuse"])


def test_precision_follows_the_stated_prevalence():
    value, low, high = precision_sweep(MODEL.slices["(all)"], np.array([0.9]), 0.02)
    assert value == approx([10 / 132.5]) and low < value < high


def test_decisions_at_the_thresholds():
    policy = Policy(model="m", threshold=0.9, review_threshold=0.5)
    assert policy.decide(np.array([0.49, 0.5, 0.9, np.nan])).tolist() == ["allow", "review", "remove", ""]


def corpus(seed, planted):
    """Long comments are flagged more often, which must not make their words look guilty."""
    rng = np.random.default_rng(seed)
    lengths, has_term = rng.integers(3, 60, 3000), rng.random(3000) < 0.015
    texts = [
        " ".join(f"w{n}" for n in rng.integers(400, size=size)) + " cornish" * bool(has)
        for size, has in zip(lengths, has_term, strict=True)
    ]
    return texts, rng.random(3000) < np.where(has_term & planted, 0.6, lengths**2 / 12_000)


def test_a_planted_term_comes_out_on_top():
    assert overflagged_terms(*corpus(0, planted=True))["term"].tolist() == ["cornish"]


@pytest.mark.parametrize("seed", range(4))
def test_without_a_bias_no_term_is_found(seed):
    assert overflagged_terms(*corpus(seed, planted=False)).empty
