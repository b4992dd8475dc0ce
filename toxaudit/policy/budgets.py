"""Choosing the thresholds for removal: one, or one for each category, or for each segment too."""

from dataclasses import replace

import numpy as np

from toxaudit.audit.audit import Audit
from toxaudit.audit.operating_point import OperatingPoint
from toxaudit.audit.own_thresholds import Part
from toxaudit.audit.thresholds import carried
from toxaudit.errors import UserError, listed
from toxaudit.metrics import rates
from toxaudit.metrics.calibration import fit_calibration
from toxaudit.metrics.scored import ScoredModel
from toxaudit.metrics.scores import Scores
from toxaudit.policy.limits import Choice, Limits, choose_threshold, too_small_to_certify
from toxaudit.policy.switching import scored_on
from toxaudit.stats.sample import ALL, ANY


def choose(audit: Audit, start: OperatingPoint, limits: Limits, rows: np.ndarray) -> tuple[OperatingPoint, Choice]:
    entry = audit.run.model(start.model)
    if entry.by_category and entry.kind != "label":
        return _shared_budget(audit, replace(start, own=None), limits, rows)
    choice = choose_threshold(scored_on(audit, start, rows), limits)
    return replace(start, threshold=choice.threshold), choice


def _shared_budget(
    audit: Audit, start: OperatingPoint, limits: Limits, rows: np.ndarray
) -> tuple[OperatingPoint, Choice]:
    """By Neyman and Pearson's lemma, a budget is best spent where each wrong flag buys the same amount of abuse.

    So each category's score is turned into its odds of that abuse against a harmless comment, by Platt scaling,
    and one line is chosen on those.
    """
    data, entry = audit.data, audit.run.model(start.model)
    sample, odds = data.everything.take(rows), {}
    for category in entry.by_category:
        part = data.part(category, data.segment)
        raw, own = part.raw(start.model), part.everything.toxic[rows]
        toxic = own if own.any() else sample.toxic
        used = toxic | ~sample.toxic
        odds[category] = Scores(
            raw, entry.kind, fit_calibration("platt", raw[rows][used], entry.kind, toxic[used], sample.weights[used])
        )
    highest = np.max([each.values[rows] for each in odds.values()], axis=0)
    choosing = ScoredModel(sample.with_intersections(audit.intersections), Scores(highest), 0, audit.traffic.prevalence)
    choice = choose_threshold(choosing, limits)
    found = {(name, data.segment): carried(choice.threshold, each, start.calibration) for name, each in odds.items()}
    middle = sorted(found.values())[len(found) // 2]
    return replace(start, threshold=middle).with_own(found, is_ordinal=data.scores(start).is_ordinal), choice


def per_segment(
    audit: Audit, overall: OperatingPoint, limits: Limits, rows: np.ndarray
) -> tuple[OperatingPoint, Choice, list[str]]:
    """Every limit must hold within each segment. One that is too small to show that keeps the overall thresholds."""
    segments = audit.run.manifest.segments
    if not segments:
        raise UserError(
            "--per-segment needs segments. Give them with toxaudit import --segment-column or --detect-language."
        )
    found: dict[Part, float] = {}
    small, unmet = [], []
    for segment in segments:
        part, start = audit.part(ANY, segment), overall.within(ANY, segment)
        own_rows = rows[part.data.in_segment[rows]]
        if not _can_certify(scored_on(part, start, own_rows), limits):
            small.append(segment)
            continue
        point, choice = choose(part, start, limits, own_rows)
        found |= {
            (category, segment): each for category, _, each in point.own_thresholds or [(ANY, ALL, point.threshold)]
        }
        if not choice.met:
            unmet += [f"{each} in {segment}" for each in choice.binding]
    if not found:
        raise UserError("No segment has enough labelled comments to certify those limits. Leave out --per-segment.")
    notes = [f"Too few comments to certify, so they keep the overall threshold: {listed(small, 50)}."] if small else []
    point = overall.with_own(found, is_ordinal=audit.data.scores(overall).is_ordinal)
    return point, Choice(point.threshold, not unmet, tuple(unmet or ["each segment's own"])), notes


def _can_certify(model: ScoredModel, limits: Limits) -> bool:
    if not 0 < model.everyone.n_toxic < model.everyone.n:
        return False
    if limits.max_fpr is None and limits.min_precision is None:
        return len(too_small_to_certify(model, limits.max_group_fpr)) < len(model.subgroups)
    return limits.max_fpr is None or bool(rates.fpr.sweep(model.everyone, np.array([np.inf])).high[0] <= limits.max_fpr)
