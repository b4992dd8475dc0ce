import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from toxaudit.metrics.calibration import Calibration, fit_calibration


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


@given(st.integers(0, 10_000), st.sampled_from(["temperature", "platt"]))
def test_no_nearby_calibration_has_a_lower_log_loss(seed, name):
    rng = np.random.default_rng(seed)
    z, w = rng.normal(0, 2, 300), rng.uniform(1, 9, 300)
    y = rng.random(300) < expit(z / rng.uniform(0.5, 3) + rng.uniform(-1, 1))
    fitted = fit(name, expit(z), y, "probability", w)

    def loss(temperature, offset):
        return log_loss(y, expit(z / temperature + offset), sample_weight=w)

    best = loss(fitted.temperature, fitted.offset)
    assert all(best < loss(fitted.temperature * factor, fitted.offset) for factor in (0.99, 1.01))
    if name == "platt":
        assert all(best < loss(fitted.temperature, fitted.offset + shift) for shift in (-0.01, 0.01))
    else:
        assert fitted.offset == 0


def test_none_leaves_a_probability_untouched():
    assert Calibration().apply(np.array([0.9, 0.0]), "probability").tolist() == [0.9, 0.0]


@pytest.mark.parametrize(("kind", "raw"), [("logit", -1.3), ("probability", 0.83), ("ordinal", 4.0)])
def test_the_raw_cutoff_undoes_the_calibration(kind, raw):
    calibration = Calibration(1.7, -0.6)
    assert calibration.raw_cutoff(calibration.apply(np.array(raw), kind), kind) == approx(raw)
