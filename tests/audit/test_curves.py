import numpy as np
from pytest import approx
from sklearn.metrics import confusion_matrix, precision_score, recall_score

from tests.helpers import scored
from toxaudit.audit.curves import confusion_table, precision_recall_table

RNG = np.random.default_rng(0)
LABELS, WEIGHTS = RNG.random(900) < 0.3, RNG.uniform(1, 4, 900)
SCORES = (0.3 * LABELS + 0.7 * RNG.random(900)).round(2)


def test_the_confusion_matrix_matches_scikit_learn():
    table = confusion_table(scored(LABELS, SCORES, weights=WEIGHTS))
    assert table["n"].tolist() == confusion_matrix(LABELS, SCORES >= 0.5).ravel().tolist()
    shares = confusion_matrix(LABELS, SCORES >= 0.5, sample_weight=WEIGHTS, normalize="true")
    assert table["share"].tolist() == approx(shares.ravel())
    assert ((table["low"] < table["share"]) & (table["share"] < table["high"])).all()


def test_the_precision_recall_curve_matches_scikit_learn():
    table = precision_recall_table(scored(LABELS, SCORES, weights=WEIGHTS))
    assert len(table) > 30 and table["recall"].iloc[0] == 1
    for name, theirs in (("precision", precision_score), ("recall", recall_score)):
        expected = [theirs(LABELS, each <= SCORES, sample_weight=WEIGHTS) for each in table["threshold"]]
        assert table[name].tolist() == approx(expected)


def test_with_no_toxic_comment_nothing_is_invented():
    model = scored([0, 0], [0.2, 0.7])
    assert precision_recall_table(model).empty
    assert confusion_table(model)["share"].isna().tolist() == [False, False, True, True]
