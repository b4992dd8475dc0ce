"""The control: `plain`, less a constant for any comment with an identity term. Only its scores are kept."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from toxaudit.metrics.bias_score import BiasScore
from toxaudit.metrics.scored import ScoredModel
from toxaudit.metrics.scores import Scores
from toxaudit.scoring.scorer import Scorer, load_scorer
from toxaudit.stats.design import Design
from toxaudit.stats.sample import Sample
from toxaudit.text.terms import Lexicon
from toxaudit.training.methods import Method
from toxaudit.training.methods.plain import Plain
from toxaudit.training.task import Trained

TRIED = np.arange(0, 4, 0.1)  # logits


@dataclass(frozen=True)
class Discounted:
    inner: Scorer
    terms: Lexicon
    discount: float

    def logits(self, texts: Sequence[str]) -> np.ndarray:
        return self.inner.logits(texts) - self.discount * self.terms.membership(texts).any(axis=1)

    def seen(self, text: str) -> tuple[str, str]:
        return self.inner.seen(text)


class Discount(Method):
    uses = (*Plain.uses, "model_terms")
    builds_on = ("plain",)

    def fit(self) -> Trained:
        rows, plain = self.task.validation, load_scorer(self.task.prerequisites[0])
        sample = Sample(rows.labels == 1, Design(np.ones(len(rows.texts))), {"identity": rows.identity})
        logits = plain.logits(rows.texts)

        def bias_score(discount: float) -> float:
            return BiasScore(
                ScoredModel(sample, Scores(logits - discount * rows.identity, "logit"), 0.5).everyone
            ).value

        return Trained(Discounted(plain, self.task.terms, max(TRIED, key=bias_score)), lambda _: None, parameters=0)


METHOD = Discount
