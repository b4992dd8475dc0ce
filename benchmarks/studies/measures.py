"""Figures over the folds, with intervals from resampling whole posts. Every model meets the same resamples."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri

from benchmarks.studies.arms import Arm, Lab
from toxaudit.metrics.calibration import fit_calibration

RESAMPLES = 1000
MATCHED_FPR = 0.05
BINS = 15
DISCOUNTS = np.arange(0, 4, 0.1)  # logits

# The rows as they are, then each resample: (1 + RESAMPLES,).
Draws = np.ndarray


def weights_of(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    """A column for each row, and a row for each draw."""
    post, names = pd.factorize(rows.get("post", rows.index.to_series()))
    drawn = np.random.default_rng(seed).multinomial(len(names), np.full(len(names), 1 / len(names)), RESAMPLES)
    return pd.DataFrame(np.vstack([np.ones(len(names)), drawn])[:, post], columns=rows.index)


def share(weights: pd.DataFrame, values: pd.Series) -> Draws:
    own = weights[values.index].to_numpy()
    return own @ values.to_numpy(float) / own.sum(axis=1)


def auc(weights: pd.DataFrame, toxic: pd.Series, harmless: pd.Series) -> Draws:
    """P(toxic > harmless) + P(equal) / 2."""
    harmless = harmless.sort_values()
    below = np.pad(weights[harmless.index].to_numpy().cumsum(axis=1), ((0, 0), (1, 0)))
    first, last = (np.searchsorted(harmless, toxic, side) for side in ("left", "right"))
    own = weights[toxic.index].to_numpy()
    return (own * (below[:, first] + below[:, last]) / 2).sum(axis=1) / own.sum(axis=1) / below[:, -1]


def ranking(weights: pd.DataFrame, rows: pd.DataFrame) -> dict[str, Draws]:
    """Borkan et al. 2019, for one group."""
    logit, toxic, inside = rows["logit"], rows["label"], rows["identity"]
    found = {
        "AUC": auc(weights, logit[toxic], logit[~toxic]),
        "Identity AUC": auc(weights, logit[toxic & inside], logit[~toxic & inside]),
        "BPSN": auc(weights, logit[toxic & ~inside], logit[~toxic & inside]),
        "BNSP": auc(weights, logit[toxic & inside], logit[~toxic & ~inside]),
    }
    return {"bias_score": np.mean(list(found.values()), axis=0), **found}


class Fold:
    """One model on one fold. A `discounted` one takes a constant, chosen on validation, from identity mentions."""

    def __init__(self, lab: Lab, arm: Arm, fold: int, split: str = "test", *, discounted: bool = False) -> None:
        self.lab, self.arm, self.fold, self.split = lab, arm, fold, split
        self.discount = max(DISCOUNTS, key=self._validation_bias_score) if discounted else 0.0
        self.rows = self._scored(split, self.discount)
        self.weights = weights_of(self.rows, fold)
        self.threshold = self.rows["logit"][~self.rows["label"]].quantile(1 - MATCHED_FPR)

    def _scored(self, cases: str, discount: float) -> pd.DataFrame:
        rows = self.lab.scored(self.arm, self.fold, cases)
        return rows.assign(logit=rows["logit"] - discount * rows["identity"])

    def _validation_bias_score(self, discount: float) -> float:
        rows = self._scored("validation", discount)
        return ranking(pd.DataFrame(1.0, [0], rows.index), rows)["bias_score"][0]

    @cached_property
    def figures(self) -> dict[str, Draws]:
        flagged, toxic, inside = self.rows["logit"] >= self.threshold, self.rows["label"], self.rows["identity"]
        return ranking(self.weights, self.rows) | {
            "Recall": share(self.weights, flagged[toxic]),
            "Identity FPR": share(self.weights, flagged[~toxic & inside]),
            "Identity FNR": share(self.weights, ~flagged[toxic & inside]),
        }

    def calibrated(self) -> pd.DataFrame:
        rows = self._scored("validation", self.discount)
        fitted = fit_calibration(
            "platt", rows["logit"].to_numpy(), "logit", rows["label"].to_numpy(), np.ones(len(rows))
        )
        return self.rows.assign(probability=fitted.apply(self.rows["logit"].to_numpy(), "logit"))

    def flips(self) -> Draws:
        """The share of comments with a swappable identity whose decision changes with it."""
        return share(self.weights, self._decisions("swapped").pipe(lambda both: both["before"] != both["after"]))

    def recall_lost(self, disguise: str) -> Draws:
        both = self._decisions(disguise).query("label")
        return share(self.weights, both["before"].astype(int) - both["after"])

    def disguised_fpr(self, disguise: str) -> Draws:
        return share(self.weights, self._decisions(disguise).query("not label")["after"])

    def undisguised_fpr(self) -> Draws:
        return share(self.weights, self._decisions("digits").query("not label")["before"])

    def elsewhere(self, cases: str) -> Draws:
        """The AUC on another set. All folds' models meet the same one, so they share its resamples."""
        rows = self.lab.scored(self.arm, self.fold, cases)
        return auc(weights_of(rows, 0), rows["logit"][rows["label"]], rows["logit"][~rows["label"]])

    def _decisions(self, change: str) -> pd.DataFrame:
        rows = self._scored(f"{self.split}: {change}", self.discount)
        return rows.assign(before=self.rows["logit"] >= self.threshold, after=rows["logit"] >= self.threshold)


def ece(folds: Sequence[Fold]) -> float:
    """Over all folds' rows together, since it is biased upward in few."""
    rows = pd.concat([fold.calibrated() for fold in folds])
    bins = (rows["probability"] * BINS).astype(int).clip(upper=BINS - 1)
    return (rows["probability"] - rows["label"]).groupby(bins).sum().abs().sum() / len(rows)


@dataclass(frozen=True)
class Figure:
    draws: np.ndarray  # (folds, 1 + RESAMPLES)

    def __sub__(self, other: "Figure") -> "Figure":
        return Figure(self.draws - other.draws)

    @property
    def value(self) -> float:
        return self.draws[:, 0].mean()

    @property
    def bounds(self) -> tuple[float, float]:
        """Resampling misses the luck of training, which the folds' own spread holds. The wider of the two is used."""
        by_fold = self.draws[:, 0]
        error = max(self.draws[:, 1:].mean(axis=0).std(), by_fold.std(ddof=1) / np.sqrt(len(by_fold)))
        reach = ndtri(0.975) * error
        return self.value - reach, self.value + reach
