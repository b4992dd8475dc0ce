"""Days, ISO weeks and months. A period is known by its first day, as a count of days since 1970."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

import numpy as np
import pandas as pd

from toxaudit.data.times import DAY, local
from toxaudit.errors import UserError

Unit = Literal["day", "week", "month"]

REFERENCE_PERIODS = 4
FILLED = 0.9  # of the usual span from a period's first comment to its last
DAYS = {"day": 1, "week": 7, "month": 365.25 / 12}
COMPLETE, REFERENCE, PART_FILLED, EMPTY = "complete", "reference", "part-filled", "empty"


def iso(period: int) -> str:
    return str(np.datetime64(int(period), "D"))


@dataclass(frozen=True)
class Calendar:
    unit: Unit
    zone: str

    def periods(self, seconds: np.ndarray) -> np.ndarray:
        return self._first_days(local(seconds, self.zone).to_numpy().astype("datetime64[D]").astype(int))

    def between(self, first: int, last: int) -> np.ndarray:
        """Every period that has one of these days."""
        return np.unique(self._first_days(np.arange(first, last + 1)))

    def days_in(self, period: int) -> int:
        return int((self._first_days(np.arange(period, period + 31)) == period).sum())

    def when(self, period: int) -> str:
        day = date.fromisoformat(iso(period))
        return {"day": f"on {day}", "week": f"in the week of {day}", "month": f"in {day:%B %Y}"}[self.unit]

    @property
    def in_a_year(self) -> float:
        return 365.25 / DAYS[self.unit]

    def _first_days(self, days: np.ndarray) -> np.ndarray:
        if self.unit == "month":
            return days.astype("datetime64[D]").astype("datetime64[M]").astype("datetime64[D]").astype(int)
        return days - (days + 3) % 7 if self.unit == "week" else days  # 1970 began on a Thursday


def reference_days(text: str) -> tuple[int, int]:
    try:
        first, last = ((date.fromisoformat(each.strip()) - date(1970, 1, 1)).days for each in text.split(":"))
    except ValueError:
        raise UserError(f"Give --reference as two dates, such as 2026-01-05:2026-02-01, not '{text}'.") from None
    if last < first:
        raise UserError(f"--reference ends before it begins: '{text}'.")
    return first, last


def period_table(spans: pd.DataFrame, calendar: Calendar, reference: str | None) -> pd.DataFrame:
    """Every period from the first to the last, with its days, comments and status.

    `spans` has each period's number of comments, and the times of its first and last. Whether one is filled is judged
    against the others, since an export may stamp a whole week with one date.
    """
    table = spans.reindex(calendar.between(spans.index.min(), spans.index.max()))
    days = pd.Series([calendar.days_in(period) for period in table.index], table.index)
    comments, covered = table["comments"].fillna(0).astype(int), (table["last"] - table["first"]) / (days * DAY)
    usual = np.quantile(covered.dropna(), 0.5, weights=comments[comments > 0], method="inverted_cdf")
    status = pd.Series(
        np.select([comments == 0, covered < FILLED * usual], [EMPTY, PART_FILLED], COMPLETE), table.index
    )
    complete = table.index[status == COMPLETE]
    chosen = complete[:REFERENCE_PERIODS]
    if reference:
        first, last = reference_days(reference)
        chosen = complete[(complete + days[complete] > first) & (complete <= last)]
    if chosen.empty:
        raise UserError(
            f"--reference holds no complete {calendar.unit}. The first of those begins on {iso(complete[0])}, "
            f"and the last on {iso(complete[-1])}."
        )
    status[chosen] = REFERENCE
    return pd.DataFrame({"days": days, "comments": comments, "status": status})
