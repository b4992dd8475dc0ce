"""In training only, most identity terms become the mask token."""

from collections.abc import Iterator
from dataclasses import replace

import torch

from toxaudit.scoring.encoders.network import Network
from toxaudit.scoring.encoders.scorer import EncoderScorer
from toxaudit.scoring.encoders.tokens import Batch, Encoded
from toxaudit.training.methods.plain import Plain

MASKED_SHARE = 0.8


class Masking(Plain):
    uses = (*Plain.uses, "model_terms")

    def prepare(self, scorer: EncoderScorer, train: Encoded) -> None:
        self.spans, self.mask_token = train.term_spans, scorer.tokenizer.mask_token_id

    def row_losses(self, network: Network, batch: Batch) -> Iterator[tuple[list[int], torch.Tensor]]:
        ids = batch.ids.clone()
        for at, row in enumerate(batch.rows):
            for start, end in self.spans[row]:
                if torch.rand(()) < MASKED_SHARE:
                    ids[at, start:end] = self.mask_token
        return super().row_losses(network, replace(batch, ids=ids))


METHOD = Masking
