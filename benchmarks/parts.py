"""With 5 categories and 10 segments: an audit's time and memory, and how often fair models draw a finding.

Usage: python -m benchmarks.parts [--trials 100]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.common import GROUPS, toxaudit
from toxaudit import evaluate
from toxaudit.audit.findings import HARMS

CATEGORIES = ["hate", "insult", "threat", "sexual", "self-harm"]
SEGMENTS = 10


def fair(rows: int, groups: list[str], rng: np.random.Generator) -> pd.DataFrame:
    """Scores and groups both vary with the segment, but within one no group is treated differently."""
    segment = rng.integers(SEGMENTS, size=rows)
    shares = np.geomspace(0.15, 0.01, len(groups)) * np.linspace(0.2, 2, SEGMENTS)[segment, None]
    frame = pd.DataFrame((rng.random(shares.shape) < shares).astype("int8"), columns=groups).assign(segment=segment)
    for category in CATEGORIES:
        frame[category] = (rng.random(rows) < 0.04).astype("int8")
        frame[f"{category} score"] = expit(rng.normal(3 * frame[category] - 3.5 + segment / 6))
    return frame


def speed() -> None:
    with tempfile.TemporaryDirectory() as folder:
        home, scores = Path(folder), ",".join(f"{name}={name} score" for name in CATEGORIES)
        fair(100_000, GROUPS, np.random.default_rng(0)).to_parquet(home / "r.parquet")
        columns = (
            "--categories",
            ",".join(CATEGORIES),
            "--segment-column",
            "segment",
            "--group-columns",
            ",".join(GROUPS),
        )
        toxaudit("import", home / "r.parquet", *columns, "--scores", scores, "--name", "m", "--home", home)
        seconds, gigabytes = toxaudit("audit", "r", "--threshold", "m/hate=0.4", "--out", home / "out", "--home", home)
        starting, _ = toxaudit("runs", "--home", home)
    print(f"100,000 rows, 24 groups: {seconds:.0f} s ({seconds / starting:.0f} times a bare start), {gigabytes:.2f} GB")


def false_alarms(trials: int) -> float:
    rng, scores, alarms = np.random.default_rng(0), {"m": {name: f"{name} score" for name in CATEGORIES}}, 0
    for _ in range(trials):
        frame = fair(10_000, GROUPS[:4], rng)
        found = evaluate(frame, categories=CATEGORIES, scores=scores, groups=GROUPS[:4], segment="segment").findings()
        alarms += bool(found["kind"].isin(HARMS).any())
    return alarms / trials


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100)
    trials = parser.parse_args().trials
    speed()
    if trials:
        print(f"10,000 rows, 4 groups: a finding in {false_alarms(trials):.1%} of audits")


if __name__ == "__main__":
    main()
