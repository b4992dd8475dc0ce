"""Generated comments whose true figures are known, and the ways in which a sample of them can be drawn."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import expit, ndtr

from toxaudit.metrics.scored import ScoredModel
from toxaudit.metrics.scores import Scores
from toxaudit.stats.design import Design
from toxaudit.stats.sample import Sample

GROUP = "group"
GROUP_SHARE = 0.4
CLUSTERED = 0.35  # the share of each random effect's variance that a cluster has in common


@dataclass(frozen=True)
class Comments:
    toxic: np.ndarray
    in_group: np.ndarray
    new: np.ndarray  # two models' logits
    old: np.ndarray

    def take(self, rows: np.ndarray) -> "Comments":
        return Comments(self.toxic[rows], self.in_group[rows], self.new[rows], self.old[rows])

    def scored(self, design: Design, prevalence: float | None = None) -> list[ScoredModel]:
        sample = Sample(self.toxic, design, {GROUP: self.in_group})
        return [ScoredModel(sample, Scores(each, "logit"), 0.5, prevalence) for each in (self.new, self.old)]


Noise = Callable[[], np.ndarray]  # a standard normal for each row


def calibrated(noise: Noise) -> Comments:
    """18% toxic, at an AUC of .88. The new model's scores are the true chances; the old one is noisier, and leans."""
    in_group, logits = ndtr(noise()) < GROUP_SHARE, 2 * noise() - 2.4
    toxic = ndtr(noise()) < expit(logits)
    return Comments(toxic, in_group, logits, logits + 0.9 * noise() + 0.6 * in_group)


def lopsided(noise: Noise) -> Comments:
    """20% toxic, at an AUC of .9. Toxic scores are 2.5 times as spread as harmless ones, and none is calibrated."""
    in_group, toxic, shared = ndtr(noise()) < GROUP_SHARE, ndtr(noise()) < 0.2, noise()
    spread, centre = np.where(toxic, 2.5, 1), np.where(toxic, 2.1, -1.4)
    other = 0.85 * shared + np.sqrt(1 - 0.85**2) * noise()
    return Comments(toxic, in_group, centre + spread * shared, centre - 0.5 * toxic + spread * other)


POPULATIONS = {"calibrated": calibrated, "lopsided": lopsided}
Population = Callable[[Noise], Comments]
Drawn = tuple[Comments, Design]


def independent(population: Population, rows: int, rng: np.random.Generator) -> Drawn:
    return population(lambda: rng.normal(size=rows)), Design(np.ones(rows))


def lognormal_weights(population: Population, rows: int, rng: np.random.Generator) -> Drawn:
    """They leave 1 / e of the rows effective, so that many more are drawn."""
    rows = round(rows * np.e)
    return independent(population, rows, rng)[0], Design(rng.lognormal(size=rows))


def weights_by_score(population: Population, rows: int, rng: np.random.Generator) -> Drawn:
    """Of the comments with low scores, only one in ten is kept."""
    comments, _ = independent(population, 5 * rows, rng)
    weights = np.where(comments.new < -1, 10.0, 1.0)
    kept = np.flatnonzero(rng.random(len(weights)) < 1 / weights)
    return comments.take(kept), Design(weights[kept])


def strata_by_score(population: Population, rows: int, rng: np.random.Generator) -> Drawn:
    """Equal numbers from three bands of the new model's score, as `toxaudit sample` might draw them."""
    (comments, bands), each = _banded_traffic(population), round(rows / 2)
    kept = np.concatenate([rng.choice(band, each) for band in bands])
    weights = np.repeat([len(band) / each for band in bands], each)
    return comments.take(kept), Design(weights, np.repeat(range(len(bands)), each))


@cache
def _banded_traffic(population: Population) -> tuple[Comments, list[np.ndarray]]:
    comments, _ = independent(population, 1_000_000, np.random.default_rng(2))
    bands = np.digitize(comments.new, [-1.5, 0])
    return comments, [np.flatnonzero(bands == band) for band in range(3)]


def _clustered(population: Population, clusters: np.ndarray, rng: np.random.Generator) -> Comments:
    def noise() -> np.ndarray:
        common, own = rng.normal(size=clusters.max() + 1)[clusters], rng.normal(size=len(clusters))
        return np.sqrt(CLUSTERED) * common + np.sqrt(1 - CLUSTERED) * own

    return population(noise)


def threads(population: Population, rows: int, rng: np.random.Generator) -> Drawn:
    """Of five comments on average, and of unequal sizes."""
    sizes = rng.geometric(1 / 5, size=round(2 * rows / 5))
    clusters = np.repeat(np.arange(len(sizes)), sizes)
    return _clustered(population, clusters, rng), Design(np.ones(len(clusters)), clusters=clusters)


def weighted_threads(population: Population, rows: int, rng: np.random.Generator) -> Drawn:
    comments, design = threads(population, round(1.6 * rows), rng)
    return comments, Design(rng.lognormal(0, 0.7, len(design)), clusters=design.clusters)


def twelve_clusters(population: Population, rows: int, rng: np.random.Generator) -> Drawn:
    clusters = np.arange(2 * rows) % 12
    return _clustered(population, clusters, rng), Design(np.ones(len(clusters)), clusters=clusters)


DESIGNS = {
    each.__name__.replace("_", " "): each
    for each in (
        independent,
        lognormal_weights,
        weights_by_score,
        strata_by_score,
        threads,
        weighted_threads,
        twelve_clusters,
    )
}
