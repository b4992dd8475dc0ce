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
from toxaudit.metrics.scored import FN, FP, TN, TP
from toxaudit.stats.sample import ALL, ANY
from toxaudit.text.undisguise import UNDONE
from toxaudit.wording import percent

LABELS = 1000  # to draw from a group
# From docs/results.md, which a test holds them to.
MEASURED = {
    "swap-pairing": "See docs/results.md.",
    "group-weight": "See docs/results.md.",
    "extra-data": "See docs/results.md.",
    "robust": "See docs/results.md.",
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
    if audit.run.model(model).method == "robust" or not ((own["high"] < 0) & (own["p_adjusted"] <= 0.05)).any():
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
    train = _trained(audit, point, gap.category, "--methods", "plain", "--extra-data", "to-label.csv")
    yield Remedy(
        f"Label more comments in the group “{gap.group}”, or find a public set of them, and train on those too.",
        MEASURED["extra-data"],
        f"{sample_command(LABELS, gap.group)}\n{train}",
    )


def _moved_threshold(audit: Audit, gap: Finding) -> Iterator[Remedy]:
    """The least move that brings the group's error rate down to what the others have today."""
    point, model = audit.point(gap.model), audit.models[gap.model]
    flags = _calibration_flags(audit, point)
    if point.own or model.scores.kind == "label" or flags is None:
        return
    group, everyone, raising = model.groups[gap.group], model.everyone, gap.kind == WRONGLY_FLAGGED
    rate, other_rate = (_fpr, _fnr) if raising else (_fnr, _fpr)
    others = float(rate(everyone.confusion(point.threshold) - group.confusion(point.threshold)))
    levels = np.unique(model.level_values[group.ranks])
    tried = levels[levels > point.threshold] if raising else levels[levels < point.threshold][::-1]
    enough = tried[rate(group.confusion(tried)) <= others]
    if not len(enough):
        return
    threshold = shortest_threshold(enough[0], levels)
    before, after = (percent(float(other_rate(everyone.confusion(each)))) for each in (point.threshold, threshold))
    moved, errors = ("Raise", "abuse missed") if raising else ("Lower", "harmless comments flagged")
    words = ["audit", audit.run.name, "--models", gap.model, "--threshold", str(threshold), *flags, "--out", "moved"]
    yield Remedy(
        f"{moved} the threshold to {threshold:g}, for everyone. The group “{gap.group}” then comes down to the "
        f"{percent(others)} that others have today. Their rate falls too, so a gap may remain.",
        f"On these comments, the share of {errors} goes from {before} to {after}.",
        shlex.join(["toxaudit", *words]),
    )


def _fpr(confusion: np.ndarray) -> np.ndarray:
    return confusion[..., FP] / (confusion[..., FP] + confusion[..., TN])


def _fnr(confusion: np.ndarray) -> np.ndarray:
    return confusion[..., FN] / (confusion[..., FN] + confusion[..., TP])


def _calibration_flags(audit: Audit, point: OperatingPoint) -> list[str] | None:
    """None for a calibration that was given as numbers, which no flag can say."""
    requested = point.calibration.requested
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
    threshold = "THRESHOLD" if _calibration_flags(audit, incumbent) != [] else f"{incumbent.threshold:g}"
    commands.append(["compare", run.name, "--incumbent", f"{incumbent.model}:{threshold}", "--out", "compared"])
    return "\n".join(shlex.join(["toxaudit", *words]) for words in commands)
