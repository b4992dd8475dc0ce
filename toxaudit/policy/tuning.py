"""Choose an operating point on one set of rows, and report on another."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from toxaudit.audit.audit import Audit
from toxaudit.audit.data import AuditData
from toxaudit.audit.matching import shortest_threshold, threshold_for_share
from toxaudit.audit.operating_point import OperatingPoint
from toxaudit.data.splitting import partition
from toxaudit.errors import UserError, listed
from toxaudit.metrics import rates
from toxaudit.metrics.scored import ScoredModel
from toxaudit.policy import limits as search
from toxaudit.policy.files import raw_cutoffs
from toxaudit.policy.limits import Choice, Limits
from toxaudit.stats.sample import ALL
from toxaudit.store.run import Run
from toxaudit.wording import percent

MatchOn = Literal["flag_rate", "fpr", "recall"]
MATCHED = {"flag_rate": rates.flag_rate, "fpr": rates.fpr, "recall": rates.recall}

MATCH_TOLERANCE = 0.2  # of the rate to be matched


@dataclass(frozen=True)
class Tuned:
    point: OperatingPoint
    met: bool
    verdict: str  # whether the aim was met, and what binds
    effect: str  # what the point does on the rows checked
    notes: list[str]
    checks: pd.DataFrame


@dataclass(frozen=True)
class Halves:
    choose: np.ndarray
    report: np.ndarray
    described: str


def halves(data: AuditData, models: Sequence[str], *, labelled: bool = True) -> Halves:
    """Among the rows that all these models scored."""
    scored = ~np.any([np.isnan(data.raw(model)) for model in models], axis=0)
    validation, test = data.rows("validation", labelled=labelled), data.rows("test", labelled=labelled)
    validation, test = validation[scored[validation]], test[scored[test]]
    if len(validation):
        described = f"Chosen on {len(validation):,} validation comments, checked on {len(test):,} test comments."
        return Halves(validation, test, described)
    first = partition(data.text_keys[test], data.run.rows["label"].to_numpy()[test], (1, 1)) == 0
    sizes = f"a seeded half ({first.sum():,} comments) and checked on the other ({(~first).sum():,})"
    return Halves(test[first], test[~first], f"The run has no validation rows, so this was chosen on {sizes}.")


def _scored(audit: Audit, point: OperatingPoint, rows: np.ndarray) -> ScoredModel:
    sample = audit.data.everything.take(rows)
    if audit.groups is not None:
        sample = sample.only(audit.groups)
    return ScoredModel(sample, audit.data.scores(point).take(rows), point.threshold)


def tune(audit: Audit, start: OperatingPoint, limits: Limits) -> Tuned:
    """`start` gives the model and its calibration, and the threshold if only reviews are limited."""
    if limits == Limits():
        raise UserError("Give a limit: --max-fpr, --max-group-fpr, --min-precision or --review-share; or --match.")
    audit.data.require_labels()
    split, prevalence = halves(audit.data, [start.model]), audit.traffic.prevalence
    choosing = _scored(audit, start, split.choose)
    if not 0 < choosing.everyone.n_toxic < choosing.everyone.n or not len(split.report):
        raise UserError("Choosing a threshold needs toxic and harmless comments to choose on, and more to check on.")
    choice = search.choose_threshold(choosing, limits, prevalence) if limits.bound_removals else Choice(start.threshold)
    point, notes = replace(start, threshold=choice.threshold, review_threshold=None), [split.described]
    if limits.review_share is not None:
        review = search.choose_review_threshold(choosing, choice.threshold, limits.review_share, prevalence)
        point = replace(point, review_threshold=review)
        if review is None:
            notes.append("No review band under that threshold both fits the review share and catches any more abuse.")
    reporting, small = _scored(audit, point, split.report), search.too_small_to_certify(choosing, limits.max_group_fpr)
    checks = search.check(reporting, point, limits, prevalence)
    if small:
        notes.append(f"Too few harmless comments to certify, so they did not bind: {listed(small, 1000)}.")
    if missed := [each.name if each.group == ALL else str(each) for each in checks if each.is_missed]:
        notes.append(f"On the rows checked, these are past their limit: {listed(missed)}.")
    table = search.checks_table(checks, small)
    return Tuned(point, choice.met, _verdict(choice, limits), _catch(reporting, point), notes, table)


def _verdict(choice: Choice, limits: Limits) -> str:
    if not choice.met:
        return (
            "No threshold that catches any abuse meets every limit with a margin for noise. "
            f"The nearest policy still cannot certify {listed(choice.binding)}. Loosen that, or label more comments."
        )
    if not limits.bound_removals:
        return "Only reviews are limited, so the removal threshold stays where it was."
    return f"The limit that binds is {listed(choice.binding)}." if choice.binding else "No limit binds."


def _catch(model: ScoredModel, point: OperatingPoint) -> str:
    removed, low, high = map(percent, np.ravel(rates.recall.sweep(model.everyone, np.array([point.threshold]))))
    sentence = f"It removes {removed} of toxic comments ({low} to {high})"
    if point.review_threshold is not None:
        reviewed = rates.recall(model.at(point.review_threshold).everyone).value if model.everyone.n_toxic else np.nan
        sentence += f", or {percent(reviewed)} with those sent to review"
    return sentence + "."


def describe(point: OperatingPoint, run: Run) -> str:
    raw, kind = raw_cutoffs(point, run), run.model(point.model).kind
    sentence = f"{point.model}: remove at {point.threshold:g} or more (raw {kind} score {raw['raw_threshold']:.6g})"
    if point.review_threshold is not None:
        sentence += f", and review from {point.review_threshold:g} (raw {raw['raw_review_threshold']:.6g})"
    return sentence + "."


def match(audit: Audit, start: OperatingPoint, old: OperatingPoint, on: MatchOn) -> Tuned:
    """The threshold at which the new model has the old one's flag rate, FPR or recall."""
    data = audit.data
    if on != "flag_rate":
        data.require_labels()
    split = halves(data, [start.model, old.model], labelled=on != "flag_rate")
    toxic = data.everything.toxic[split.choose]
    rows = split.choose if on == "flag_rate" else split.choose[toxic == (on == "recall")]
    if not len(rows) or not len(split.report):
        raise UserError(f"Too few comments have scores from both models to match their {on}.")
    before, after, weights = (
        data.scores(old).values[rows],
        data.scores(start).values[rows],
        data.everything.weights[rows],
    )
    target = np.average(before >= old.threshold, weights=weights)
    threshold = threshold_for_share(after, weights, target)
    if not data.scores(start).is_ordinal:
        threshold = min(threshold, 1)
    point = replace(start, threshold=shortest_threshold(threshold, after), review_threshold=None)
    found = []
    for each in (old, point):
        rate = MATCHED[on].sweep(_scored(audit, each, split.report).everyone, np.array([each.threshold]))
        found.append((each.model, each.threshold, on, *np.ravel(rate)))
    checks = pd.DataFrame(found, columns=["model", "threshold", "metric", "value", "low", "high"])
    was, now = map(percent, checks["value"])
    effect = f"Its {on.replace('_', ' ')} is {now}, against {was} for {old.model} at {old.threshold:g}."
    miss = abs(np.average(after >= point.threshold, weights=weights) - target)
    met = bool(miss <= max(MATCH_TOLERANCE * min(target, 1 - target), weights.max() / weights.sum()))
    if not met:
        effect += " That is no match: too many comments share one score for any threshold to come nearer."
    return Tuned(point, met, "", effect, [split.described], checks)
