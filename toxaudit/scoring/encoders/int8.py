"""Faster, slightly inexact scoring on a CPU: an encoder's linear layers in 8-bit integers."""

import torch
from torch import nn

from toxaudit.errors import UserError
from toxaudit.scoring.encoders import hardware
from toxaudit.scoring.encoders.network import Network


def _quantised(rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    scales = torch.maximum(rows.amax(dim=1, keepdim=True), -rows.amin(dim=1, keepdim=True)).clamp(min=1e-12) / 127
    return (rows / scales).round_().to(torch.int8), scales


class Int8Linear(nn.Module):
    """Each token has its own scale, so that one comment's extreme values cannot coarsen its whole batch."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self._weights, scales = _quantised(layer.weight.detach())
        self._scales = scales.T
        self._bias = torch.zeros(layer.out_features) if layer.bias is None else layer.bias.detach()

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        tokens, scales = _quantised(features.flatten(end_dim=-2))
        products = torch._int_mm(tokens, self._weights.T).float().mul_(scales)
        return torch.addcmul(self._bias, products, self._scales, out=products).unflatten(0, features.shape[:-1])


def quantise(network: Network) -> None:
    if not hardware.has_fast_int8():
        raise UserError("--fast needs a CPU with AVX-512 VNNI, and no GPU. Here it would be slower, so leave it out.")
    body = network.model.base_model
    for name, module in list(body.named_modules()):
        if type(module) is nn.Linear:
            body.set_submodule(name, Int8Linear(module))
