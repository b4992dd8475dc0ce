"""Hold a model to a file of rules."""

import json
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from pathlib import Path

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from toxaudit.audit.audit import Audit, AuditSettings
from toxaudit.audit.comparisons import Comparison
from toxaudit.audit.data import IN_SAMPLE, Evidence
from toxaudit.audit.metrics_table import defined_groups, estimate_all, worst_bounds, worst_group
from toxaudit.audit.operating_point import Policy
from toxaudit.errors import UserError, unknown, validated
from toxaudit.files import read_text
from toxaudit.metrics.calibration import CalibrationName
from toxaudit.metrics.registry import METRICS, Metric
from toxaudit.policy.files import POLICY_FILE, read_policy
from toxaudit.policy.rules import EACH, Bounded, Judgement, Rule, Verdict, judge
from toxaudit.stats.estimates import Estimate
from toxaudit.stats.intervals import TAIL
from toxaudit.stats.sample import ALL, AND, WORST


class Rules(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, strict=True)

    model: str | None = None
    threshold: float | None = None
    calibration: CalibrationName | None = None
    policy: str | None = None  # beside the rules file
    baseline: str | None = None  # for every rule that names none
    baseline_threshold: float | None = None
    rule: list[Rule] = Field(min_length=1)


@dataclass(frozen=True)
class Outcome:
    model: str
    checks: pd.DataFrame
    caveats: list[str]

    @property
    def verdict(self) -> Verdict:
        verdicts = set(self.checks["verdict"])
        return "fail" if "fail" in verdicts else "lacks evidence" if "lacks evidence" in verdicts else "pass"

    @property
    def summary(self) -> str:
        counts = ", ".join(f"{verdict}: {count}" for verdict, count in self.checks["verdict"].value_counts().items())
        words = {"pass": "passes", "fail": "fails", "lacks evidence": "lacks the evidence to pass"}[self.verdict]
        return f"{self.model} {words} the gate ({counts})."


@dataclass(frozen=True)
class _Worst:
    metric: Metric
    groups: Mapping[str, Estimate]

    @property
    def value(self) -> float:
        return self.groups[worst_group(self.metric, self.groups)].value

    def bounds(self, tail: float = TAIL) -> tuple[float, float]:
        return worst_bounds(self.metric, self.groups, tail)


def gate(evidence: Evidence, path: Path) -> Outcome:
    try:
        rules = validated(Rules, tomllib.loads(read_text(path)), path.name)
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path.name} is not valid TOML: {error}.") from None
    audit = Audit(evidence, _settings(evidence, rules, path))
    audit.check()
    if audit.models[audit.names[0]].scores.are_ratings and rules.threshold is None and not rules.policy:
        raise UserError(f"{path.name}: threshold: {audit.names[0]} gives ratings, so say which rating is flagged.")
    figures = cache(partial(_figures, audit, rules.baseline_threshold))
    rows = []
    for number, rule in enumerate(rules.rule, start=1):
        baseline = rule.baseline or rules.baseline
        about = {"rule": number, "metric": rule.metric, "baseline": baseline or "", "limit": rule.limit}
        rows += [
            about | {"group": group} | asdict(each) for group, each in _judge(rule, *figures(rule.metric, baseline))
        ]
    checks = pd.DataFrame(rows).astype({"more_labels": "Int64"})
    return Outcome(audit.names[0], checks, [*evidence.caveats, *_conditions(audit, rules)])


def _conditions(audit: Audit, rules: Rules) -> list[str]:
    """The threshold that each model was held to, and what is doubtful about its scores."""
    model, threshold = audit.names[0], audit.settings.threshold
    theirs = threshold if rules.baseline_threshold is None else rules.baseline_threshold
    baselines = dict.fromkeys(filter(None, (rule.baseline or rules.baseline for rule in rules.rule)))
    lines = [f"{model} is judged at a threshold of {threshold:g}.", *audit.warnings(model)]
    for name in baselines:
        lines += [f"The baseline {name} is judged at {theirs:g} (baseline_threshold)."]
        lines += audit.with_settings(threshold=theirs).warnings(name)
    return lines


def _settings(evidence: Evidence, rules: Rules, path: Path) -> AuditSettings:
    if rules.policy:
        policy = read_policy(path.parent / rules.policy, evidence.run)
        if rules.threshold is not None or rules.calibration or rules.model not in (None, policy.model):
            raise UserError(
                f"{path.name}: policy: it sets the model ({policy.model}), threshold and calibration itself."
            )
        settings = AuditSettings.of_policy(policy)
    elif rules.model:
        settings = AuditSettings((rules.model,), 0.5 if rules.threshold is None else rules.threshold, rules.calibration)
    else:
        raise UserError(f"{path.name}: model: name the model to hold to these rules, or give a policy.")
    named = dict.fromkeys(
        rule.group for rule in rules.rule if rule.group not in (ALL, WORST, EACH, *evidence.run.groups.names)
    )
    for group in (part for name in named for part in name.split(AND)):
        if group not in evidence.run.groups.names:
            raise UserError(
                f"{path.name}: group: {unknown('group', group, [ALL, EACH, WORST, *evidence.run.groups.names])}"
            )
    return replace(settings, intersections=tuple(tuple(name.split(AND)) for name in named))


def _figures(
    audit: Audit, baseline_threshold: float | None, metric: str, baseline: str | None
) -> tuple[Mapping[str, Bounded | str], dict[str, int], list[str]]:
    """By group, the figure and its number of rows; and the groups that `(each)` stands for."""
    model, resamples = audit.names[0], audit.settings.resamples
    found: dict[str, Bounded | str]
    if baseline:
        theirs = [
            seed.at(seed.threshold if baseline_threshold is None else baseline_threshold)
            for seed in audit.seeds(baseline)
        ]
        comparison = Comparison(audit.seeds(model), theirs, [metric], resamples)
        found, scored = dict(comparison.differences(metric)), comparison.model[0]
    else:
        scored = audit.models[model]
        estimates = estimate_all(scored, [metric], resamples)[metric]
        groups = defined_groups(estimates)
        found = {**estimates, WORST: _Worst(METRICS[metric], groups) if groups else "undefined for every group"}
    if METRICS[metric].family == "calibration" and IN_SAMPLE in scored.scores.calibration.note:
        found = dict.fromkeys(found, f"the calibration is {IN_SAMPLE}")
    sizes = {group: piece.n for group, piece in scored.slices.items()}
    return found, sizes | {WORST: sizes[ALL]}, audit.run.groups.names


def _judge(
    rule: Rule, found: Mapping[str, Bounded | str], sizes: dict[str, int], each: list[str]
) -> Iterator[tuple[str, Judgement]]:
    groups = each if rule.group == EACH else [rule.group]
    if rule.group in (EACH, WORST) and not each:
        yield rule.group, Judgement("lacks evidence", note="the run has no groups")
        return
    undefined = [group for group in each if isinstance(found.get(group), str)]
    for group in groups:
        judged = judge(rule, found[group], sizes[group], len(groups))
        if group == WORST and undefined and judged.verdict == "pass":
            judged = replace(
                judged, verdict="lacks evidence", note=f"undefined for {', '.join(undefined)}, which could be worse"
            )
        yield group, judged


def starting_rules(audit: Audit, policy: Policy) -> str:
    """Limits just outside today's intervals, so that the file passes now and catches a decline."""
    figures = (
        Audit(audit.evidence, AuditSettings.of_policy(policy)).metrics(["auc", "fpr", "recall"]).dropna(subset="value")
    )
    lines = [
        "# Each limit sits just outside today's 95% interval. Tighten them to what you require.",
        f'policy = "{POLICY_FILE}"',
    ]
    for _, row in figures[
        (figures["group"] == ALL) | ((figures["group"] != WORST) & (figures["metric"] != "auc"))
    ].iterrows():
        lower = METRICS[row["metric"]].better == "low"
        limit = f"max = {min(row['high'] + 0.006, 1):.2f}" if lower else f"min = {max(row['low'] - 0.006, 0):.2f}"
        lines += [
            "",
            "[[rule]]",
            f'metric = "{row["metric"]}"',
            f"group = {json.dumps(row['group'], ensure_ascii=False)}",
            limit,
        ]
    return "\n".join(lines) + "\n"
