"""What a policy does in a day, and to whom, and how that changes as its threshold moves."""

import numpy as np
import pandas as pd

from toxaudit.audit.operating_point import Policy, Traffic
from toxaudit.metrics import rates
from toxaudit.metrics.scored import Scored, Slice
from toxaudit.stats.intervals import Number, share_interval
from toxaudit.stats.sample import ALL
from toxaudit.stats.sorted_rows import COUNT, WEIGHT

DEFAULT_VOLUME = 100_000
HARMLESS, TOXIC = 0, 1
SWEPT_RATES = {"fpr": rates.fpr, "fnr": rates.fnr, "recall": rates.recall}

Figure = tuple[np.ndarray, ...]  # value, low, high


def traffic_share(
    piece: Slice, band: tuple[Number, Number], classes: tuple[int, ...], prevalence: float | None
) -> Figure:
    """The share of all comments that are in the group and these classes, and score within the band."""
    scored, pile = piece.scored, piece.group.pile
    size = scored.ranking.toxic_from
    edges = np.stack(np.broadcast_arrays(*(np.searchsorted(scored.level_values, end) for end in band)), axis=-1)
    hits = {label: pile.cells(edges + label * size)[WEIGHT:, ..., 0] for label in classes}
    totals = scored.ranking.everyone.cells(np.array([0, size, 2 * size]))[WEIGHT:]

    def share(hit: np.ndarray, total: np.ndarray) -> np.ndarray:
        return np.array(share_interval(hit, (total - hit.T).T.clip(min=0), pile.heaviest))

    if prevalence is None:
        return tuple(share(np.sum(list(hits.values()), axis=0), totals.sum(axis=1)))
    class_shares = (1 - prevalence, prevalence)
    values, lows, highs = np.stack([class_shares[c] * share(hits[c], totals[:, c]) for c in classes], axis=1)
    value = values.sum(axis=0)
    down, up = (np.sqrt(((bounds - values) ** 2).sum(axis=0)) for bounds in (lows, highs))
    return value, value - down, value + up


def precision_sweep(piece: Slice, thresholds: np.ndarray, prevalence: float | None) -> Figure:
    """Precision depends on how common abuse is, so a stated prevalence replaces the sample's."""
    if prevalence is None:
        return rates.precision.sweep(piece, thresholds)
    (right, right_low, right_high), (wrong, wrong_low, wrong_high) = (
        traffic_share(piece, (thresholds, np.inf), (label,), prevalence) for label in (TOXIC, HARMLESS)
    )
    with np.errstate(invalid="ignore"):
        value = right / (right + wrong)
        down = np.hypot(value - right_low / (right_low + wrong), value - right / (right + wrong_high))
        up = np.hypot(right_high / (right_high + wrong) - value, right / (right + wrong_low) - value)
    low, high = np.where(value == 0, 0, value - down), np.where(value == 1, 1, value + up)
    return value, low.clip(0, 1), high.clip(0, 1)


def daily_table(scored: Scored, policy: Policy) -> pd.DataFrame:
    """Comments and reviewer hours a day. Groups overlap, so their rows do not add up to `(all)`."""
    volume, both = policy.daily_volume or DEFAULT_VOLUME, (HARMLESS, TOXIC)
    removed, reviewed = (policy.threshold, np.inf), (policy.allow_below, policy.threshold)
    outcomes = {
        "removals": (removed, both, 1.0),
        "wrongful_removals": (removed, (HARMLESS,), 1.0),
        "missed_abuse": ((-np.inf, policy.allow_below), (TOXIC,), 1.0),
        "reviews": (reviewed, both, 1.0),
        "reviewer_hours": (reviewed, both, policy.seconds_per_review / 3600),
    }
    rows = []
    for group, piece in scored.slices.items():
        for outcome, (band, classes, unit) in outcomes.items():
            figure = np.array(traffic_share(piece, band, classes, policy.prevalence)) * volume * unit
            if band[0] == band[1]:
                figure[:] = 0
            note = _lacking(piece, classes)
            rows.append((policy.model, group, outcome, *np.where(note, np.nan, figure), volume, note))
    return pd.DataFrame(rows, columns=["model", "group", "outcome", "per_day", "low", "high", "daily_volume", "note"])


def _lacking(piece: Slice, classes: tuple[int, ...]) -> str:
    """With no such comments in the sample, a count of 0 would read as safety."""
    counts = (piece.n - piece.n_toxic, piece.n_toxic)
    kind = "" if len(classes) > 1 else ("harmless ", "toxic ")[classes[0]]
    return "" if any(counts[label] for label in classes) else f"no {kind}comments"


def sweep_table(scored: Scored, thresholds: np.ndarray, traffic: Traffic) -> pd.DataFrame:
    """One row for each group and threshold: counts, rates and comments a day, with intervals."""
    volume, parts = traffic.daily_volume or DEFAULT_VOLUME, []
    above, below = (thresholds, np.inf), (-np.inf, thresholds)
    daily: dict[str, tuple[tuple[Number, Number], tuple[int, ...]]] = {
        "wrongful_removals": (above, (HARMLESS,)),
        "missed_abuse": (below, (TOXIC,)),
        "flagged": (above, (HARMLESS, TOXIC)),
    }
    cutoffs = [scored.scores.calibration.raw_cutoff(each, scored.scores.kind) for each in thresholds]
    for group, piece in scored.slices.items():
        figures = {name: rate.sweep(piece, thresholds) for name, rate in SWEPT_RATES.items()}
        figures["precision"] = precision_sweep(piece, thresholds, traffic.prevalence)
        for name, (band, classes) in daily.items():
            scale = np.nan if _lacking(piece, classes) else volume
            figures[f"{name}_per_day"] = tuple(
                scale * x for x in traffic_share(piece, band, classes, traffic.prevalence)
            )
        columns = {"group": group, "threshold": thresholds, "raw_cutoff": cutoffs}
        columns |= zip(("tn", "fp", "fn", "tp"), piece.confusion(thresholds, COUNT).astype(int).T, strict=True)
        for name, figure in figures.items():
            columns |= zip((name, f"{name}_low", f"{name}_high"), figure, strict=True)
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)


def threshold_grid(scored: Scored, *also: float | None) -> np.ndarray:
    """Hundredths for probabilities, and the ratings themselves for a model that gives ratings."""
    grid = np.arange(101) / 100
    if scored.scores.are_ratings and scored.slices[ALL].n:
        levels = scored.level_values
        grid = levels[np.unique(np.linspace(0, len(levels) - 1, 101).round().astype(int))]
    return np.union1d(grid, [each for each in also if each is not None])
