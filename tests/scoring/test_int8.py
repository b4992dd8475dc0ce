import pytest
import torch

from toxaudit.scoring.encoders.int8 import Int8Linear


@pytest.mark.parametrize("tokens", [1, 17, 200])
@torch.no_grad()
def test_each_token_stays_close_whatever_its_neighbours_hold(tokens):
    torch.manual_seed(0)
    layer = torch.nn.Linear(64, 48)
    features = torch.randn(2, tokens, 64) * torch.tensor([1.0, 1000.0])[:, None, None]
    exact = layer(features)
    errors = (Int8Linear(layer)(features) - exact).norm(dim=-1) / exact.norm(dim=-1)
    assert 0 < errors.max() < 0.02
