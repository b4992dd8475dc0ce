"""One model against a baseline, on the rows that both scored."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from toxaudit.audit.matching import matching_threshold
from toxaudit.audit.metrics_table import NO_GROUP_DEFINED, RESAMPLES, ByGroup, Worst, estimate_all
from toxaudit.metrics.metric import Metric
from toxaudit.metrics.registry import METRICS
from toxaudit.metrics.scored import ScoredModel
from toxaudit.stats.differences import Difference, WorstDifference, holm
from toxaudit.stats.estimates import Estimate, Undefined
from toxaudit.stats.intervals import TAIL
from toxaudit.stats.sample import ALL, WORST
from toxaudit.wording import joined

TWO_SCALES = Undefined("one threshold cannot serve both ratings and probabilities")


class Row(NamedTuple):
    model: str
    baseline: str
    group: str
    metric: str
    difference: float = np.nan
    low: float = np.nan
    high: float = np.nan
    p_value: float = np.nan
    p_adjusted: float = np.nan
    n: int = 0
    note: str = ""


class Seeds:
    """One side of a comparison: a model's training seeds, and their estimates."""

    def __init__(self, seeds: Sequence[ScoredModel], metrics: Sequence[str], resamples: int) -> None:
        self.first = seeds[0]
        self._estimates = [estimate_all(seed, metrics, resamples) for seed in seeds]

    def by_seed(self, metric: str) -> list[ByGroup]:
        return [estimates[metric] for estimates in self._estimates]

    def estimates(self, metric: str, group: str) -> list[Estimate] | Undefined:
        found = []
        for by_group in self.by_seed(metric):
            estimate = by_group[group]
            if isinstance(estimate, Undefined):
                return estimate
            found.append(estimate)
        return found


class Comparison:
    def __init__(
        self,
        model: Sequence[ScoredModel],
        baseline: Sequence[ScoredModel],
        metrics: Sequence[str] = tuple(METRICS),
        resamples: int = RESAMPLES,
        *,
        match_flag_rate: bool = False,
    ) -> None:
        model, baseline = _on_shared_rows(model, baseline)
        target = _flag_rate(baseline[0]) if match_flag_rate else np.nan
        self._match_note = ""
        if not np.isnan(target):
            model = [seed.at(matching_threshold(seed, target)) for seed in model]
            baseline = [seed.at(matching_threshold(seed, target)) for seed in baseline]
            ours = model[0]
            self._match_note = f"threshold {ours.threshold:.6g} flags {_flag_rate(ours):.2%}, the baseline {target:.2%}"
        self.model, self.baseline = Seeds(model, metrics, resamples), Seeds(baseline, metrics, resamples)
        self.metrics = metrics

    def differences(self, name: str) -> dict[str, Difference | WorstDifference | Undefined]:
        """By group."""
        metric, groups = METRICS[name], self.model.first.groups
        found = {group: self._difference(metric, group) for group in groups if metric.applies_to(group)}
        if metric.applies_to(WORST) and self.model.first.subgroups:
            return {**found, WORST: self._worst(metric, found)}
        return {**found}

    def table(self, model: str, baseline: str, note: str = "") -> pd.DataFrame:
        rows, note = [], joined(note, self._match_note)
        for name in self.metrics:
            for group, each in self.differences(name).items():
                n = self.model.first.groups[ALL if group == WORST else group].n
                if isinstance(each, Undefined):
                    rows.append(Row(model, baseline, group, name, n=n, note=each.reason))
                else:
                    (low, high), p_value = each.bounds(), each.p_value
                    rows.append(Row(model, baseline, group, name, each.value, low, high, p_value, p_value, n, note))
        table = pd.DataFrame(rows, columns=Row._fields)
        tested = table[~table["group"].isin([ALL, WORST]) & table["p_value"].notna()]
        table.loc[tested.index, "p_adjusted"] = tested.groupby("metric")["p_value"].transform(holm)
        return table

    def _difference(self, metric: Metric, group: str) -> Difference | Undefined:
        ours, theirs = self.model.estimates(metric.name, group), self.baseline.estimates(metric.name, group)
        if isinstance(ours, Undefined):
            return ours
        if isinstance(theirs, Undefined):
            return theirs
        model, baseline = self.model.first, self.baseline.first
        two_scales = model.scores.is_ordinal != baseline.scores.is_ordinal and model.threshold == baseline.threshold
        if two_scales and metric.family == "decision" and not self._match_note:
            return TWO_SCALES
        return Difference.between(ours, theirs, metric.span)

    def _worst(self, metric: Metric, found: Mapping[str, Difference | Undefined]) -> WorstDifference | Undefined:
        groups = {group: each for group, each in found.items() if group != ALL and isinstance(each, Difference)}
        if not groups:
            return NO_GROUP_DEFINED
        if metric.better == "zero":
            return Undefined("the worst shifts may point opposite ways, so compare group by group")
        ours, theirs = (_worst_by_seed(metric, side, list(groups)) for side in (self.model, self.baseline))
        candidates = {group for worst in (*ours, *theirs) for group in _could_be_worst(worst)}
        value = float(np.mean([worst.value for worst in ours]) - np.mean([worst.value for worst in theirs]))
        return WorstDifference(value, [groups[group] for group in sorted(candidates)], len(groups))


def _worst_by_seed(metric: Metric, side: Seeds, groups: Sequence[str]) -> list[Worst]:
    found = [
        Worst.among(metric, {group: by_group[group] for group in groups}) for by_group in side.by_seed(metric.name)
    ]
    return [worst for worst in found if isinstance(worst, Worst)]


def _could_be_worst(worst: Worst) -> list[str]:
    """The groups that are not surely better than some other."""
    tail = TAIL / len(worst.groups)
    spans = {group: sorted(map(worst.metric.badness, each.bounds(tail))) for group, each in worst.groups.items()}
    surely_as_bad = max(at_best for at_best, _ in spans.values())
    return [group for group, (_, at_worst) in spans.items() if not at_worst < surely_as_bad]


def _flag_rate(model: ScoredModel) -> float:
    found = METRICS["flag_rate"].of(model.everyone)
    return np.nan if isinstance(found, Undefined) else found.value


def _on_shared_rows(*sides: Sequence[ScoredModel]) -> list[list[ScoredModel]]:
    missing = np.any([np.isnan(seed.scores.raw) for seeds in sides for seed in seeds], axis=0)

    def restricted(seed: ScoredModel) -> ScoredModel:
        if np.isnan(seed.scores.raw).sum() == missing.sum():
            return seed
        scores = replace(seed.scores, raw=np.where(missing, np.nan, seed.scores.raw))
        return ScoredModel(seed.sample, scores, seed.threshold)

    return [[restricted(seed) for seed in seeds] for seeds in sides]
