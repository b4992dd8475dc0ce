"""A Hugging Face sequence classifier as a function from a batch to toxic logits."""

from typing import Any

import numpy as np
import torch
from torch import nn

from toxaudit.scoring.encoders.tokens import Batch, Reading


class _Float32Linear(nn.Linear):
    """Logits in bf16 are so coarse that they tie, so the last layer stays in fp32."""

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        with torch.autocast(features.device.type, enabled=False):
            return super().forward(features.float())


class Network(nn.Module):
    def __init__(self, model: Any, reading: Reading) -> None:
        super().__init__()
        self.model, self._reading = model, reading
        self._subjectivity: torch.Tensor | None = None
        self.last_layer.__class__ = _Float32Linear
        base = model.base_model
        if reading.token:
            base.embeddings.register_forward_hook(self._join_subjectivity)
        if model.config.model_type in ("bert", "roberta", "xlm-roberta"):
            base.encoder.layer[-1].attention.register_forward_hook(_first_token_only)

    @property
    def last_layer(self) -> nn.Linear:
        return [module for module in self.model.modules() if isinstance(module, nn.Linear)][-1]

    @property
    def device(self) -> torch.device:
        return self.model.device

    @property
    def size(self) -> int:
        return self.model.num_parameters()

    def forward(self, batch: Batch) -> torch.Tensor:
        self._subjectivity = batch.subjectivity
        logits = self.model(input_ids=batch.ids.to(self.device), attention_mask=batch.mask.to(self.device)).logits
        at = self._reading.toxic_output
        if self._reading.sigmoid:
            return logits[:, at]
        return logits[:, at] - torch.cat([logits[:, :at], logits[:, at + 1 :]], dim=1).logsumexp(dim=1)

    @torch.no_grad()
    def set_last_layer(self, weights: np.ndarray, bias: float) -> None:
        self.last_layer.weight.copy_(torch.tensor(np.stack([0 * weights, weights])))
        self.last_layer.bias.copy_(torch.tensor([0, bias]))

    def _join_subjectivity(self, _module: nn.Module, _inputs: Any, embedded: torch.Tensor) -> torch.Tensor:
        # After the embedding layer: its LayerNorm would erase a constant vector given as inputs_embeds.
        if self._subjectivity is None:
            return embedded
        token = self._subjectivity.to(embedded)[:, None, None].expand(-1, 1, embedded.shape[-1])
        return torch.cat([embedded[:, :-1], token], dim=1)


def _first_token_only(_module: nn.Module, _inputs: Any, output: tuple[Any, ...]) -> tuple[Any, ...]:
    """These heads read the first token alone, so the last feed-forward block can skip the rest."""
    return output[0][:, :1], *output[1:]
