"""The Python API."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd

from toxaudit.audit.metrics_table import RESAMPLES, metrics_table
from toxaudit.data import values as cells
from toxaudit.data.groups import annotated_groups
from toxaudit.errors import UserError, unknown
from toxaudit.metrics.calibration import ScoreKind
from toxaudit.metrics.scored import Scored
from toxaudit.policy.files import POLICY_FILE, read_policy
from toxaudit.scoring.scorer import load_scorer
from toxaudit.stats.sample import Sample, Scores


def audit_frame(
    frame: pd.DataFrame,
    *,
    label: str,
    scores: str | Sequence[str],
    groups: str | Sequence[str],
    threshold: float = 0.5,
    weight: str | None = None,
    score_kind: ScoreKind = "probability",
    resamples: int = RESAMPLES,
) -> pd.DataFrame:
    """The metrics table of `toxaudit audit`, with every labelled row of `frame` as a test row.

    `label`, `scores`, `groups` and `weight` name columns, which are read as the command line reads
    them. Bad input raises a ValueError that names the cause.

    >>> frame = pd.DataFrame({"toxic": [0, 0, 1, 1], "p": [0.4, 0.7, 0.6, 0.9], "women": [1, 1, 1, 0]})
    >>> table = audit_frame(frame, label="toxic", scores="p", groups="women")
    >>> table.query("metric == 'auc'")[["group", "value"]].to_numpy().tolist()
    [['(all)', 0.75], ['women', 0.5], ['(worst)', 0.5]]
    """
    scores, groups = ([names] if isinstance(names, str) else list(names) for names in (scores, groups))
    for name in (label, *scores, *groups, *([weight] if weight else [])):
        if name not in frame.columns:
            raise unknown("column", name, frame.columns)
    if score_kind not in get_args(ScoreKind):
        raise unknown("score kind", score_kind, get_args(ScoreKind))
    if not (0 <= threshold <= 1 or (score_kind == "ordinal" and np.isfinite(threshold))):
        raise UserError(f"The threshold {threshold} is outside 0 to 1.")
    if resamples < 0:
        raise UserError(f"resamples must be 0 or more, not {resamples}.")
    labels = cells.labels(frame[label]).to_numpy()
    labelled = np.flatnonzero(labels >= 0)
    if not len(labelled):
        raise UserError(f"Column '{label}' has no labels.")
    weights = cells.weights(frame[weight]).to_numpy() if weight else np.ones(len(frame))
    sample = Sample(labels == 1, weights, annotated_groups(frame, groups).masks).take(labelled)
    raw = {name: cells.scores(frame[name], score_kind).to_numpy()[labelled] for name in scores}
    models = {name: Scored(sample, Scores(values, score_kind), threshold) for name, values in raw.items()}
    return metrics_table(models, resamples=resamples)


def load_model(folder: str | Path) -> Callable[[Sequence[str]], np.ndarray]:
    """A model written by `toxaudit export`, as a function from comments to calibrated probabilities."""
    policy = read_policy(Path(folder) / POLICY_FILE)
    scorer = load_scorer(Path(folder))

    def probabilities(texts: Sequence[str]) -> np.ndarray:
        if isinstance(texts, str):
            raise TypeError("Give a list of comments, not one string.")
        return policy.calibration.apply(scorer.logits(list(texts)), "logit") if len(texts) else np.zeros(0)

    return probabilities
