"""Every comment, with the doubtful labels first, as a file that can be corrected and imported as a new run."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd

from toxaudit.audit.data import AuditData
from toxaudit.audit.operating_point import OperatingPoint
from toxaudit.audit.votes import disputed, votes
from toxaudit.data.dataset import label_column
from toxaudit.stats.sample import ALL, ANY

SECOND_LOOK = "second-look.csv"
WHY = "why look again"
REASONS = (
    "the raters were split, and the model disagrees with the label",
    "the model disagrees with the label",
    "the raters were split",
)


def second_look(data: AuditData, point: OperatingPoint) -> pd.DataFrame:
    """Within each reason, the comments on which the model is furthest from the label come first."""
    run, rows = data.run, data.run.rows
    count, toxic = votes(data)
    past_threshold = data.scores(point).values - point.threshold
    wrong = np.where(data.everything.toxic, past_threshold < 0, past_threshold >= 0) & data.labels.notna().to_numpy()
    split = disputed(data)
    reason = np.select([wrong & split, wrong, split], range(len(REASONS)), len(REASONS))
    table = rows[["id"]].assign(**{WHY: np.array([*REASONS, ""])[reason], "ratings": count, "toxic ratings": toxic})
    if run.manifest.has_text:
        table["text"] = run.text
    for category in run.manifest.categories or [ANY]:
        table["label" if category == ANY else category] = rows[label_column(category)].astype("Int8")
    table = table.join(rows[_design_columns(data)])
    for column, names in _group_columns(data).items():
        members = run.groups.members[names].to_numpy(bool, na_value=False)
        table[column] = [json.dumps(np.array(names)[each].tolist(), ensure_ascii=False) for each in members]
    for category, column in _score_columns(data, point.model).items():
        table[column] = data.part(category, ALL).raw(point.model)
    distance = np.nan_to_num(np.where(data.everything.toxic, past_threshold, -past_threshold))
    return table.iloc[np.lexsort((distance, reason))]


def import_command(data: AuditData, model: str, folder: Path) -> str:
    run, scores = data.run, _score_columns(data, model)
    flags = {
        "--run": f"{run.name[:70]}-checked",
        "--scores": ",".join(
            column if category == ANY else f"{category}={column}" for category, column in scores.items()
        ),
        "--name": model,
        "--score-kind": run.model(model).kind,
        "--categories": ",".join(run.manifest.categories),
        "--author-groups": "authors" if "authors" in _group_columns(data) else "",
        **{f"--{role}-column": role for role in ("cluster", "segment") if role in run.rows},
    }
    words = [word for flag, value in flags.items() if value for word in (flag, value)]
    return shlex.join(["toxaudit", "import", str(folder / SECOND_LOOK), *words])


def _design_columns(data: AuditData) -> list[str]:
    return [name for name in ("split", "weight", "stratum", "cluster", "segment") if name in data.run.rows]


def _group_columns(data: AuditData) -> dict[str, list[str]]:
    groups = data.run.groups
    columns = {
        "groups": [name for name in groups.names if name not in groups.authors],
        "authors": sorted(groups.authors),
    }
    return {column: names for column, names in columns.items() if names}


def _score_columns(data: AuditData, model: str) -> dict[str, str]:
    return {name: f"{name} score" for name in data.run.model(model).by_category} or {ANY: "model score"}
