"""What is worth trying about each kind of finding, with its cost and its command."""

import shlex
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from toxaudit.audit.audit import Audit
from toxaudit.audit.findings import ABUSE_MISSED, HARMS, WRONGLY_FLAGGED, Finding
from toxaudit.audit.matching import shortest_threshold
from toxaudit.audit.more_labels import sample_command
from toxaudit.audit.operating_point import OperatingPoint
from toxaudit.metrics.rates import Rate, fnr, fpr
from toxaudit.metrics.scored import ScoredGroup
from toxaudit.stats.design import LEVEL
from toxaudit.stats.sample import ALL, ANY
from toxaudit.text.undisguise import UNDONE
from toxaudit.wording import percent

ERRORS = {fpr: "harmless comments flagged", fnr: "abuse missed"}
LABELS = 1000  # to draw from a group
STUDY = "In toxaudit's study of a public forum, Stormfront,"
# From docs/results.md, which a test holds them to.
MEASURED = {
    "swap-pairing": f"{STUDY} a swapped identity changed 2.2% of decisions in place of 12.3%. "
    "At the same FPR, the share of abuse caught fell from 57.6% to 51.2%.",
    "group-weight": f"{STUDY} it was a trade: harmless identity mentions ranked better (BPSN .853 in place of .768), "
    "and comments as a whole ranked worse (AUC .905 in place of .921). Expect more missed attacks on the group.",
    "extra-data": f"{STUDY} labelled comments from another site raised the AUC on identity mentions a little, "
    "by .014 (.003 to .024). Harmless mentions were flagged as often as before.",
    "robust": f"{STUDY} the four disguises that it undoes hid 0.3% of the abuse in place of 20.6%, with no "
    "detectable loss of AUC. It made no detectable difference to masking, typos, padding or instructions.",
}


class Remedy(NamedTuple):
    remedy: str
    cost: str
    command: str  # one on each line


def remedies_table(audit: Audit, findings: pd.DataFrame) -> pd.DataFrame:
    """For each model's largest gap of each kind, the cheapest remedy first."""
    largest = findings[findings["kind"].isin(HARMS)].drop_duplicates(["model", "kind"])
    rows = [
        (gap.model, gap.kind, gap.group, *remedy)
        for gap in (Finding(*row) for row in largest.to_numpy())
        for remedy in _remedies(audit, gap)
    ]
    return pd.DataFrame(rows, columns=["model", "kind", "group", *Remedy._fields])


def for_disguises(audit: Audit, attacks: pd.DataFrame, model: str) -> list[Remedy]:
    """If the model loses recall, beyond noise, to a disguise that can be undone."""
    own = attacks[(attacks["model"] == model) & attacks["attack"].isin(UNDONE)]
    if audit.run.model(model).method == "robust" or not ((own["high"] < 0) & (own["p_adjusted"] <= LEVEL)).any():
        return []
    sentence = "Train a model that undoes disguises before it reads a comment."
    return [Remedy(sentence, MEASURED["robust"], _trained(audit, audit.point(model), ANY, "--methods", "robust"))]


def _remedies(audit: Audit, gap: Finding) -> Iterator[Remedy]:
    point = audit.point(gap.model)
    if gap.kind in (WRONGLY_FLAGGED, ABUSE_MISSED) and (gap.category, gap.segment) == (ANY, ALL):
        yield from _moved_threshold(audit, gap)
    if gap.kind == WRONGLY_FLAGGED and gap.group not in audit.run.manifest.author_groups:
        for method, sentence in (
            ("swap-pairing", "Train a model to score a comment the same whoever it is about."),
            ("group-weight", "Train a model on which an identity's mention is no sign of abuse."),
        ):
            yield Remedy(sentence, MEASURED[method], _trained(audit, point, gap.category, "--methods", method))
    label = "" if gap.category == ANY else f" --categories {shlex.quote(gap.category)}"
    train = _trained(audit, point, gap.category, "--methods", "plain", "--extra-data", "to-label.csv")
    yield Remedy(
        f"Label more comments in the group “{gap.group}”, or find a public set of them, and train on those too. "
        "Keep them out of the test comments.",
        MEASURED["extra-data"],
        f"{sample_command(LABELS, gap.group)}{label}\n{train}",
    )


def _moved_threshold(audit: Audit, gap: Finding) -> Iterator[Remedy]:
    """The least move that brings the group's error rate down to what the others have today."""
    point, model = audit.point(gap.model), audit.models[gap.model]
    flags = _calibration_flags(audit, point)
    if point.own or model.scores.kind == "label" or flags is None:
        return
    group, everyone, raising = model.groups[gap.group], model.everyone, gap.kind == WRONGLY_FLAGGED
    rate, other_rate = (fpr, fnr) if raising else (fnr, fpr)
    others = rate.of_confusion(everyone.confusion(point.threshold) - group.confusion(point.threshold))
    levels, own = model.level_values, np.unique(model.level_values[group.ranks])
    if raising:  # to just past one of the group's scores
        tried = levels[np.searchsorted(levels, own[(own >= point.threshold) & (own < levels[-1])], side="right")]
    else:
        tried = own[own < point.threshold][::-1]
    enough = tried[rate.of_confusion(group.confusion(tried)) <= others]
    if not len(enough):
        return
    threshold = shortest_threshold(enough[0], levels)

    def change(of: Rate, among: ScoredGroup) -> str:
        before, after = of.of_confusion(among.confusion(np.array([point.threshold, threshold])))
        if np.isnan(before):
            return f"the share of {ERRORS[of]} cannot be measured"
        return f"the share of {ERRORS[of]} goes from {percent(before)} to {percent(after)}"

    words = ["audit", audit.run.name, "--models", gap.model, "--threshold", str(threshold), *flags, "--out", "moved"]
    yield Remedy(
        f"{'Raise' if raising else 'Lower'} the threshold to {threshold:g}, for everyone. In the group “{gap.group}”, "
        f"{change(rate, group)}. It falls for others too, so a gap may remain.",
        f"Over all these comments, {change(other_rate, everyone)}. "
        "The threshold was chosen on them, so confirm it with toxaudit tune.",
        shlex.join(["toxaudit", *words]),
    )


def _calibration_flags(audit: Audit, point: OperatingPoint) -> list[str] | None:
    """None for a calibration that was given as numbers, which no flag can say."""
    calibration, requested = point.calibration, point.calibration.requested
    changes_nothing = (calibration.temperature, calibration.offset) == (1, 0)
    if requested is None and changes_nothing and audit.run.model(point.model).kind != "ordinal":
        requested = "none"
    if requested is None:
        return None
    return [] if requested == audit.run.model(point.model).calibration else ["--calibration", requested]


def _trained(audit: Audit, incumbent: OperatingPoint, category: str, *flags: str) -> str:
    """Train, then let `compare` judge the result. A run with no training rows needs other comments to learn from."""
    run = audit.run
    if category != ANY:
        flags = (*flags, "--category", category)
    if run.manifest.has_text and (run.rows["split"] == "train").any():
        commands = [["train", "--run", run.name, *flags]]
    else:
        categories = ["--categories", category] if category != ANY else []
        commands = [
            ["train", "--data", "other-labelled-comments.csv", *categories, "--run", "retrained", *flags],
            ["export", "retrained", "--model", "NEW_MODEL", "--out", "retrained-model"],
            ["add", run.name, "--checkpoint", "retrained-model"],
        ]
    commands.append(["compare", run.name, *_incumbent_flags(audit, incumbent), "--out", "compared"])
    return "\n".join(shlex.join(["toxaudit", *words]) for words in commands)


def _incumbent_flags(audit: Audit, point: OperatingPoint) -> list[str]:
    if point.own and point.source == "stored":
        return ["--incumbent", point.model]
    if point.own or _calibration_flags(audit, point) != []:
        return ["--incumbent", point.model, "--policy", "ITS_POLICY.json"]
    return ["--incumbent", f"{point.model}:{point.threshold}"]
