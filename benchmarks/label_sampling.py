"""`toxaudit sample` against a uniform sample of the same size, on a population whose labels are hidden.

Usage: python -m benchmarks.label_sampling [--trials N]
"""

import argparse

import numpy as np
import pandas as pd
from scipy.special import expit

from toxaudit.audit.metrics_table import metrics_table
from toxaudit.labelling.strata import draw, strata_of
from toxaudit.metrics.scored import ScoredModel
from toxaudit.metrics.scores import Scores
from toxaudit.stats.design import Design
from toxaudit.stats.sample import ALL, WORST, Sample

SIZE, THRESHOLD = 2000, 0.5
OVERALL = ["accuracy", "precision", "recall", "fpr"]


def population(rows: int) -> ScoredModel:
    """5% toxic, with 12 overlapping groups of 1% to 3%, of which the model leans against every second one."""
    rng = np.random.default_rng(0)
    toxic, members = rng.random(rows) < 0.05, rng.random((rows, 12)) < np.linspace(0.01, 0.03, 12)
    scores = expit(rng.normal(3.2 * toxic + 0.8 * members[:, ::2].any(axis=1) - 2.6, 1.4))
    groups = {f"group {at}": column for at, column in enumerate(members.T)}
    return ScoredModel(Sample(toxic, Design(np.ones(rows)), groups), Scores(scores), THRESHOLD)


def figures(scored: ScoredModel) -> pd.DataFrame:
    """The overall rates that transparency reports ask for, and each group's FPR."""
    table = metrics_table({"": scored}, OVERALL)
    wanted = (table["group"] == ALL) | ((table["metric"] == "fpr") & (table["group"] != WORST))
    return table[wanted].assign(width=table["high"] - table["low"]).set_index(["group", "metric"]).sort_index()


def labelled(everyone: ScoredModel, rows: np.ndarray, weights: np.ndarray, strata: np.ndarray | None) -> pd.DataFrame:
    drawn = everyone.sample.take(rows)
    return figures(
        ScoredModel(Sample(drawn.toxic, Design(weights, strata), drawn.groups), everyone.scores.take(rows), THRESHOLD)
    )


def measure(everyone: ScoredModel, trials: int) -> dict[str, float]:
    truth = figures(everyone)["value"]
    strata = strata_of(everyone.scores.values, THRESHOLD, everyone.sample.groups).astype("category")
    ours, uniform = [], []
    for seed in range(trials):
        drawn = draw(strata, SIZE, seed)
        codes = pd.factorize(drawn["stratum"])[0]
        ours.append(labelled(everyone, drawn.index.to_numpy(), drawn["weight"].to_numpy(), codes))
        rows = np.random.default_rng(seed).choice(len(strata), SIZE, replace=False)
        uniform.append(labelled(everyone, rows, np.ones(SIZE), None))
    coverage = pd.concat([(each["low"] <= truth) & (truth <= each["high"]) for each in ours], axis=1).mean(axis=1)
    widest, recall = (
        [np.mean([pick(each["width"]) for each in tables]) for tables in (ours, uniform)]
        for pick in (lambda widths: widths.drop(ALL).max(), lambda widths: widths[ALL, "recall"])
    )
    return {
        "largest bias": (pd.concat([each["value"] for each in ours], axis=1).mean(axis=1) - truth).abs().max(),
        "mean coverage": coverage.mean(),
        "lowest coverage": coverage.min(),
        "recall's coverage": coverage[ALL, "recall"],
        "widest group FPR interval": widest[0],
        "widest group FPR interval, against uniform": widest[0] / widest[1],
        "recall interval": recall[0],
        "recall interval, against uniform": recall[0] / recall[1],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=500)
    for name, value in measure(population(1_000_000), parser.parse_args().trials).items():
        print(f"{name}: {value:.3f}")


if __name__ == "__main__":
    main()
