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
USUAL_SPAN, USUAL_VOLUME, THIN = 0.9, 0.8, 0.2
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

    `spans` has each period's number of comments, and the times of its first and last.
    """
    table = spans.reindex(calendar.between(spans.index.min(), spans.index.max()))
    days = pd.Series([calendar.days_in(period) for period in table.index], table.index)
    comments = table["comments"].fillna(0).astype(int)
    part_filled = _part_filled(comments / days, (table["last"] - table["first"]) / (days * DAY))
    status = pd.Series(np.select([comments == 0, part_filled], [EMPTY, PART_FILLED], COMPLETE), table.index)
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


def _part_filled(volume: pd.Series, span: pd.Series) -> pd.Series:
    """Judged against the other periods, since an export may stamp a whole week with one date, or start to."""
    held = volume > 0
    usual_span, usual_volume = (
        np.quantile(each[held], 0.5, weights=volume[held], method="inverted_cdf") for each in (span, volume)
    )
    is_edge = volume.index.isin(volume.index[[0, -1]])
    short = (span < USUAL_SPAN * usual_span) & (is_edge | (volume < USUAL_VOLUME * usual_volume))
    lately = volume[held].shift().rolling(3, min_periods=1).median().reindex(volume.index)
    return short | (volume < THIN * np.minimum(lately, usual_volume))
