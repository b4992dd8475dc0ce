"""A small two-way GRU language model that redraws the words around a term."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence

from toxaudit.scoring.encoders.tokens import training_batches
from toxaudit.scoring.scorer import OnProgress

VOCABULARY = 4000
WIDTH = 128
STEPS = 400
OTHER = 0  # stands for special and rare tokens, and is never drawn


class _OneWay(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.embed = nn.Embedding(size, WIDTH)
        self.gru = nn.GRU(WIDTH, WIDTH, batch_first=True)
        self.predict = nn.Linear(WIDTH, size)

    def loss(self, sequences: list[torch.Tensor]) -> torch.Tensor:
        words = pad_sequence(sequences, batch_first=True, padding_value=OTHER)
        states, _ = self.gru(self.embed(words[:, :-1]))
        known = words[:, 1:] != OTHER
        total = nn.functional.cross_entropy(self.predict(states[known]), words[:, 1:][known], reduction="sum")
        return total / known.sum().clamp(min=1)

    @torch.no_grad()
    def continuations(self, prefix: torch.Tensor, samples: int, length: int) -> torch.Tensor:
        drawn = torch.zeros(samples, length, dtype=torch.long)
        state = self.gru(self.embed(prefix[None]))[1].repeat(1, samples, 1)
        for at in range(length):
            drawn[:, at] = 1 + torch.multinomial(self.predict(state[0])[:, 1:].softmax(dim=1), 1)[:, 0]
            _, state = self.gru(self.embed(drawn[:, at, None]), state)
        return drawn


class ContextSampler:
    def __init__(self, sequences: Sequence[list[int]], special_ids: Sequence[int]) -> None:
        counts = Counter(token for sequence in sequences for token in sequence)
        common = [token for token, _ in counts.most_common(VOCABULARY) if token not in special_ids]
        self._sequences = sequences
        self._token_of = torch.tensor([-1, *common])
        self._word_of = {token: word for word, token in enumerate(common, start=1)}
        self._rightward, self._leftward = _OneWay(len(self._token_of)), _OneWay(len(self._token_of))

    def fit(self, on_progress: OnProgress) -> None:
        optimiser = torch.optim.Adam([*self._rightward.parameters(), *self._leftward.parameters()], lr=5e-3)
        lengths = np.array([len(sequence) for sequence in self._sequences])
        batches = [rows for epoch in range(5) for rows in training_batches(lengths, 32, (0, epoch))][:STEPS]
        for step, rows in enumerate(batches, start=1):
            words = [self._words(self._sequences[row]) for row in rows]
            optimiser.zero_grad()
            (self._rightward.loss(words) + self._leftward.loss([each.flip(0) for each in words])).backward()
            optimiser.step()
            on_progress("learning contexts", step, len(batches))

    def around(self, ids: list[int], span: tuple[int, int], samples: int, window: int) -> list[list[int]]:
        """The sequence, then `samples` copies with up to `window` tokens redrawn on each side of the span."""
        if not samples:
            return [ids]
        start, end = span
        words, copies = self._words(ids), torch.tensor(ids).repeat(samples, 1)
        left, right = min(window, start - 1), min(window, len(ids) - 1 - end)  # the end markers stay
        after = self._rightward.continuations(words[:end], samples, right)
        before = self._leftward.continuations(words[start:].flip(0), samples, left)
        copies[:, end : end + right] = self._token_of[after]
        copies[:, start - left : start] = self._token_of[before.flip(1)]
        return [ids, *copies.tolist()]

    def _words(self, ids: list[int]) -> torch.Tensor:
        return torch.tensor([self._word_of.get(token, OTHER) for token in ids])
