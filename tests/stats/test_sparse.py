"""Sparse vectors, against NumPy's dense ones."""

import numpy as np
import pytest

from toxaudit.stats.sparse import Sparse


@pytest.mark.parametrize("seed", range(20))
def test_sums_and_powers_equal_those_of_dense_vectors(seed):
    rng, sparse, dense = np.random.default_rng(seed), Sparse(0), np.zeros(200)
    for length in rng.integers(0, 50, rng.integers(1, 6)):
        places, values = rng.permutation(60)[:length], rng.normal(size=length)
        sparse = (sparse + Sparse(100, ((places, values),)).placed(2 * np.arange(100), 200)) * -0.5
        dense[2 * places] += values
        dense *= -0.5
    assert sparse.dense() == pytest.approx(dense)
    assert [sparse.sum_of_powers(n) for n in (2, 3, 4)] == pytest.approx([(dense**n).sum() for n in (2, 3, 4)])
