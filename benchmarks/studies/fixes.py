"""Does each fix do better than `plain`, and than `discount`? Settings are chosen on validation, and tested once."""

from collections.abc import Callable, Sequence
from operator import methodcaller

import numpy as np
import pandas as pd

from benchmarks.studies.arms import Arm, Lab
from benchmarks.studies.folds import FOLDS
from benchmarks.studies.measures import Draws, Figure, Fold, ece
from benchmarks.studies.page import Tables, difference, short
from toxaudit.text.disguises import DISGUISES
from toxaudit.text.undisguise import UNDONE

Measure = Callable[[Fold], Draws]


def _pairing(weight: float, rows: str) -> Arm:
    return Arm("swap-pairing", {"model_terms": "default", "pairing_weight": weight, "pairing_rows": rows})


PLAIN, EXTRA, PAIRING, ROBUST = Arm("plain"), Arm("plain", extra="first"), _pairing(0.3, "all"), Arm("robust")
TRIED = {
    "`plain`": PLAIN,
    "Extra data first": EXTRA,
    "Extra data mixed in, one epoch": Arm("plain", {"epochs": 1}, "mixed"),
    "Extra data first, then `group-weight`": Arm("group-weight", extra="first"),
    "Pairing all comments, weight 0.1": _pairing(0.1, "all"),
    "Pairing all comments, weight 0.3": PAIRING,
    "Pairing harmless comments, weight 1": _pairing(1.0, "harmless"),
}


def _folds(lab: Lab, arm: Arm, *, discounted: bool = False) -> list[Fold]:
    return [Fold(lab, arm, fold, discounted=discounted) for fold in range(FOLDS)]


def _named(name: str) -> Measure:
    return lambda fold: fold.figures[name]


def _figure(folds: Sequence[Fold], measure: Measure) -> Figure:
    return Figure(np.array([measure(fold) for fold in folds]))


def _gain(ours: Sequence[Fold], theirs: Sequence[Fold], measure: Measure) -> str:
    gain = _figure(ours, measure) - _figure(theirs, measure)
    return difference(gain.value, *gain.bounds)


def _side_by_side(plain: Sequence[Fold], ours: Sequence[Fold], name: str, measures: dict[str, Measure]) -> pd.DataFrame:
    rows = {
        title: [short(_figure(plain, each).value), short(_figure(ours, each).value), _gain(ours, plain, each)]
        for title, each in measures.items()
    }
    return pd.DataFrame(rows, ["`plain`", name, "Difference"]).T.rename_axis("")


def choices(lab: Lab) -> Tables:
    """On the first fold's validation rows."""
    rows = {}
    for title, arm in TRIED.items():
        fold = Fold(lab, arm, 0, "validation")
        figures = {name: fold.figures[name] for name in ("bias_score", "AUC")} | {"Flips": fold.flips()}
        rows[title] = {name: short(draws[0]) for name, draws in figures.items()}
    yield "choices", pd.DataFrame(rows).T.rename_axis("On validation rows")


def bias(lab: Lab) -> Tables:
    plain, extra = _folds(lab, PLAIN), _folds(lab, EXTRA)
    discount = _folds(lab, PLAIN, discounted=True)
    others = {"Extra data": extra, "`discount`": discount}
    rows = {
        name: [
            short(_figure(plain, _named(name)).value),
            *(_gain(each, plain, _named(name)) for each in others.values()),
        ]
        for name in plain[0].figures
    }
    table = pd.DataFrame(rows, ["`plain`", *others]).T.rename_axis("")
    table["Extra data, minus `discount`"] = [_gain(extra, discount, _named(name)) for name in rows]
    table.loc["ECE itself"] = [*(short(ece(each)) for each in (plain, extra, discount)), ""]
    yield "fixes", table

    sets = {"HateCheck, AUC": "hatecheck", "Perspective's templates, AUC": "templates"}
    measures: dict[str, Measure] = {title: methodcaller("elsewhere", name) for title, name in sets.items()}
    yield "elsewhere", _side_by_side(plain, extra, "Extra data", measures)


def swaps(lab: Lab) -> Tables:
    measures = {"Flips": Fold.flips} | {
        name: _named(name) for name in ("AUC", "Recall", "Identity FPR", "Identity FNR")
    }
    yield "swaps", _side_by_side(_folds(lab, PLAIN), _folds(lab, PAIRING), "`swap-pairing`", measures)


def disguises(lab: Lab) -> Tables:
    def mean_over(names: Sequence[str], measure: Callable[[Fold, str], Draws]) -> Measure:
        return lambda fold: np.mean([measure(fold, name) for name in names], axis=0)

    unseen = [name for name in DISGUISES if name not in UNDONE]
    measures = {
        "Recall lost to the four that it undoes": mean_over(UNDONE, Fold.recall_lost),
        **{f"To {name}": mean_over([name], Fold.recall_lost) for name in unseen},
        "To all eight": mean_over(list(DISGUISES), Fold.recall_lost),
        "FPR under the four": mean_over(UNDONE, Fold.disguised_fpr),
        "FPR under all eight": mean_over(list(DISGUISES), Fold.disguised_fpr),
        "FPR of the same comments, as written": Fold.undisguised_fpr,
        **{name: _named(name) for name in ("Recall", "AUC")},
    }
    yield "disguises", _side_by_side(_folds(lab, PLAIN), _folds(lab, ROBUST), "`robust`", measures)
