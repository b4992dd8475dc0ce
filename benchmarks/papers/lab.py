"""Running toxaudit's own commands, and reading the tables that they write."""

import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from toxaudit.files import digest

KEY = ["model", "group", "metric"]

# A column of a results table: cells by model, group and metric, then the group and the metric to show.
Column = tuple[pd.Series, str, str]


@dataclass(frozen=True)
class Lab:
    data: Path
    home: Path

    def toxaudit(self, *arguments: object) -> None:
        command = [sys.executable, "-m", "benchmarks.papers.ideas", *map(str, arguments), "--home", str(self.home)]
        subprocess.run(command, check=True, stdout=None if arguments[0] == "train" else subprocess.DEVNULL)


@dataclass(frozen=True)
class Experiment:
    """One run. Its models go by their methods' names."""

    lab: Lab
    run: str
    flags: Sequence[object]
    encoder: str = "all-MiniLM-L6-v2"

    def model(self, method: str) -> str:
        return method if method == "tfidf" else f"{self.encoder}-{method}"

    def train(self, methods: Sequence[str], *flags: object) -> None:
        self.lab.toxaudit("train", "--run", self.run, *self.flags, "--methods", ",".join(methods), *flags)

    def output(self, file: str, command: str, *flags: object) -> pd.DataFrame:
        manifest = (self.lab.home / self.run / "run.json").read_bytes()
        folder = self.lab.home / ".tables" / digest(manifest, command, list(map(str, flags)))
        if not (folder / file).exists():
            self.lab.toxaudit(command, self.run, *flags, "--out", folder)
        table = pd.read_csv(folder / file)
        return table.replace({"model": {f"^{self.encoder}-": ""}}, regex=True)

    def audit(self, file: str, methods: Sequence[str], *flags: object) -> pd.DataFrame:
        return self.output(file, "audit", "--models", ",".join(map(self.model, methods)), *flags)

    def figures(self, methods: Sequence[str], *flags: object) -> pd.Series:
        """For one seed: each figure with its interval."""
        return with_intervals(self.audit("metrics.csv", methods, *flags).set_index(KEY), "value")

    def means(self, methods: Sequence[str], *flags: object) -> pd.Series:
        """Each figure's mean and s.d. over the seeds."""
        table = self.audit("seeds.csv", methods, *flags).set_index(KEY)
        return table["mean"].map(short) + (" ± " + table["sd"].map(short)).where(table["sd"].notna(), "")

    def comparison(self, methods: Sequence[str], baseline: str, *flags: object, matched: bool = False) -> pd.DataFrame:
        file = "comparison_matched.csv" if matched else "comparison.csv"
        return self.audit(file, methods, "--baseline", self.model(baseline), *flags).set_index(KEY)

    def differences(self, methods: Sequence[str], baseline: str, *flags: object, matched: bool = False) -> pd.Series:
        """In bold where the interval leaves out 0."""
        table = self.comparison(methods, baseline, *flags, matched=matched)
        cells = with_intervals(table, "difference", "+")
        return cells.mask(table["low"] * table["high"] > 0, "**" + cells + "**")


def short(value: float, sign: str = "") -> str:
    return f"{value:{sign}z.3f}".replace("0.", ".", 1)


def with_intervals(table: pd.DataFrame, column: str, sign: str = "") -> pd.Series:
    rows = table[[column, "low", "high"]].to_numpy()
    cells = [f"{short(value, sign)} ({short(low, sign)}, {short(high, sign)})" for value, low, high in rows]
    return pd.Series(cells, table.index)


def columns_of(cells: pd.Series, places: Mapping[str, tuple[str, str]]) -> dict[str, Column]:
    return {title: (cells, group, metric) for title, (group, metric) in places.items()}


def grid(methods: Sequence[str], columns: Mapping[str, Column]) -> pd.DataFrame:
    cells = {
        title: [figures[method, group, metric] for method in methods]
        for title, (figures, group, metric) in columns.items()
    }
    return pd.DataFrame(cells, pd.Index([f"`{method}`" for method in methods], name="Method"))
