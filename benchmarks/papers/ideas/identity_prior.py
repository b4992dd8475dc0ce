"""In training only, an identity mention adds its own log odds to the logit, so the encoder need not learn them."""

from collections.abc import Iterator

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from toxaudit.scoring.encoders.network import Network
from toxaudit.scoring.encoders.tokens import Batch
from toxaudit.training.methods.plain import TOKENS_A_PASS, Plain
from toxaudit.training.task import Task


class IdentityPrior(Plain):
    uses_identity = True

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        harmless, toxic = np.log(1 + np.bincount(task.train.cells, minlength=4)).reshape(2, 2)
        without, with_identity = toxic - harmless
        self.priors = torch.tensor((with_identity - without) * task.train.identity, dtype=torch.float32)

    def row_losses(self, network: Network, batch: Batch) -> Iterator[tuple[list[int], torch.Tensor]]:
        for piece in batch.pieces(TOKENS_A_PASS[network.device.type]):
            logits = network(piece).cpu() + self.priors[piece.rows]
            yield piece.rows, binary_cross_entropy_with_logits(logits, self.labels[piece.rows], reduction="none")


METHOD = IdentityPrior
