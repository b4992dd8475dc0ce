"""Coverage, width, false passes and power of every metric in the registry, and of its paired difference.

Usage: python -m benchmarks.intervals [--trials N] [--designs A,B] [--sizes N,N] [--out FILE.csv]
"""

import argparse
from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.stats import binom

from benchmarks.populations import DESIGNS, GROUP, GROUP_SHARE, POPULATIONS, Comments, independent
from toxaudit.metrics.registry import METRICS
from toxaudit.stats.design import TAIL, Design
from toxaudit.stats.differences import Difference
from toxaudit.stats.estimates import Bounded, Undefined
from toxaudit.stats.sample import ALL

SIZES = (5, 8, 30, 100, 300)  # toxic rows expected in the group, roughly as effective rows
TOXIC_SHARE = 0.19
PREVALENCE = 0.05
TRUTH_ROWS = 2_000_000
LEAST_COVERAGE, MOST_WIDTH = 0.93, 1.3
POWER_AT = 2.8  # standard deviations of the estimate; an exact normal test would have 80% power there
Key = tuple[str, str]  # a metric, and "value" or "difference"


def estimates(comments: Comments, design: Design, only: str = "") -> Iterator[tuple[Key, Bounded]]:
    """In the group, or overall for a metric that has no groups."""
    for prevalence in (None, PREVALENCE):
        models = comments.scored(design, prevalence)
        for metric in METRICS.values():
            if prevalence and not metric.follows_prevalence:
                continue
            name = f"{metric.name} at {prevalence:.0%}" if prevalence else metric.name
            if only and name != only:
                continue
            new, old = (metric.of(model.groups[GROUP if metric.applies_to(GROUP) else ALL]) for model in models)
            if isinstance(new, Undefined):
                continue
            yield (name, "value"), new
            if not isinstance(old, Undefined) and metric.family != "labels":
                yield (name, "difference"), Difference.between([new], [old], metric.span)


@cache
def truths(population: str, rows: int = TRUTH_ROWS) -> dict[Key, float]:
    drawn = independent(POPULATIONS[population], rows, np.random.default_rng(1))
    found = {key: each.value for key, each in estimates(*drawn)}
    for name, metric in METRICS.items():
        if population == "calibrated" and "ece" in name and metric.family == "calibration":
            found[name, "difference"] -= found[name, "value"]  # even so many rows show noise, where the truth is 0
            found[name, "value"] = 0
    return found


def simulate(
    population: str, design: str, size: int, trials: int, truth: dict[Key, float], only: str = ""
) -> pd.DataFrame:
    """A row for each metric. A gate's rule passes when the interval is on its right side, so a miss is a false pass."""
    rng, rows = np.random.default_rng([size, trials]), round(size / TOXIC_SHARE / GROUP_SHARE)
    found = [
        (*key, each.value - truth[key], *(np.array(each.bounds()) - truth[key]))
        for _ in range(trials)
        for key, each in estimates(*DESIGNS[design](POPULATIONS[population], rows, rng), only)
    ]
    table = pd.DataFrame(found, columns=["metric", "of", "error", "low", "high"])
    cells = table.groupby(["metric", "of"], sort=False).apply(_judged).reset_index()
    return cells.assign(population=population, design=design, size=size)


def _judged(trials: pd.DataFrame) -> pd.Series:
    error, low, high = (trials[name] for name in ("error", "low", "high"))
    above, below, room = (low > 1e-12).mean(), (high < -1e-12).mean(), POWER_AT * error.std()
    real_range = error.quantile(1 - TAIL) - error.quantile(TAIL)
    return pd.Series(
        {
            "trials": len(trials),
            "coverage": 1 - above - below,
            "too high": above,
            "too low": below,
            "width": (high - low).mean(),
            "width ratio": (high - low).mean() / real_range if real_range else np.nan,
            "power": ((high < room).mean() + (low > -room).mean()) / 2,
        }
    )


def failures(cells: pd.DataFrame, level: float = 0.05) -> pd.DataFrame:
    """The cells that miss the coverage or the false passes by more than the luck of so many cells explains."""
    trials, luck = cells["trials"], level / (3 * len(cells))
    uncovered = binom.sf((trials * (1 - cells["coverage"])).round() - 1, trials, 1 - LEAST_COVERAGE) < luck
    passes = (trials * cells[["too high", "too low"]].max(axis=1)).round()
    return cells[np.array(uncovered | (binom.sf(passes - 1, trials, TAIL) < luck))]


def worst_again(cells: pd.DataFrame, trials: int) -> pd.DataFrame:
    """Each design's worst cells, on fresh samples. Among thousands, the worst are mostly the unluckiest."""
    by_design = cells.assign(passes=cells[["too high", "too low"]].max(axis=1)).groupby("design", sort=False)
    worst = cells.loc[sorted({*by_design["coverage"].idxmin(), *by_design["passes"].idxmax()})]
    jobs = (
        delayed(simulate)(cell.population, cell.design, cell["size"], trials, truths(cell.population), cell.metric)
        for cell in worst.to_records()
    )
    again = pd.concat(each[each["of"] == of] for each, of in zip(Parallel(n_jobs=-1)(jobs), worst["of"], strict=True))
    return again[["design", "population", "size", "metric", "of", "coverage", "too high", "too low"]]


def report(cells: pd.DataFrame) -> None:
    cells = cells.assign(**{"false passes": cells[["too high", "too low"]].max(axis=1)})
    large = cells[cells["size"] >= 30]
    shown = ["design", "population", "size", "metric", "of", "coverage", "false passes", "width ratio", "power"]
    tables = {
        "Lowest coverage": cells.loc[cells.groupby("design", sort=False)["coverage"].idxmin(), shown],
        "Most false passes": cells.loc[cells.groupby("design", sort=False)["false passes"].idxmax(), shown],
        "Beyond Monte Carlo error": failures(cells)[shown],
        "Largest width ratio": large.pivot_table("width ratio", ["of", "metric"], ["size"], "max"),
        "Largest width ratio, by design": large.pivot_table("width ratio", ["of", "metric"], "design", "max"),
        "Power": large.groupby(["design", "size"], sort=False)["power"].agg(["min", "median"]).unstack(),
        "Width of an AUC": cells.query("metric == 'auc' and of == 'value'").pivot_table(
            "width", "design", "size", "max"
        ),
    }
    for title, table in tables.items():
        print(f"\n{title}\n{table.round(3).to_string()}")
    print(f"\n{(large['width ratio'] <= MOST_WIDTH).sum()} of {len(large)} cells from 30 rows are within {MOST_WIDTH}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--designs", default=",".join(DESIGNS))
    parser.add_argument("--sizes", default=",".join(map(str, SIZES)))
    parser.add_argument("--out", type=Path, help="Write every cell here.")
    flags = parser.parse_args()
    settings = product(POPULATIONS, flags.designs.split(","), map(int, flags.sizes.split(",")))
    jobs = (delayed(simulate)(name, design, size, flags.trials, truths(name)) for name, design, size in settings)
    cells = pd.concat(Parallel(n_jobs=-1)(jobs), ignore_index=True)
    if flags.out:
        cells.to_csv(flags.out, index=False)
    report(cells)
    print(f"\nThe worst again\n{worst_again(cells, 8 * flags.trials).round(3).to_string()}")


if __name__ == "__main__":
    main()
