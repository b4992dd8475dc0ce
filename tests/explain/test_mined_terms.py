"""The search for over-flagged terms."""

import numpy as np
import pytest

from toxaudit.explain.mined_terms import overflagged_terms
from toxaudit.stats.design import Design


def corpus(seed, planted):
    """Long comments are flagged more often, which must not make their words look guilty."""
    rng = np.random.default_rng(seed)
    lengths, has_term = rng.integers(3, 60, 3000), rng.random(3000) < 0.015
    texts = [
        " ".join(f"w{n}" for n in rng.integers(400, size=size)) + " cornish" * bool(has)
        for size, has in zip(lengths, has_term, strict=True)
    ]
    return texts, rng.random(3000) < np.where(has_term & planted, 0.6, lengths**2 / 12_000), Design(np.ones(3000))


def test_a_planted_term_comes_out_on_top():
    assert overflagged_terms(*corpus(0, planted=True))["term"].tolist() == ["cornish"]


@pytest.mark.parametrize("seed", range(4))
def test_without_a_bias_no_term_is_found(seed):
    assert overflagged_terms(*corpus(seed, planted=False)).empty


def test_rates_are_weighted():
    texts, flagged, _ = corpus(0, planted=True)
    weights, has = np.where(flagged, 1.0, 2.0), np.char.endswith(texts, "cornish")
    found = overflagged_terms(texts, flagged, Design(weights)).set_index("term").loc["cornish"]
    assert found["fpr"] == pytest.approx(np.average(flagged[has], weights=weights[has]))
    assert found["n_flagged"] == flagged[has].sum()


def test_one_thread_does_not_convict_a_term():
    texts, flagged, design = corpus(0, planted=True)
    clusters = np.where(np.char.endswith(texts, "cornish"), 0, np.arange(3000))
    assert overflagged_terms(texts, flagged, Design(design.weights, clusters=clusters)).empty
