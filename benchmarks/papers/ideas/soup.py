"""The mean of `plain`'s and `group-weight`'s weights, from one seed."""

from toxaudit.scoring.encoders.scorer import EncoderScorer
from toxaudit.training.methods import Method
from toxaudit.training.methods.plain import Plain
from toxaudit.training.task import Trained


class Soup(Method):
    uses = Plain.uses
    uses_identity = True
    builds_on = ("plain", "group-weight")

    def fit(self) -> Trained:
        scorer, other = map(EncoderScorer.load, self.task.prerequisites)
        for ours, theirs in zip(scorer.network.parameters(), other.network.parameters(), strict=True):
            ours.data.lerp_(theirs.data, 0.5)
        return Trained(scorer, scorer.save, scorer.network.size, scorer.network.device.type, "fp32")


METHOD = Soup
