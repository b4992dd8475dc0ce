"""Evidently's default drift test, on the traffic of benchmarks.alerts. It needs an environment of its own.

Usage: pip install evidently 'pandas<3' && python -m benchmarks.evidently_drift [--years 20] [--trials 50]
"""

import argparse

import evidently
import numpy as np
from evidently.presets import DataDriftPreset

from benchmarks import traffic

COLUMNS = ["score", "flagged", *traffic.GROUPS]


def drifted(change: str, seed: int) -> tuple[bool, bool]:
    """Whether any week's score or flag drifted from the first four weeks', and whether any column did."""
    frame = traffic.weeks(52 if change == "none" else 6, np.random.default_rng(seed), change)
    week = (frame["time"] - traffic.MONDAY) // traffic.WEEK
    frame = frame.assign(flagged=frame["score"] >= 0.5)[COLUMNS].astype(dict.fromkeys(COLUMNS[1:], int))
    definition = evidently.DataDefinition(numerical_columns=COLUMNS[:1], categorical_columns=COLUMNS[1:])
    reference, columns = evidently.Dataset.from_pandas(frame[week < 4], definition), set()
    for each in range(4, week.max() + 1):
        report = evidently.Report([DataDriftPreset()], include_tests=True)
        tests = report.run(evidently.Dataset.from_pandas(frame[week == each], definition), reference).dict()["tests"]
        columns |= {test["metric_config"]["params"].get("column") for test in tests if test["status"] == "FAIL"}
    return bool(columns & {"score", "flagged"}), bool(columns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--years", type=int, default=20)
    parser.add_argument("--trials", type=int, default=50)
    flags = parser.parse_args()
    print(f"Evidently {evidently.__version__}")
    for change in reversed(traffic.CHANGES):
        count = flags.years if change == "none" else flags.trials
        in_output, anywhere = np.sum([drifted(change, seed) for seed in range(count)], axis=0)
        print(f"change: {change}: score or flag in {in_output} of {count}, any column in {anywhere}", flush=True)


if __name__ == "__main__":
    main()
