"""Traffic or model? A change in the flag rate, split into the mix of comments and the rates within each kind."""

from typing import NamedTuple

import pandas as pd

from toxaudit.monitor.summary import Summary
from toxaudit.stats.sample import ALL


class Split(NamedTuple):
    from_mix: float
    from_rates: float


def kitagawa(before: pd.DataFrame, after: pd.DataFrame) -> Split:
    """Kitagawa (1955). Each table has, for each kind of comment, its weight `w` and the weight flagged `wx`.

    A kind that is seen at one time alone has no change of rate, and so counts as mix.
    """
    before, after = before.align(after, fill_value=0)
    old_share, new_share = before["w"] / before["w"].sum(), after["w"] / after["w"].sum()
    old_rate, new_rate = before["wx"] / before["w"], after["wx"] / after["w"]
    old_rate, new_rate = old_rate.fillna(new_rate), new_rate.fillna(old_rate)
    return Split(
        float(((new_share - old_share) * (old_rate + new_rate) / 2).sum()),
        float(((new_rate - old_rate) * (old_share + new_share) / 2).sum()),
    )


def splits(summary: Summary, reference: pd.Index, series: tuple[str, str, str]) -> dict[int, Split]:
    """By period. Empty for a series that has only one kind of comment."""
    category, segment, group = series
    if group == ALL:
        kinds = summary.mix.reset_index()
    else:
        kinds = summary.means.reset_index()
        kinds = kinds[(kinds["metric"] == "flag_rate") & (kinds["group"] == group)]
    kinds = kinds[kinds["category"] == category]
    if segment == ALL and (kinds["segment"] != ALL).any():
        kinds = kinds[kinds["segment"] != ALL]
    else:
        kinds = kinds[kinds["segment"] == segment]
    kinds = kinds[kinds["w"] > 0].set_index(["segment", "group"])[["period", "w", "wx"]]
    before = kinds[kinds["period"].isin(reference)].groupby(level=[0, 1]).sum()
    if before.empty or kinds.index.nunique() < 2:
        return {}
    return {period: kitagawa(before, kinds[kinds["period"] == period]) for period in kinds["period"].unique()}
