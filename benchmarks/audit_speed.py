"""The whole `toxaudit audit` command against a roc_auc_score loop and Fairlearn's bootstrap.

Usage: python -m benchmarks.audit_speed
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from fairlearn.metrics import MetricFrame
from sklearn.metrics import roc_auc_score

from benchmarks.common import GROUPS, generated, import_generated, toxaudit

ROWS, RESAMPLES, TIMED_RESAMPLES = 100_000, 1000, 10


def loop_seconds(frame: pd.DataFrame) -> float:
    """73 AUCs a resample: the overall one, and each group's subgroup AUC, BPSN and BNSP."""
    labels, scores, members = (frame["toxic"].to_numpy(bool), frame["model0"].to_numpy(), frame[GROUPS].to_numpy(bool))
    rng, started = np.random.default_rng(0), time.perf_counter()
    for _ in range(TIMED_RESAMPLES):
        rows = rng.integers(len(frame), size=len(frame))
        toxic, score = labels[rows], scores[rows]
        roc_auc_score(toxic, score)
        for inside in members[rows].T:
            for chosen in (inside, inside != toxic, inside == toxic):
                roc_auc_score(toxic[chosen], score[chosen])
    return (time.perf_counter() - started) * RESAMPLES / TIMED_RESAMPLES


def fairlearn_seconds(frame: pd.DataFrame) -> float:
    """Its groups cannot overlap, so each row keeps one. That leaves it 26 AUCs a resample, with no BPSN or BNSP."""
    one_group = (frame[GROUPS].to_numpy() * np.arange(1, len(GROUPS) + 1)).max(axis=1)
    data = {"y_true": frame["toxic"], "y_pred": frame["model0"], "sensitive_features": one_group}
    started = time.perf_counter()
    MetricFrame(metrics=roc_auc_score, **data, n_boot=TIMED_RESAMPLES, ci_quantiles=[0.025, 0.975], random_state=0)
    return (time.perf_counter() - started) * RESAMPLES / (TIMED_RESAMPLES + 1)


def main() -> None:
    frame = generated(ROWS)
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        import_generated(frame, home, "small")
        import_generated(generated(10 * ROWS), home, "large")
        options = ("--home", home, "--out", home / "out")
        seconds, gigabytes = sorted(toxaudit("audit", "small", *options) for _ in range(3))[1]
        large_seconds, large_gigabytes = toxaudit("audit", "large", *options)
    print(f"toxaudit audit, {ROWS:,} rows: {seconds:.1f} s, {gigabytes:.2f} GB")
    print(f"ten times the rows: {large_seconds:.1f} s ({large_seconds / seconds:.1f} times), {large_gigabytes:.2f} GB")
    for name, theirs in (("roc_auc_score loop", loop_seconds(frame)), ("Fairlearn", fairlearn_seconds(frame))):
        print(f"{name}: {theirs:,.0f} s ({theirs / seconds:.0f} times ours)")


if __name__ == "__main__":
    main()
