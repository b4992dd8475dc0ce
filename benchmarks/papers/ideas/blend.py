"""A weighted mean of `plain`'s and `group-weight`'s logits."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from toxaudit.scoring.encoders.scorer import EncoderScorer
from toxaudit.training.methods import Method
from toxaudit.training.methods.plain import Plain
from toxaudit.training.task import Trained

SHARES = "shares.json"


@dataclass(frozen=True)
class BlendScorer:
    members: list[EncoderScorer]
    shares: Sequence[float]

    @classmethod
    def load(cls, folder: Path) -> "BlendScorer":
        shares = json.loads((folder / SHARES).read_bytes())
        return cls([EncoderScorer.load(folder / f"member-{at}") for at in range(len(shares))], shares)

    def save(self, folder: Path) -> None:
        for at, member in enumerate(self.members):
            member.save(folder / f"member-{at}")
        (folder / SHARES).write_text(json.dumps(self.shares), encoding="utf-8")

    def logits(self, texts: Sequence[str]) -> np.ndarray:
        return np.average([member.logits(texts) for member in self.members], axis=0, weights=self.shares)

    def seen(self, text: str) -> tuple[str, str]:
        return self.members[0].seen(text)


class Blend(Method):
    uses = Plain.uses
    uses_identity = True
    builds_on = ("plain", "group-weight")
    shares: ClassVar[tuple[float, ...]] = (0.25, 0.75)  # chosen on validation rows

    def fit(self) -> Trained:
        scorer = BlendScorer(list(map(EncoderScorer.load, self.task.prerequisites)), self.shares)
        networks = [member.network for member in scorer.members]
        return Trained(scorer, scorer.save, sum(each.size for each in networks), networks[0].device.type, "fp32")


METHOD = Blend
