"""`group-weight`, on each comment and on a copy nudged to raise its loss. Miyato et al. 2017."""

from collections.abc import Iterator

import torch
from torch.nn.functional import binary_cross_entropy_with_logits, normalize

from toxaudit.scoring.encoders.network import Network
from toxaudit.scoring.encoders.tokens import Batch
from toxaudit.training.methods.group_weight import GroupWeight
from toxaudit.training.methods.plain import TOKENS_A_PASS

NUDGE = 0.25  # its length over all of a comment's word embeddings


class Adversarial(GroupWeight):
    def row_losses(self, network: Network, batch: Batch) -> Iterator[tuple[list[int], torch.Tensor]]:
        words = network.model.get_input_embeddings()
        for piece in batch.pieces(TOKENS_A_PASS[network.device.type]):
            still = torch.zeros(*piece.ids.shape, words.embedding_dim, device=network.device, requires_grad=True)
            yield piece.rows, self._nudged_losses(network, piece, still) / 2
            assert still.grad is not None  # the loop has back-propagated what was yielded
            uphill = normalize(still.grad.flatten(1), eps=1e-30).view_as(still)
            yield piece.rows, self._nudged_losses(network, piece, NUDGE * uphill) / 2

    def _nudged_losses(self, network: Network, piece: Batch, nudge: torch.Tensor) -> torch.Tensor:
        with network.model.get_input_embeddings().register_forward_hook(lambda _, __, words: words + nudge):
            logits = network(piece).cpu()
        return binary_cross_entropy_with_logits(logits, self.labels[piece.rows], reduction="none")


METHOD = Adversarial
