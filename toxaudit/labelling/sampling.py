"""Draw the comments that are most worth labelling."""

from dataclasses import dataclass, field

import pandas as pd

from toxaudit.audit.thresholds import Scale
from toxaudit.data.columns import Columns, find_layout
from toxaudit.data.dataset import find_groups
from toxaudit.data.scores import ScoreRequest, find_scores
from toxaudit.errors import UserError
from toxaudit.labelling.strata import draw, strata_of
from toxaudit.metrics.scores import Scores
from toxaudit.text.terms import load_lexicon


@dataclass(frozen=True)
class SampleRequest:
    scores: ScoreRequest
    size: int
    threshold: float | None = None
    seed: int = 0
    columns: Columns = field(default_factory=Columns)
    terms: str | None = None


def label_sample(table: pd.DataFrame, request: SampleRequest) -> pd.DataFrame:
    """The drawn rows with all their columns, a weight, a stratum and, if there is none, an empty label."""
    found, kind = find_scores(table, request.scores, request.columns.label), request.scores.kind
    if len(found.values) > 1:
        raise UserError("A sample is stratified by one score. Give --scores one column, or combine them with --max.")
    ((name, raw),) = found.values.items()
    scores = Scores(raw.to_numpy(), kind)
    scale = Scale.of(scores)
    scale.check(name, request.threshold)
    threshold = scale.middle if request.threshold is None else request.threshold
    layout = find_layout(list(table.columns), request.columns, found.columns)
    for role in {"weight", "stratum"} & layout.roles.keys():
        raise UserError(
            f"The file already has a {role} column, '{layout.roles[role]}'. Sample from all comments, or rename it."
        )
    text = table[layout.roles["text"]] if "text" in layout.roles else None
    groups = find_groups(table, layout, text, load_lexicon(request.terms) if request.terms else None)
    drawn = draw(strata_of(scores.values, threshold, groups.masks), request.size, request.seed)
    sample = table.iloc[drawn.index].assign(weight=drawn["weight"].to_numpy(), stratum=drawn["stratum"].to_numpy())
    if "split" in layout.roles:  # on import it would hide the rows outside the test split, and bias the rest
        sample = sample.rename(columns={layout.roles["split"]: f"original {layout.roles['split']}"})
    return sample if "label" in layout.roles else sample.assign(label="")
