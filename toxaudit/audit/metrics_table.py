"""The metrics table: every figure with its interval, overall, by group and for the worst group."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from toxaudit.metrics.registry import METRICS, Metric
from toxaudit.metrics.scored import Scored
from toxaudit.stats.bootstrap import Resampled, resample
from toxaudit.stats.estimates import Estimate
from toxaudit.stats.intervals import TAIL
from toxaudit.stats.sample import ALL, WORST

RESAMPLES = 1000
COLUMNS = ["model", "group", "metric", "value", "low", "high", "n", "n_toxic", "note"]

# By metric, then group: the estimate, or the reason that there is none.
Estimates = dict[str, dict[str, Estimate | str]]


def estimate_all(scored: Scored, metrics: Iterable[str], resamples: int) -> Estimates:
    estimates = {
        name: {
            group: METRICS[name].of(piece) for group, piece in scored.slices.items() if METRICS[name].applies_to(group)
        }
        for name in metrics
    }
    resample([each for row in estimates.values() for each in row.values() if isinstance(each, Resampled)], resamples)
    return estimates


def metrics_table(
    models: Mapping[str, Scored], metrics: Sequence[str] = tuple(METRICS), resamples: int = RESAMPLES
) -> pd.DataFrame:
    rows = [(name, *row) for name, scored in models.items() for row in _model_rows(scored, metrics, resamples)]
    types = {"value": "float64", "low": "float64", "high": "float64", "n": "int64", "n_toxic": "int64"}
    return pd.DataFrame(rows, columns=COLUMNS).astype(types)


def _model_rows(scored: Scored, metrics: Sequence[str], resamples: int) -> Iterator[tuple]:
    estimates = estimate_all(scored, metrics, resamples)
    for group, piece in scored.slices.items():
        for name in metrics:
            found = estimates[name].get(group)
            if isinstance(found, str):
                yield group, name, np.nan, np.nan, np.nan, piece.n, piece.n_toxic, found
            elif found:
                notes = filter(None, (found.note, _scale_note(scored, METRICS[name])))
                yield group, name, found.value, *found.bounds(), piece.n, piece.n_toxic, "; ".join(notes)
    for name in metrics if scored.sample.groups else ():
        if METRICS[name].applies_to(WORST):
            yield WORST, name, *_worst(scored, METRICS[name], defined_groups(estimates[name]))


def defined_groups(estimates: Mapping[str, Estimate | str]) -> dict[str, Estimate]:
    return {group: each for group, each in estimates.items() if group != ALL and not isinstance(each, str)}


def _worst(scored: Scored, metric: Metric, groups: Mapping[str, Estimate]) -> tuple:
    if not groups:
        return np.nan, np.nan, np.nan, 0, 0, "undefined for every group"
    name = worst_group(metric, groups)
    piece = scored.slices[name]
    return groups[name].value, *worst_bounds(metric, groups), piece.n, piece.n_toxic, name


def worst_group(metric: Metric, groups: Mapping[str, Estimate]) -> str:
    return max(groups, key=lambda group: metric.badness(groups[group].value))


def worst_bounds(metric: Metric, groups: Mapping[str, Estimate], tail: float = TAIL) -> tuple[float, float]:
    """An interval for the truly worst group, which need not be the one that looks worst.

    On the bad side any group could be the culprit, so the most extreme bound is taken. On the good
    side the worst of many noisy figures exaggerates, so the tail is shared among the groups.
    """
    shared = tail / len(groups)
    if metric.better == "zero":  # signed, so there is no one bad side: this covers the named group
        return groups[worst_group(metric, groups)].bounds(shared)
    plain = np.array([each.bounds(tail) for each in groups.values()])
    strict = np.array([each.bounds(shared) for each in groups.values()])
    if metric.better == "high":
        return plain[:, 0].min(), strict[:, 1].min()
    return strict[:, 0].max(), plain[:, 1].max()


def _scale_note(scored: Scored, metric: Metric) -> str:
    """What a reader must know about the scale that a figure was measured on."""
    if metric.family == "ranking":
        return ""
    ratings = f"flagged at a rating of {scored.threshold:g} or more" if scored.scores.are_ratings else ""
    return "; ".join(filter(None, (ratings, scored.scores.calibration.note)))


def seeds_table(models: Mapping[str, Sequence[Scored]]) -> pd.DataFrame:
    """Each figure's mean and standard deviation over training seeds."""
    tables = [metrics_table({name: seed}, resamples=0) for name, seeds in models.items() for seed in seeds]
    values = pd.concat(tables).groupby(["model", "group", "metric"], sort=False)["value"]
    return values.agg(mean="mean", sd="std", n_seeds="count").reset_index()
