"""What the evidence supports, in plain sentences, worst first."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import astuple, dataclass, fields
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from toxaudit.errors import listed
from toxaudit.metrics import ranking, rates
from toxaudit.metrics.scored import Scored, Slice, Undefined
from toxaudit.stats.estimates import Gap
from toxaudit.stats.intervals import TAIL
from toxaudit.stats.sample import ALL, Sample
from toxaudit.stats.sorted_rows import Ranking
from toxaudit.wording import percent

SMALL = 30  # rows of one class; with fewer, an interval for a rate can be 37 points wide
TINY_COVERAGE = 0.02
HARMS = WRONGLY_FLAGGED, ABUSE_MISSED, POORLY_RANKED = ("wrongly flagged", "abuse missed", "poorly ranked")


@dataclass(frozen=True)
class Finding:
    kind: str
    model: str
    group: str
    at_least: float  # the size of gap that the evidence supports
    sentence: str


def _against(gap: Gap) -> str:
    inside, outside = gap.inside.value, gap.outside.value
    how = f"{inside / outside:.1f} times as often as" if outside and inside / outside >= 1.15 else "more often than"
    return f"{how} others: {percent(inside)} against {percent(outside)}"


def _flagged(group: str, gap: Gap) -> str:
    return f"Harmless comments in the group “{group}” are flagged {_against(gap)}."


def _missed(group: str, gap: Gap) -> str:
    return f"Toxic comments in the group “{group}” are missed {_against(gap)}."


def _ranked(group: str, gap: Gap) -> str:
    return (
        f"Toxic and harmless comments are harder to tell apart in the group “{group}”, at any threshold: "
        f"AUC {gap.inside.value:.3f} against {gap.outside.value:.3f}."
    )


# By harm: the gap, the sign that makes it a harm, and its sentence.
_TESTS: dict[str, tuple[Callable[[Slice], Gap], int, Callable[[str, Gap], str]]] = {
    WRONGLY_FLAGGED: (rates.fpr.gap, 1, _flagged),
    ABUSE_MISSED: (rates.fnr.gap, 1, _missed),
    POORLY_RANKED: (ranking.auc_gap, -1, _ranked),
}
# The slowest test, and no threshold changes it, so its findings are kept for as long as the sort is.
_poorly_ranked: WeakKeyDictionary[Ranking, dict[tuple[str, float], list[Finding]]] = WeakKeyDictionary()


def findings_table(models: Mapping[str, Scored]) -> pd.DataFrame:
    """The gaps that noise cannot explain, then what the data cannot tell. All models share one sample."""
    sample = next(iter(models.values())).sample
    gaps = sorted(_gaps(models), key=lambda finding: -finding.at_least) if sample.labelled else []
    found = [
        *gaps,
        *_silence(sample, gaps, max(each.slices[ALL].n for each in models.values())),
        *model_warnings(models),
        *_small_groups(sample, gaps),
        _coverage(sample),
    ]
    return pd.DataFrame(map(astuple, found), columns=[each.name for each in fields(Finding)])


def _gaps(models: Mapping[str, Scored]) -> Iterator[Finding]:
    for model, scored in models.items():
        # One error budget for the whole list, however many groups and models are looked at.
        tail = TAIL / max(1, len(_TESTS) * len(scored.sample.groups) * len(models))
        yield from _test(WRONGLY_FLAGGED, model, scored, tail)
        yield from _test(ABUSE_MISSED, model, scored, tail)
        kept = _poorly_ranked.setdefault(scored.ranking, {})
        if (model, tail) not in kept:
            kept[model, tail] = list(_test(POORLY_RANKED, model, scored, tail))
        yield from kept[model, tail]


def _test(harm: str, model: str, scored: Scored, tail: float) -> Iterator[Finding]:
    measure, sign, sentence = _TESTS[harm]
    for piece in scored.group_slices:
        try:
            gap = measure(piece)
        except Undefined:
            continue
        if sign * gap.value > 0 and (at_least := min(sign * bound for bound in gap.bounds(tail))) > 0:
            yield Finding(harm, model, piece.group.name, at_least, sentence(piece.group.name, gap))


def _silence(sample: Sample, gaps: list[Finding], scored_rows: int) -> Iterator[Finding]:
    if not sample.labelled:
        sentence = (
            "These comments have no labels, so only flag rates can be measured, and a higher one may be right. "
            "Labels would add error rates, AUCs and calibration; toxaudit sample chooses the comments to label."
        )
        yield Finding("warning", "", "", np.nan, sentence)
    elif sample.groups and not gaps:
        sentence = (
            f"No gap between groups stands out from noise in these {scored_rows:,} scored comments. "
            "That is not proof of fairness: the intervals show how large a gap could still be."
        )
        yield Finding("no gap found", "", "", np.nan, sentence)


def model_warnings(models: Mapping[str, Scored]) -> Iterator[Finding]:
    for model, scored in models.items():
        if missing := len(scored.sample) - scored.slices[ALL].n:
            lost = {name: members.sum() - scored.slices[name].n for name, members in scored.sample.groups.items()}
            by_group = [f"{name} ({count:,})" for name, count in lost.items() if count]
            sentence = f"{missing:,} of {len(scored.sample):,} comments have no score, and are left out of its figures."
            sentence += f" By group: {listed(by_group, 50)}." * bool(by_group)
            yield Finding("warning", model, "", np.nan, sentence)
        if scored.scores.are_ratings:
            levels = scored.ranking.levels
            sentence = (
                f"Its scores are ratings from {levels.min(initial=np.inf):g} to {levels.max(initial=-np.inf):g}, "
                f"flagged here at {scored.threshold:g} or more. Set the threshold on that scale, "
                "or calibrate with platt."
            )
            yield Finding("warning", model, "", np.nan, sentence)
        if note := scored.scores.calibration.note:
            yield Finding("warning", model, "", np.nan, f"Calibration: {note}.")


def _small_groups(sample: Sample, gaps: list[Finding]) -> Iterator[Finding]:
    if not sample.labelled:
        return
    sides = (
        ("toxic", sample.toxic, "missed abuse", ABUSE_MISSED),
        ("harmless", ~sample.toxic, "wrong flags", WRONGLY_FLAGGED),
    )
    for word, rows, figure, harm in sides:
        judged = {gap.group for gap in gaps if gap.kind == harm}  # a large gap shows even in a small group
        counts = {name: int((members & rows).sum()) for name, members in sample.groups.items() if name not in judged}
        if small := [f"{name} ({count})" for name, count in counts.items() if count < SMALL]:
            sentence = f"Too small to judge {figure}, with under {SMALL} {word} comments: {listed(small, most=1000)}."
            yield Finding("too small", "", "", np.nan, sentence)


def _coverage(sample: Sample) -> Finding:
    if not sample.groups:
        sentence = "No comment is in any group, so this audit says nothing about fairness. The term lists are English."
        return Finding("warning", "", "", np.nan, f"{sentence} Add groups with --group-columns or --terms.")
    share = np.average(sample.in_any_group, weights=sample.weights)
    if share < TINY_COVERAGE:
        sentence = (
            f"Only {percent(share)} of comments are in any group, so few gaps could be seen. The built-in term "
            "lists and TextBlob are English: for other languages or other words, give your own list with --terms."
        )
        return Finding("warning", "", "", np.nan, sentence)
    sentence = f"{percent(share)} of comments are in at least one group. Groups that nobody listed are not audited."
    return Finding("coverage", "", "", np.nan, sentence)
