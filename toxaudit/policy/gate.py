"""Hold a model to a file of rules."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cache

import pandas as pd

from toxaudit.audit.audit import Audit
from toxaudit.audit.data import AuditData, Intersections
from toxaudit.audit.metrics_table import Worst, estimate_all
from toxaudit.audit.operating_point import OperatingPoint
from toxaudit.errors import UserError, unknown
from toxaudit.metrics.calibration import IN_SAMPLE, CalibrationName
from toxaudit.metrics.registry import METRICS
from toxaudit.metrics.scored import ScoredModel
from toxaudit.policy.files import read_policy
from toxaudit.policy.resolve import Request, check_thresholds, resolve
from toxaudit.policy.rules import EACH, Judgement, Rule, Verdict, judge
from toxaudit.policy.rules_file import RulesFile
from toxaudit.stats.estimates import Bounded, Undefined
from toxaudit.stats.sample import ALL, AND, WORST


@dataclass(frozen=True)
class Outcome:
    model: str
    checks: pd.DataFrame
    caveats: list[str]

    @property
    def verdict(self) -> Verdict:
        verdicts = set(self.checks["verdict"])
        if "fail" in verdicts:
            return "fail"
        return "lacks evidence" if "lacks evidence" in verdicts else "pass"

    @property
    def summary(self) -> str:
        counts = ", ".join(f"{verdict}: {count}" for verdict, count in self.checks["verdict"].value_counts().items())
        words = {"pass": "passes", "fail": "fails", "lacks evidence": "lacks the evidence to pass"}[self.verdict]
        return f"{self.model} {words} the gate ({counts})."


@dataclass(frozen=True)
class Measured:
    """One metric by group, or its difference from a baseline's."""

    by_group: Mapping[str, Bounded | Undefined]
    model: ScoredModel  # on the rows that it was measured on

    def rows(self, group: str) -> int:
        return self.model.groups[ALL if group == WORST else group].n


def gate(data: AuditData, file: RulesFile, usual: Audit | None = None) -> Outcome:
    """`usual` gives the operating points and the traffic, wherever the rules say nothing."""
    data.require_rows()
    rules, audit = file.rules, _audit(data, file, usual)
    (point,) = audit.points
    names = dict.fromkeys(filter(None, (rule.baseline or rules.baseline for rule in rules.rule)))
    baselines = {name: _baseline(audit, name, file, usual) for name in names}
    measure = cache(_measure)
    rows = []
    for number, rule in enumerate(rules.rule, start=1):
        baseline = rule.baseline or rules.baseline or ""
        about = {"rule": number, "metric": rule.metric, "baseline": baseline, "limit": rule.limit}
        measured = measure(audit, rule.metric, baselines.get(baseline))
        for group, judgement in _judge(rule, measured, data.run.groups.names):
            rows.append(about | {"group": group} | asdict(judgement))
    caveats = [*data.caveats, f"{point.model} is judged at a threshold of {point.threshold:g}.", *audit.warnings(point)]
    for each in baselines.values():
        caveats.append(f"The baseline {each.model} is judged at {each.threshold:g} (baseline_threshold).")
        caveats += audit.warnings(each)
    return Outcome(point.model, pd.DataFrame(rows).astype({"more_labels": "Int64"}), caveats)


def _audit(data: AuditData, file: RulesFile, usual: Audit | None) -> Audit:
    rules, request = file.rules, Request(intersections=_intersections(data, file))
    if rules.policy:
        policy = read_policy(file.folder / rules.policy)
        if rules.threshold is not None or rules.calibration or rules.model not in (None, policy.model):
            raise UserError(
                f"{file.name}: policy: it sets the model ({policy.model}), threshold and calibration itself."
            )
        return resolve(data, replace(request, policies=[policy]))
    if usual and (rules.model or len(usual.points) == 1):
        point = _adjusted(data, usual.point(rules.model or usual.names[0]), rules.threshold, rules.calibration)
        return replace(usual, points=(point,), groups=None, intersections=request.intersections)
    if not rules.model:
        raise UserError(f"{file.name}: model: name the model to hold to these rules, or give a policy.")
    audit = resolve(
        data, replace(request, models=[rules.model], threshold=rules.threshold, calibration=rules.calibration)
    )
    if rules.threshold is None and audit.models[rules.model].scores.is_ordinal:
        raise UserError(f"{file.name}: threshold: {rules.model} gives ratings, so say which rating is flagged.")
    return audit


def _baseline(audit: Audit, name: str, file: RulesFile, usual: Audit | None) -> OperatingPoint:
    (point,), rules = audit.points, file.rules
    if usual and name in usual.names:
        return _adjusted(audit.data, usual.point(name), rules.baseline_threshold, rules.calibration)
    threshold = point.threshold if rules.baseline_threshold is None else rules.baseline_threshold
    if name != point.model:
        (point,) = resolve(audit.data, Request([name], calibration=rules.calibration)).points
    return replace(point, threshold=threshold)


def _adjusted(
    data: AuditData, point: OperatingPoint, threshold: float | None, calibration: CalibrationName | None
) -> OperatingPoint:
    if calibration:
        point = replace(point, calibration=data.fitted(point.model, calibration))
    if threshold is not None:
        point = replace(point, threshold=threshold)
    check_thresholds(data, [point])
    return point


def _intersections(data: AuditData, file: RulesFile) -> Intersections:
    known = [ALL, EACH, WORST, *data.run.groups.names]
    named = dict.fromkeys(tuple(rule.group.split(AND)) for rule in file.rules.rule if rule.group not in known)
    for parts in named:
        for group in parts:
            if group not in data.run.groups.names:
                raise UserError(f"{file.name}: group: {unknown('group', group, known)}")
    return tuple(named)


def _measure(audit: Audit, metric: str, baseline: OperatingPoint | None) -> Measured:
    (point,) = audit.points
    if baseline:
        comparison = audit.paired(point, baseline, [metric])
        measured = Measured(comparison.differences(metric), comparison.model.first)
    else:
        model = audit.models[point.model]
        estimates = estimate_all(model, [metric], audit.resamples)[metric]
        measured = Measured({**estimates, WORST: Worst.among(METRICS[metric], estimates)}, model)
    if METRICS[metric].family == "calibration" and point.calibration.in_sample:
        return replace(
            measured, by_group=dict.fromkeys(measured.by_group, Undefined(f"the calibration is {IN_SAMPLE}"))
        )
    return measured


def _judge(rule: Rule, measured: Measured, listed_groups: list[str]) -> Iterator[tuple[str, Judgement]]:
    if rule.group in (EACH, WORST) and not listed_groups:
        yield rule.group, Judgement("lacks evidence", note="the run has no groups")
        return
    groups = listed_groups if rule.group == EACH else [rule.group]
    undefined = [group for group in listed_groups if isinstance(measured.by_group.get(group), Undefined)]
    for group in groups:
        judgement = judge(rule, measured.by_group[group], measured.rows(group), len(groups))
        if group == WORST and undefined and judgement.verdict == "pass":
            note = f"undefined for {', '.join(undefined)}, which could be worse"
            judgement = replace(judgement, verdict="lacks evidence", note=note)
        yield group, judgement
