import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from toxaudit.metrics.calibration import Calibration, fit_calibration, log_losses


def fit(name, scores, labels, kind="logit", weights=None):
    weights = np.ones(len(labels)) if weights is None else weights
    return fit_calibration(name, np.asarray(scores, float), kind, np.asarray(labels, bool), weights)


def test_four_rows_worked_by_hand():
    fitted = fit("temperature", [0.9] * 4, [1, 1, 1, 0], "probability")
    assert fitted.temperature == approx(2)
    assert fitted.apply(np.array([0.9]), "probability") == approx([0.75])


def test_platt_matches_logistic_regression():
    rng = np.random.default_rng(0)
    z, w = rng.normal(0, 3, 2000), rng.uniform(1, 5, 2000)
    y = rng.random(2000) < expit(z / 2 - 1)
    theirs, ours = LogisticRegression(C=1e9, tol=1e-9).fit(z[:, None], y, w), fit("platt", z, y, weights=w)
    assert (1 / ours.temperature, ours.offset) == approx((theirs.coef_[0, 0], theirs.intercept_[0]), abs=1e-4)


def test_backward_scores_keep_a_positive_temperature_and_warn():
    fitted = fit("temperature", [2, -2], [0, 1])
    assert fitted.temperature > 0 and "warning" in fitted.note


@given(
    st.lists(st.tuples(st.floats(0, 1), st.booleans()), min_size=2, max_size=30),
    st.sampled_from(["temperature", "platt"]),
)
def test_a_fit_is_never_worse_than_none_on_its_own_rows(rows, name):
    p, y = map(np.array, zip(*rows, strict=True))
    after = fit(name, p, y, "probability").apply(p, "probability")
    assert log_losses(after, y).sum() <= log_losses(p, y).sum() + 1e-9


def test_none_leaves_a_probability_untouched():
    assert Calibration().apply(np.array([0.9, 0.0]), "probability").tolist() == [0.9, 0.0]


@pytest.mark.parametrize(("kind", "raw"), [("logit", -1.3), ("probability", 0.83), ("ordinal", 4.0)])
def test_the_raw_cutoff_undoes_the_calibration(kind, raw):
    calibration = Calibration(1.7, -0.6)
    assert calibration.raw_cutoff(calibration.apply(np.array(raw), kind), kind) == approx(raw)
