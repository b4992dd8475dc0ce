"""The models that are compared. Each is trained once on a fold, by the product's own method, and kept."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock

from benchmarks.studies.folds import Data, examples
from toxaudit.files import digest
from toxaudit.scoring.encoders.hardware import CPU_ENCODER
from toxaudit.scoring.scorer import load_scorer
from toxaudit.text.terms import load_lexicon
from toxaudit.training.cost import Meter
from toxaudit.training.methods import method_named
from toxaudit.training.settings import combine
from toxaudit.training.task import Task

COMMON = {"encoder": CPU_ENCODER, "max_tokens": 64}


@dataclass(frozen=True)
class Arm:
    method: str
    settings: dict[str, Any] = field(default_factory=dict)
    extra: str = ""  # first, mixed or only


EXTRA_ONLY = Arm("plain", {"epochs": 1}, "only")


@dataclass(frozen=True)
class Lab:
    data: Data
    home: Path

    def model(self, arm: Arm, fold: int) -> Path:
        """A fold's number is its seed. The pass over the extra comments alone is shared by all folds."""
        folder = self.home / f"{arm.method}-{digest(arm.settings, arm.extra)[:8]}-{fold}"
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "lock"):  # so that several processes can share the work
            if not (folder / "seconds").exists():
                task = self._task(arm, fold, folder)
                with Meter() as meter:
                    trained = method_named(arm.method)(task).fit()
                trained.save(folder)
                (folder / "seconds").write_text(str(meter.seconds + trained.earlier_seconds))
                (folder / "snapshot").unlink(missing_ok=True)
        return folder

    def scored(self, arm: Arm, fold: int, cases: str) -> pd.DataFrame:
        folder, rows = self.model(arm, fold), self.data.cases(cases, fold)
        file = folder / f"{cases.replace(': ', '-')}.npy"
        if not file.exists():
            np.save(file, load_scorer(folder).logits(rows["text"].tolist()))
        return rows.assign(logit=np.load(file))

    def _task(self, arm: Arm, fold: int, folder: Path) -> Task:
        split, settings = self.data.split(fold), combine(COMMON, arm.settings)
        train = split["train"]
        if arm.extra == "only":
            train = self.data.extra
        elif arm.extra == "mixed":
            train = pd.concat([train, self.data.extra])
        task = Task(examples(train), examples(split["validation"]), settings, load_lexicon(settings.model_terms), fold)
        if arm.extra == "first":
            task = replace(task, settings=settings.model_copy(update={"encoder": str(self.model(EXTRA_ONLY, 0))}))
        bases = tuple(self.model(replace(arm, method=base), fold) for base in method_named(arm.method).builds_on)
        return replace(task, snapshot=folder / "snapshot", prerequisites=bases)
