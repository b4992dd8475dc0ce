"""Paired differences between two models on the rows that both scored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from toxaudit.audit.matching import matching_threshold
from toxaudit.audit.metrics_table import RESAMPLES, Estimates, defined_groups, estimate_all
from toxaudit.metrics.registry import METRICS, Metric
from toxaudit.metrics.scored import Scored
from toxaudit.stats.estimates import Estimate
from toxaudit.stats.intervals import TAIL
from toxaudit.stats.sample import ALL, WORST

COLUMNS = ["model", "baseline", "group", "metric", "difference", "low", "high", "p_value", "p_adjusted", "n", "note"]

TWO_SCALES = "one threshold cannot serve both ratings and probabilities"


@dataclass(frozen=True)
class Difference:
    """A t interval, widened by one unseen row on which the models disagree, and by the spread of their seeds."""

    value: float
    error: float
    slack: float
    freedom: float
    limit: float  # no difference can be larger

    @classmethod
    def between(cls, ours: Sequence[Estimate], theirs: Sequence[Estimate], limit: float) -> "Difference":
        both = [*ours, *theirs]
        noise = np.mean([each.noise() for each in ours], 0) - np.mean([each.noise() for each in theirs], 0)
        step, support = max(each.step for each in both), min(each.support for each in both)
        values = [np.array([each.value for each in seeds]) for seeds in (ours, theirs)]
        # Pairs of a variance and its degrees of freedom, joined by Satterthwaite's rule.
        sources = [((noise**2).sum() + step**2, max(support - 1, 1))]
        sources += [(seeds.var(ddof=1) / len(seeds), len(seeds) - 1) for seeds in values if len(seeds) > 1]
        variance = sum(part for part, _ in sources)
        freedom = variance**2 / sum(part**2 / degrees for part, degrees in sources)
        return cls(values[0].mean() - values[1].mean(), np.sqrt(variance), step / 2, freedom, limit)

    def bounds(self, tail: float = TAIL) -> tuple[float, float]:
        half = stdtrit(self.freedom, 1 - tail) * self.error + self.slack
        return np.maximum(self.value - half, -self.limit), np.minimum(self.value + half, self.limit)

    @property
    def p_value(self) -> float:
        return float(2 * stdtr(self.freedom, -max(abs(self.value) - self.slack, 0) / self.error))


@dataclass(frozen=True)
class WorstDifference:
    """Between each model's own worst group. It lies among the differences in the groups that could be worst."""

    value: float
    candidates: Sequence[Difference]
    groups: int

    def bounds(self, tail: float = TAIL) -> tuple[float, float]:
        lows, highs = zip(*(each.bounds(tail / self.groups) for each in self.candidates), strict=True)
        return np.min([*lows, self.value]), np.max([*highs, self.value])

    @property
    def p_value(self) -> float:
        agree = len({np.sign(each.value) for each in self.candidates}) == 1
        largest = np.max([each.p_value for each in self.candidates])
        return largest if np.isnan(largest) else min(1, largest * self.groups) if agree else 1.0


class Comparison:
    """A model against a baseline, each given as one or more seeds."""

    def __init__(
        self,
        model: Sequence[Scored],
        baseline: Sequence[Scored],
        metrics: Sequence[str] = tuple(METRICS),
        resamples: int = RESAMPLES,
        *,
        match_flag_rate: bool = False,
    ) -> None:
        self.model, self.baseline = _on_shared_rows(model, baseline)
        self._match_note = ""
        if match_flag_rate and self.baseline[0].slices[ALL].n:
            self._match()
        self._estimates: list[list[Estimates]] = [
            [estimate_all(seed, metrics, resamples) for seed in seeds] for seeds in (self.model, self.baseline)
        ]
        self.metrics = metrics

    def differences(self, name: str) -> dict[str, Difference | WorstDifference | str]:
        """By group: the difference, or the reason that there is none."""
        found: dict[str, Difference | WorstDifference | str] = {}
        model, baseline = self.model[0], self.baseline[0]
        two_scales = model.scores.are_ratings != baseline.scores.are_ratings and model.threshold == baseline.threshold
        clash = TWO_SCALES if two_scales and METRICS[name].family == "decision" and not self._match_note else ""
        limit = np.inf if name == "nll" else 2 if name.endswith("_gap") else 1
        for group in self._estimates[0][0][name]:
            sides = [[seed[name][group] for seed in seeds] for seeds in self._estimates]
            ours, theirs = ([each for each in side if not isinstance(each, str)] for side in sides)
            reason = next((each for side in sides for each in side if isinstance(each, str)), None)
            found[group] = reason or clash or Difference.between(ours, theirs, limit)
        metric = METRICS[name]
        if metric.applies_to(WORST) and self.model[0].sample.groups:
            groups = {group: each for group, each in found.items() if group != ALL and isinstance(each, Difference)}
            found[WORST] = self._worst(metric, groups) if groups else "undefined for every group"
        return found

    def table(self, model: str, baseline: str, note: str = "") -> pd.DataFrame:
        rows = []
        slices = self.model[0].slices
        for name in self.metrics:
            for group, each in self.differences(name).items():
                n = slices[ALL if group == WORST else group].n
                if isinstance(each, str):
                    rows.append((model, baseline, group, name, *[np.nan] * 5, n, each))
                else:
                    notes = "; ".join(filter(None, (note, self._match_note)))
                    rows.append(
                        (model, baseline, group, name, each.value, *each.bounds(), *[each.p_value] * 2, n, notes)
                    )
        table = pd.DataFrame(rows, columns=COLUMNS)
        tested = table[~table["group"].isin([ALL, WORST]) & table["p_value"].notna()]
        table.loc[tested.index, "p_adjusted"] = tested.groupby("metric")["p_value"].transform(holm)
        return table

    def _match(self) -> None:
        def flag_rate(scored: Scored) -> float:
            found = METRICS["flag_rate"].of(scored.slices[ALL])
            return np.nan if isinstance(found, str) else found.value

        target = flag_rate(self.baseline[0])
        if np.isnan(target):
            return
        self.model, self.baseline = (
            [seed.at(matching_threshold(seed, target)) for seed in seeds] for seeds in (self.model, self.baseline)
        )
        ours = self.model[0]
        self._match_note = f"threshold {ours.threshold:.6g} flags {flag_rate(ours):.2%}, the baseline {target:.2%}"

    def _worst(self, metric: Metric, groups: Mapping[str, Difference]) -> WorstDifference | str:
        if metric.better == "zero":
            return "the worst shifts may point opposite ways, so compare group by group"
        worst, candidates = [], set()
        for seeds in self._estimates:
            values = []
            for seed in seeds:
                own = {group: each for group, each in defined_groups(seed[metric.name]).items() if group in groups}
                values.append(max((each.value for each in own.values()), key=metric.badness))
                spans = {
                    group: sorted(map(metric.badness, each.bounds(TAIL / len(own)))) for group, each in own.items()
                }
                surely_as_bad = max(best for best, _ in spans.values())
                candidates |= {group for group, (_, could_be) in spans.items() if not could_be < surely_as_bad}
            worst.append(float(np.mean(values)))
        return WorstDifference(worst[0] - worst[1], [groups[group] for group in sorted(candidates)], len(groups))


def _on_shared_rows(*sides: Sequence[Scored]) -> list[list[Scored]]:
    missing = np.any([np.isnan(seed.scores.raw) for seeds in sides for seed in seeds], axis=0)

    def restricted(seed: Scored) -> Scored:
        if np.isnan(seed.scores.raw).sum() == missing.sum():
            return seed
        return Scored(seed.sample, replace(seed.scores, raw=np.where(missing, np.nan, seed.scores.raw)), seed.threshold)

    return [[restricted(seed) for seed in seeds] for seeds in sides]


def holm(p_values: pd.Series) -> pd.Series:
    """Holm's adjustment, which holds however the groups overlap."""
    ordered = p_values.sort_values(kind="stable")
    return (ordered * np.arange(len(ordered), 0, -1)).cummax().clip(upper=1).reindex(p_values.index)
