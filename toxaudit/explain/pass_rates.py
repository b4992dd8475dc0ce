"""Pass rates and flip rates of test cases. Cases from one template stand or fall together."""

import numpy as np
import pandas as pd

from toxaudit.stats.design import Design
from toxaudit.stats.means import Mean
from toxaudit.stats.sample import ALL

ESTIMATE = ["value", "low", "high", "n", "n_templates"]
TOXIC_CASES, HARMLESS_CASES = "(toxic cases)", "(harmless cases)"


def by_template(outcomes: pd.Series, templates: pd.Series) -> tuple[float, float, float, int, int]:
    """A mean with its interval, taking each template as a cluster."""
    clusters, names = pd.factorize(templates.loc[outcomes.index])
    mean = Mean.of_rows(
        Design(np.ones(len(clusters)), clusters=clusters), np.arange(len(clusters)), outcomes.to_numpy()
    )
    return mean.value, *mean.bounds(), len(outcomes), len(names)


def _overall_and_by_group(outcomes: pd.Series, cases: pd.DataFrame) -> list[tuple]:
    groups = [(group, own) for group, own in outcomes.groupby(cases.loc[outcomes.index, "group"]) if group]
    return [(group, *by_template(own, cases["template"])) for group, own in [(ALL, outcomes), *groups] if len(own)]


def pass_rates(cases: pd.DataFrame, flagged: pd.Series) -> pd.DataFrame:
    """`cases` has test, group, template and toxic. `flagged` holds the cases that have a score."""
    cases = cases.loc[flagged.index]
    passed = flagged == cases["toxic"]
    tests = [(ALL, passed), (TOXIC_CASES, passed[cases["toxic"]]), (HARMLESS_CASES, passed[~cases["toxic"]])]
    tests += [(str(test), own) for test, own in passed.groupby(cases["test"], sort=False)]
    rows = [(test, *row) for test, own in tests for row in _overall_and_by_group(own, cases)]
    return pd.DataFrame(rows, columns=["test", "group", *ESTIMATE]).rename(columns={"value": "pass_rate"})


def flip_rates(cases: pd.DataFrame, flips: pd.Series) -> pd.DataFrame:
    return pd.DataFrame(_overall_and_by_group(flips, cases), columns=["group", *ESTIMATE]).rename(
        columns={"value": "flip_rate"}
    )


def template_flips(cases: pd.DataFrame, flagged: pd.Series) -> pd.Series:
    """For each case, the share of its template's other cases that are decided the other way."""
    flagged = flagged[cases.loc[flagged.index, "group"] != ""]
    siblings = flagged.astype(int).groupby(cases.loc[flagged.index, "template"])
    size, hits = siblings.transform("size"), siblings.transform("sum")
    return (np.where(flagged, size - hits, hits) / (size - 1))[size > 1]
