"""Both papers' experiments on Stormfront, by toxaudit's own commands, with its usual split by sentence."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from benchmarks.studies.arms import Lab
from benchmarks.studies.page import Tables, short
from toxaudit.stats.sample import ALL

IDENTITY = "identity terms"
FIRST_PAPER = ["tfidf", "plain", "class-weight", "group-weight"]
RANKING = {"AUC": (ALL, "auc"), "Identity AUC": (IDENTITY, "auc"), "BPSN": (IDENTITY, "bpsn_auc")}
CALIBRATIONS = {"ECE, raw": "none", "With a temperature": "temperature", "With Platt scaling": "platt"}


class Experiment:
    """One run, with these methods trained in it."""

    def __init__(self, lab: Lab, run: str, methods: Sequence[str], *flags: object) -> None:
        self.home, self.run, self.methods = lab.home / "runs", run, methods
        data = ("--data", lab.data.folder / "stormfront" / "stormfront.csv", "--terms", "paper")
        self._toxaudit("train", "--run", run, *data, "--methods", ",".join(methods), *flags)

    def figures(self, places: dict[str, tuple[str, str]], calibration: str) -> pd.DataFrame:
        """A column for each group and metric: its mean over the seeds, with their s.d."""
        out = self.home / ".tables" / self.run / calibration
        self._toxaudit("audit", self.run, "--calibration", calibration, "--out", out)
        if (out / "seeds.csv").exists():
            table = pd.read_csv(out / "seeds.csv")
            cells = table["mean"].map(short) + (" ± " + table["sd"].map(short)).where(table["sd"].notna(), "")
        else:
            table = pd.read_csv(out / "metrics.csv")
            cells = table["value"].map(short)
        methods = table["model"].str.replace("^(all-MiniLM-L6-v2|roberta-base)-", "", regex=True)
        found = dict(zip(zip(methods, table["group"], table["metric"], strict=True), cells, strict=True))
        columns = {title: [found[method, *place] for method in self.methods] for title, place in places.items()}
        return pd.DataFrame(columns, pd.Index([f"`{method}`" for method in self.methods], name="Method"))

    def calibration_errors(self) -> pd.DataFrame:
        return pd.concat([self.figures({title: (ALL, "ece")}, each) for title, each in CALIBRATIONS.items()], axis=1)

    def _toxaudit(self, *arguments: object) -> None:
        subprocess.run([sys.executable, "-m", "toxaudit", *map(str, arguments), "--home", self.home], check=True)


def reweighting(lab: Lab) -> Tables:
    run = Experiment(lab, "minilm", [*FIRST_PAPER, "group-dro", "dfr"], "--seeds", 3)
    yield "reweighting", run.figures(RANKING, "platt").join(run.calibration_errors())


def roberta(lab: Lab) -> Tables:
    run = Experiment(lab, "roberta", FIRST_PAPER[1:], "--recipe", "calibration-study", "--seeds", 1, "--epochs", 1)
    table = run.figures(RANKING, "platt").join(run.calibration_errors().drop(columns="ECE, raw"))
    yield "roberta", table.assign(**{"Published AUC and ECE": [".962, .026", ".961, .087", ".960, .049"]})


def subjectivity(lab: Lab) -> Tables:
    published = {"class-weight": 0.5811, "so": 0.5909, "ss": 0.5952, "soc": 0.5885, "ss-soc": 0.5912}
    flags = ("--seeds", 3, "--epochs", 1, "--recipe", Path(__file__).with_name("quick-soc.toml"))
    places = {"F1": (ALL, "f1"), "AUC": (ALL, "auc"), "BPSN": (IDENTITY, "bpsn_auc")}
    table = Experiment(lab, "one-epoch", list(published), *flags).figures(places, "none")
    yield "subjectivity", table.assign(**{"Published F1": list(map(short, published.values()))})
