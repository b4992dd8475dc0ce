"""A year of weekly batches: the cost of an append, and of `monitor`, as the history grows.

Usage: python -m benchmarks.monitor_scale HOME [--a-week 962000]
"""

import argparse
import os
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import traffic
from benchmarks.common import toxaudit
from toxaudit.files import remove

REPORTED = (2, 13, 52)  # weeks


def week_file(week: int, rows: int, path: Path) -> int:
    """The first group's flag rate goes up in the last two weeks."""
    frame = traffic.weeks(1, np.random.default_rng(week), a_week=rows)
    if week >= 50:
        frame["score"] **= np.where(frame[traffic.GROUPS[0]], 0.5, 1)
    ids = f"{week:02}-" + pd.Series(range(len(frame))).astype("str")
    frame.assign(time=frame["time"] + week * traffic.WEEK, id=ids, text="a generated comment, " + ids).to_parquet(path)
    return len(frame)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path)
    parser.add_argument("--a-week", type=int, default=962_000)
    flags = parser.parse_args()
    home, total = flags.home, 0
    home.mkdir(exist_ok=True)
    os.environ["TOXAUDIT_CACHE"] = str(home / ".cache")
    first = ("--scores", "score", "--time-column", "time", "--group-columns", ",".join(traffic.GROUPS), "--replace")
    for week in range(REPORTED[-1]):
        total += (rows := week_file(week, flags.a_week, home / "year.parquet"))
        seconds, gigabytes = toxaudit(
            "import", home / "year.parquet", *(["--append"] if week else first), "--home", home
        )
        if week + 1 in REPORTED:
            print(f"week {week + 1}: appending {rows:,} rows takes {seconds:.1f} s, {gigabytes:.2f} GB", flush=True)
            remove(home / ".cache")
            for state in ("with no summaries", "with them"):
                seconds, gigabytes = toxaudit("monitor", "year", "--out", home / ".out", "--home", home, exits=(0, 1))
                print(f"  monitor, {total:,} rows, {state}: {seconds:.1f} s, {gigabytes:.2f} GB", flush=True)


if __name__ == "__main__":
    main()
