"""Import and audit files in the layout of Kaggle's Civil Comments, with 24 groups and 4 models' scores.

Usage: python -m benchmarks.scale CIVIL_COMMENTS_FOLDER HOME [RUN ...]

The runs stay in HOME, for benchmarks.dashboard_speed.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv
from sklearn.metrics import roc_auc_score

from benchmarks.common import toxaudit
from toxaudit.data.columns import GROUP_NAMES

# Rows, and whether they have the text and the rest of Kaggle's 45 columns.
RUNS = {"small": (200_000, True), "large": (2_000_000, True), "bare": (2_000_000, False), "huge": (10_000_000, False)}
MODELS = ["tfidf", "minilm_plain", "minilm_class_weight", "blend"]
ANNOTATED = 0.225  # Kaggle's share of rows with identity annotations
ROWS_A_LOT = 50_000


def write_kaggle_file(source: Path, rows: int, path: Path, *, with_text: bool) -> None:
    """Real comments, labels and logits, drawn again and again, and made distinct. The groups are random."""
    layout = pd.read_csv(source / "kaggle_layout.csv", dtype="str")
    scored = pd.read_csv(source / "scored.csv").assign(blend=lambda frame: frame[MODELS[:3]].mean(axis=1))
    groups, rng = [name for name in layout.columns if name in GROUP_NAMES], np.random.default_rng(0)
    if not with_text:
        layout, scored = layout[["id", "target"]], scored.drop(columns="comment_text")
    with path.open("wb") as file:
        for start in range(0, rows, ROWS_A_LOT):
            lot, real = (
                each.sample(ROWS_A_LOT, replace=True, random_state=rng, ignore_index=True) for each in (layout, scored)
            )
            lot["id"], lot["target"] = lot.index + start, real["toxic"]
            if with_text:
                lot["comment_text"] = real["comment_text"] + " " + lot["id"].astype("str")
            members = rng.random((ROWS_A_LOT, len(groups))) < np.geomspace(0.15, 0.001, len(groups))
            lot[groups] = np.where(rng.random((ROWS_A_LOT, 1)) < ANNOTATED, members, np.nan)
            lot[MODELS] = real[MODELS] + rng.normal(0, 0.1, (ROWS_A_LOT, len(MODELS)))
            csv.write_csv(pa.Table.from_pandas(lot), file, csv.WriteOptions(include_header=not start))


def yardsticks(file: Path) -> dict[str, tuple[str, float]]:
    started = time.perf_counter()
    table = csv.read_csv(file, parse_options=csv.ParseOptions(newlines_in_values=True))
    read = time.perf_counter()
    roc_auc_score(table["target"].to_numpy(), table[MODELS[0]].to_numpy())
    return {"import": ("read_csv", read - started), "audit": ("roc_auc_score", time.perf_counter() - read)}


def main(source: Path, home: Path, runs: list[str]) -> None:
    home.mkdir(exist_ok=True)
    for run in runs or RUNS:
        (rows, with_text), file = RUNS[run], home / f"{run}.csv"
        if not file.exists():
            write_kaggle_file(source, rows, file, with_text=with_text)
        against, scores = yardsticks(file), ("--scores", ",".join(MODELS), "--score-kind", "logit")
        pa.default_memory_pool().release_unused()
        steps = {
            "import": toxaudit("import", file, *scores, "--replace", "--home", home),
            "audit": toxaudit("audit", run, "--out", home / "out", "--home", home),
        }
        for step, (seconds, gigabytes) in steps.items():
            name, theirs = against[step]
            print(
                f"{rows:,} rows ({file.stat().st_size / 1e9:.2f} GB), {step}: {seconds:.1f} s, "
                f"{seconds / theirs:.0f} times {name}, {gigabytes:.2f} GB",
                flush=True,
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
