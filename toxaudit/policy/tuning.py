"""Choose a policy on one set of rows, and report on another."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from toxaudit.audit.data import Evidence
from toxaudit.audit.matching import shortest_threshold, threshold_for_share
from toxaudit.audit.operating_point import Policy
from toxaudit.data.splitting import partition
from toxaudit.errors import UserError, listed
from toxaudit.metrics import rates
from toxaudit.metrics.scored import Scored
from toxaudit.policy import limits as tuning
from toxaudit.policy.files import raw_cutoffs
from toxaudit.policy.limits import Limits
from toxaudit.stats.sample import ALL
from toxaudit.wording import percent

MatchOn = Literal["flag_rate", "fpr", "recall"]
MATCHED = {"flag_rate": rates.flag_rate, "fpr": rates.fpr, "recall": rates.recall}

MATCH_TOLERANCE = 0.2  # of the rate to be matched


@dataclass(frozen=True)
class Tuned:
    policy: Policy
    met: bool
    sentences: list[str]
    checks: pd.DataFrame


@dataclass(frozen=True)
class Halves:
    choose: np.ndarray
    report: np.ndarray
    described: str


def halves(evidence: Evidence, models: Sequence[str], *, labelled: bool = True) -> Halves:
    run = evidence.run
    scored = ~np.any([np.isnan(evidence.scores(model, "none").raw) for model in models], axis=0)
    choose, report = (
        rows[scored[rows]] for rows in (evidence.rows(s, labelled=labelled) for s in ("validation", "test"))
    )
    if len(choose):
        return Halves(
            choose, report, f"Chosen on {len(choose):,} validation comments, checked on {len(report):,} test comments."
        )
    first = partition(evidence.text_keys[report], run.rows["label"].to_numpy()[report], (1, 1)) == 0
    sizes = f"a seeded half ({first.sum():,} comments) and checked on the other ({(~first).sum():,})"
    return Halves(report[first], report[~first], f"The run has no validation rows, so this was chosen on {sizes}.")


def _scored(evidence: Evidence, policy: Policy, rows: np.ndarray, groups: Sequence[str] | None) -> Scored:
    sample = evidence.everything.take(rows)
    scores = evidence.scores(policy.model, policy.calibration).take(rows)
    return Scored(sample if groups is None else sample.only(groups), scores, policy.threshold)


def tune(evidence: Evidence, start: Policy, limits: Limits, groups: Sequence[str] | None = None) -> Tuned:
    """`start` gives the model, its calibration and the traffic, and the threshold if only reviews are limited."""
    if limits == Limits():
        raise UserError("Give a limit: --max-fpr, --max-group-fpr, --min-precision or --review-share; or --match.")
    evidence.require_labels()
    split = halves(evidence, [start.model])
    choosing, prevalence = _scored(evidence, start, split.choose, groups), start.prevalence
    everyone = choosing.slices[ALL]
    if not 0 < everyone.n_toxic < everyone.n or not len(split.report):
        raise UserError("Choosing a threshold needs toxic and harmless comments to choose on, and more to check on.")
    choice = (
        tuning.choose_threshold(choosing, limits, prevalence)
        if limits.bound_removals
        else tuning.Choice(start.threshold)
    )
    review = None
    if limits.review_share is not None:
        review = tuning.choose_review_threshold(choosing, choice.threshold, limits.review_share, prevalence)
    policy = start.model_copy(update={"threshold": choice.threshold, "review_threshold": review})
    reporting = _scored(evidence, policy, split.report, groups)
    checked = list(tuning.constraints(reporting, np.array([policy.threshold]), limits, prevalence))
    if limits.review_share is not None:
        band = (np.array([policy.allow_below]), policy.threshold)
        checked.append(tuning.review_constraint(reporting, band, limits.review_share, prevalence))
    small = tuning.too_small_to_certify(choosing, limits.max_group_fpr)
    checks = tuning.verdicts(checked, small)
    sentences = [_verdict(choice, limits), describe(policy, evidence), _catch(reporting, policy), split.described]
    if limits.review_share is not None and review is None:
        sentences.append("No review band under that threshold both fits the review share and catches any more abuse.")
    if small:
        sentences.append(f"Too few harmless comments to certify, so they did not bind: {listed(small, 1000)}.")
    if len(missed := checks[checks["verdict"].str.startswith("missed")]):
        names = [
            name if group == ALL else f"the FPR of “{group}”"
            for name, group in missed[["limit_on", "group"]].to_numpy()
        ]
        sentences.append(f"On the rows checked, these are past their limit: {listed(names)}.")
    return Tuned(policy, choice.met, sentences, checks)


def _verdict(choice: tuning.Choice, limits: Limits) -> str:
    if not choice.met:
        return (
            "No threshold that catches any abuse meets every limit with a margin for noise. "
            f"The nearest policy still cannot certify {listed(choice.binding)}. Loosen that, or label more comments."
        )
    if not limits.bound_removals:
        return "Only reviews are limited, so the removal threshold stays where it was."
    return f"The limit that binds is {listed(choice.binding)}." if choice.binding else "No limit binds."


def _catch(scored: Scored, policy: Policy) -> str:
    thresholds = np.array([policy.threshold, policy.allow_below])
    value, low, high = (list(map(percent, part)) for part in rates.recall.sweep(scored.slices[ALL], thresholds))
    reviewed = f", or {value[1]} with those sent to review" * (policy.review_threshold is not None)
    return f"It removes {value[0]} of toxic comments ({low[0]} to {high[0]}){reviewed}."


def describe(policy: Policy, evidence: Evidence) -> str:
    raw, kind = raw_cutoffs(policy, evidence.run), evidence.run.model(policy.model).kind
    sentence = f"{policy.model}: remove at {policy.threshold:g} or more (raw {kind} score {raw['raw_threshold']:.6g})"
    if policy.review_threshold is not None:
        sentence += f", and review from {policy.review_threshold:g} (raw {raw['raw_review_threshold']:.6g})"
    return sentence + "."


def match(evidence: Evidence, start: Policy, old: Policy, on: MatchOn) -> Tuned:
    """The threshold at which the new model has the old one's flag rate, FPR or recall."""
    if on != "flag_rate":
        evidence.require_labels()
    split = halves(evidence, [start.model, old.model], labelled=on != "flag_rate")
    toxic = evidence.everything.toxic[split.choose]
    rows = split.choose if on == "flag_rate" else split.choose[toxic == (on == "recall")]
    if not len(rows) or not len(split.report):
        raise UserError(f"Too few comments have scores from both models to match their {on}.")
    before, after = (evidence.scores(each.model, each.calibration).values[rows] for each in (old, start))
    weights = evidence.everything.weights[rows]
    target = np.average(before >= old.threshold, weights=weights)
    threshold = threshold_for_share(after, weights, target)
    if not evidence.scores(start.model, start.calibration).are_ratings:
        threshold = min(threshold, 1)
    policy = start.model_copy(update={"threshold": shortest_threshold(threshold, after), "review_threshold": None})
    figures = []
    for each in (old, policy):
        piece = _scored(evidence, each, split.report, ()).slices[ALL]
        figures.append(
            (each.model, each.threshold, on, *np.ravel(MATCHED[on].sweep(piece, np.array([each.threshold]))))
        )
    checks = pd.DataFrame(figures, columns=["model", "threshold", "metric", "value", "low", "high"])
    was, now = map(percent, checks["value"])
    same = f"Its {on.replace('_', ' ')} is {now}, against {was} for {old.model} at {old.threshold:g}."
    miss = abs(np.average(after >= policy.threshold, weights=weights) - target)
    met = bool(miss <= max(MATCH_TOLERANCE * min(target, 1 - target), weights.max() / weights.sum()))
    same += "" if met else " That is no match: too many comments share one score for any threshold to come nearer."
    return Tuned(policy, met, [describe(policy, evidence), same, split.described], checks)
