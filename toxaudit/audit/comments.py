"""Tables with one row for each comment: predictions, errors, and decisions that change."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from toxaudit.audit.changes import changes_table
from toxaudit.audit.data import Evidence
from toxaudit.audit.operating_point import Policy
from toxaudit.wording import percent

OUTCOMES = ("true negative", "false positive", "false negative", "true positive")


def comment_table(evidence: Evidence, rows: np.ndarray, *, with_text: bool) -> pd.DataFrame:
    """Indexed by the run's row."""
    run = evidence.run
    table = run.rows.loc[rows, ["id", "split", "label", "weight"]].astype({"label": "Int8"})
    groups = np.full(len(rows), "", dtype=object)
    for name, members in evidence.everything.groups.items():
        groups[members[rows]] += f"{name}; "
    table["groups"] = pd.Series(groups, rows, dtype="str").str.removesuffix("; ")
    return table.assign(text=run.text.iloc[rows]) if with_text and run.manifest.has_text else table


def decided(evidence: Evidence, policy: Policy, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's calibrated score and its decision."""
    values = evidence.scores(policy.model, policy.calibration).take(rows).values
    return values, policy.decide(values)


def predictions(evidence: Evidence, policies: Sequence[Policy], *, with_text: bool) -> pd.DataFrame:
    rows = np.flatnonzero(evidence.run.rows["split"] != "train")
    columns = {}
    for policy in policies:
        columns[f"{policy.model} raw"] = evidence.scores(policy.model, "none").raw[rows]
        columns[f"{policy.model} score"], columns[f"{policy.model} decision"] = decided(evidence, policy, rows)
    return pd.concat([comment_table(evidence, rows, with_text=with_text), pd.DataFrame(columns, rows)], axis=1)


class Changes:
    """What moving from one policy to another would do to the test comments, labelled or not."""

    def __init__(self, evidence: Evidence, before: Policy, after: Policy) -> None:
        self._evidence, self._rows = evidence, evidence.rows("test", labelled=False)
        self._before, self._after = (decided(evidence, policy, self._rows) for policy in (before, after))
        labelled = evidence.run.rows["label"].notna().to_numpy()[self._rows]
        self.by_group = changes_table(evidence.everything.take(self._rows), labelled, self._before[1], self._after[1])

    def comments(self, *, with_text: bool) -> pd.DataFrame:
        (old_score, old), (new_score, new) = self._before, self._after
        changed = (old != new) & (old != "") & (new != "")
        table = comment_table(self._evidence, self._rows[changed], with_text=with_text)
        columns = {"score_before": old_score, "score_after": new_score, "before": old, "after": new}
        return table.assign(**{name: values[changed] for name, values in columns.items()})

    @property
    def sentence(self) -> str:
        overall = self.by_group.iloc[0]
        sentence = (
            f"{percent(overall['changed'])} of comments would be decided differently: "
            f"of {overall['n']:,} test comments, "
            f"{overall['n_stricter']:,} more strictly and {overall['n_looser']:,} more leniently."
        )
        if "n_toxic_looser" not in overall:
            return f"{sentence} With labels, this would also say which of those changes are mistakes."
        return (
            f"{sentence} {overall['n_harmless_stricter']:,} of the stricter are harmless, "
            f"and {overall['n_toxic_looser']:,} of the more lenient are toxic."
        )
