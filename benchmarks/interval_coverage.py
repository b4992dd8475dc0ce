"""How often the 95% intervals hold the truth, and how wide they are.

Each trial draws a small group and its background from a population whose true figures are known.
Usage: python -m benchmarks.interval_coverage [--trials N] [--scores FILE]
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import ndtri
from scipy.stats import rankdata
from sklearn.metrics import roc_auc_score

from toxaudit.metrics.registry import METRICS
from toxaudit.metrics.scored import ScoredModel
from toxaudit.metrics.scores import Scores
from toxaudit.stats.sample import Sample

POPULATION = 200_000
BACKGROUND = 500
TOXIC_ROWS = (5, 10, 30, 100)
HARMLESS_FOR_EACH_TOXIC = (1, 9)


@dataclass(frozen=True)
class Population:
    family: str
    toxic: np.ndarray
    harmless: np.ndarray
    heavy: str = ""  # which scores are under-sampled, and so weigh 30 times as much

    def weights(self, scores: np.ndarray) -> np.ndarray:
        rank = rankdata(scores) / len(scores)
        return {
            "": np.ones_like(rank),
            "low": np.where(rank < 0.4, 30.0, 1.0),
            "high": np.where(rank > 0.8, 30.0, 1.0),
            "sloped": 30.0 ** (1 - rank),
        }[self.heavy]


def binormal(auc: float, spread: float) -> tuple[np.ndarray, np.ndarray]:
    normal = ndtri((np.arange(POPULATION) + 0.5) / POPULATION)
    return ndtri(auc) * np.hypot(1, spread) + spread * normal, normal


def populations(scores: Path | None) -> Iterator[Population]:
    for auc in (0.7, 0.85, 0.97):
        yield Population("equal spreads", *binormal(auc, 1))
        for spread in (1 / 3, 2, 3):
            yield Population("unequal spreads", *binormal(auc, spread))
    for heavy in ("low", "high", "sloped"):
        yield Population("weights up to 30:1", *binormal(0.85, 2), heavy)
    if scores:
        table = pd.read_csv(scores)
        for model in ("tfidf", "minilm_plain"):
            harmless, toxic = (part.to_numpy() for _, part in table.groupby("toxic")[model])
            yield Population("real scores", toxic, harmless)
            yield Population("weights up to 30:1", toxic, harmless, "sloped")


def simulate(population: Population, n_toxic: int, n_harmless: int, trials: int) -> list[dict[str, object]]:
    rng = np.random.default_rng([n_toxic, n_harmless])
    scores = np.concatenate([population.toxic, population.harmless])
    toxic = np.arange(len(scores)) < len(population.toxic)
    scores = scores - np.quantile(population.harmless, 0.9)  # a threshold of 0.5 then gives an FPR of 10%
    truth = {
        "auc": roc_auc_score(toxic, scores),
        "fpr": (scores[~toxic] >= 0).mean(),
        "fnr": (scores[toxic] < 0).mean(),
    }
    weights = population.weights(scores)
    drawn = [
        rng.choice(np.flatnonzero(side), (trials, size), p=(1 / weights[side]) / (1 / weights[side]).sum())
        for side, size in ((toxic, n_toxic), (~toxic, n_harmless), (np.ones_like(toxic), BACKGROUND))
    ]
    group = {"group": np.arange(n_toxic + n_harmless + BACKGROUND) < n_toxic + n_harmless}
    bounds = np.empty((len(truth), trials, 2))
    for trial, rows in enumerate(np.hstack(drawn)):
        drawn_group = ScoredModel(Sample(toxic[rows], weights[rows], group), Scores(scores[rows], "logit"), 0.5).groups[
            "group"
        ]
        bounds[:, trial] = [METRICS[name].estimate(drawn_group).bounds() for name in truth]
    return [
        {
            "population": population.family,
            "toxic rows": n_toxic,
            "metric": name,
            "coverage": ((low <= truth[name]) & (truth[name] <= high)).mean(),
            "width": (high - low).mean(),
        }
        for name, (low, high) in zip(truth, bounds.transpose(0, 2, 1), strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--scores", type=Path, help="a CSV with the columns toxic, tfidf and minilm_plain")
    options = parser.parse_args()
    cells = product(populations(options.scores), TOXIC_ROWS, HARMLESS_FOR_EACH_TOXIC)
    results = Parallel(n_jobs=-1)(delayed(simulate)(each, n, n * ratio, options.trials) for each, n, ratio in cells)
    table = pd.DataFrame([row for rows in results for row in rows])
    summary = table.groupby(["population", "toxic rows", "metric"], sort=False).agg(
        lowest_coverage=("coverage", "min"), mean_width=("width", "mean")
    )
    print(summary.unstack("metric").round(3).to_string())


if __name__ == "__main__":
    main()
