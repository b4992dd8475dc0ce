"""The mean of several models' logits. Only its scores are kept."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from toxaudit.models.methods import Method
from toxaudit.models.methods.plain import Plain
from toxaudit.models.scorer import Scorer, load_scorer
from toxaudit.models.task import Trained


@dataclass(frozen=True)
class Mean:
    members: list[Scorer]

    def logits(self, texts: Sequence[str]) -> np.ndarray:
        return np.mean([member.logits(texts) for member in self.members], axis=0)

    def seen(self, text: str) -> tuple[str, str]:
        return self.members[0].seen(text)


class Committee(Method):
    uses = Plain.uses
    uses_identity = True
    builds_on = ("plain", "group-weight")

    def fit(self) -> Trained:
        return Trained(Mean(list(map(load_scorer, self.task.prerequisites))), lambda _: None, parameters=0)


METHOD = Committee
