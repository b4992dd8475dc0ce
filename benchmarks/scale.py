"""Import and audit a file in the layout of Kaggle's Civil Comments: 45 columns, 24 groups, and 4 models' scores.

Usage: python -m benchmarks.scale CIVIL_COMMENTS_FOLDER HOME

The runs stay in HOME, for benchmarks.dashboard_speed.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import toxaudit
from toxaudit.data.columns import GROUP_NAMES

SIZES = {"small": 200_000, "large": 2_000_000}
MODELS = ["tfidf", "minilm_plain", "minilm_class_weight", "blend"]
ANNOTATED = 0.225  # Kaggle's share of rows with identity annotations
ROWS_A_LOT = 50_000


def write_kaggle_file(source: Path, rows: int, path: Path) -> None:
    """Real comments, labels and logits, drawn again and again, and made distinct. The groups are random."""
    layout = pd.read_csv(source / "kaggle_layout.csv", dtype="str")
    scored = pd.read_csv(source / "scored.csv").assign(blend=lambda frame: frame[MODELS[:3]].mean(axis=1))
    groups, rng = [name for name in layout.columns if name in GROUP_NAMES], np.random.default_rng(0)
    for start in range(0, rows, ROWS_A_LOT):
        lot, real = (
            each.sample(ROWS_A_LOT, replace=True, random_state=rng, ignore_index=True) for each in (layout, scored)
        )
        lot["id"] = (lot.index + start).astype("str")
        lot["comment_text"], lot["target"] = real["comment_text"] + " " + lot["id"], real["toxic"]
        members = rng.random((ROWS_A_LOT, len(groups))) < np.geomspace(0.15, 0.001, len(groups))
        lot[groups] = np.where(rng.random((ROWS_A_LOT, 1)) < ANNOTATED, np.where(members, "1.0", "0.0"), "")
        lot[MODELS] = real[MODELS] + rng.normal(0, 0.1, (ROWS_A_LOT, len(MODELS)))
        lot.to_csv(path, mode="a" if start else "w", header=not start, index=False)


def main(source: Path, home: Path) -> None:
    home.mkdir(exist_ok=True)
    totals = []
    for run, rows in SIZES.items():
        file = home / f"{run}.csv"
        if not file.exists():
            write_kaggle_file(source, rows, file)
        scores = ("--scores", ",".join(MODELS), "--score-kind", "logit")
        steps = {
            "import": toxaudit("import", file, *scores, "--replace", "--home", home),
            "audit": toxaudit("audit", run, "--out", home / "out", "--home", home),
        }
        for step, (seconds, gigabytes) in steps.items():
            print(f"{rows:,} rows ({file.stat().st_size / 1e9:.2f} GB), {step}: {seconds:.0f} s, {gigabytes:.2f} GB")
        totals.append([sum(each[0] for each in steps.values()), max(each[1] for each in steps.values())])
    time, memory = np.divide(totals[1], totals[0])
    print(f"ten times the rows: {time:.1f} times the time, {memory:.1f} times the memory")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
