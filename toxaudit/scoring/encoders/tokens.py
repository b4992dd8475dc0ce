"""From comments to padded batches of like length."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import torch
from pydantic import BaseModel

from toxaudit.text.cleaning import Cleaning, clean
from toxaudit.text.parallel import on_all_cores
from toxaudit.text.subjectivity import SubjectivitySource, subjectivity
from toxaudit.text.terms import Lexicon

SubjectivityToken = Literal["gated", "always"]

BATCHES_SORTED_TOGETHER = 50


class Reading(BaseModel):
    """How a model reads a comment, and is read. It is saved with the model, so no later setting changes a score."""

    cleaning: Cleaning = "none"
    max_tokens: int = 128
    token: SubjectivityToken | None = None
    terms: list[str] = []
    subjectivity: SubjectivitySource = "textblob"
    mask_terms: bool = False
    toxic_output: int = 1
    sigmoid: bool = False  # the outputs are independent, not one softmax

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon({"identity": self.terms})

    def subjectivity_token(self, text: str) -> tuple[float, bool]:
        """The token's value for an uncleaned comment, and whether it is attended."""
        if self.token == "gated" and not self.lexicon.find(text):
            return 0.0, False
        return subjectivity(self.lexicon.mask(text) if self.mask_terms else text, self.subjectivity), True

    def subjectivity_tokens(self, texts: list[str]) -> np.ndarray:
        return np.array([self.subjectivity_token(text) for text in texts])


@dataclass(frozen=True)
class Batch:
    rows: list[int]
    ids: torch.Tensor
    mask: torch.Tensor
    subjectivity: torch.Tensor | None  # when present, the last position is its token

    def pieces(self, token_budget: int) -> Iterator["Batch"]:
        """Runs of rows, each with its own padding. The few long batches would otherwise set the peak memory."""
        extra = self.subjectivity is not None
        lengths = self.mask[:, : self.mask.shape[1] - extra].sum(dim=1)
        start = 0
        while start < len(self.rows):
            width = int(lengths[start:].max())
            rows, columns = slice(start, start + max(1, token_budget // width)), [*range(width), *[-1] * extra]
            subjectivity = None if self.subjectivity is None else self.subjectivity[rows]
            yield Batch(self.rows[rows], self.ids[rows, columns], self.mask[rows, columns], subjectivity)
            start = rows.stop


class Encoded:
    """Comments tokenised once."""

    def __init__(self, texts: Sequence[str], tokenizer: Any, reading: Reading) -> None:
        self._reading = reading
        self._cleaned = [clean(text, reading.cleaning) for text in texts]
        tokens = tokenizer(
            self._cleaned, truncation=True, max_length=reading.max_tokens, return_offsets_mapping=bool(reading.terms)
        )
        self._offsets = tokens.get("offset_mapping")
        self._extra = on_all_cores(reading.subjectivity_tokens, texts) if reading.token else None
        self.ids: list[list[int]] = tokens["input_ids"]
        self.lengths = np.array([len(ids) for ids in self.ids])
        self.pad: int = tokenizer.pad_token_id

    @cached_property
    def term_spans(self) -> list[list[tuple[int, int]]]:
        """For each comment, the token range of each identity term that survived truncation."""
        spans = []
        for text, offsets in zip(self._cleaned, self._offsets, strict=True):
            covering = [
                [at for at, (first, last) in enumerate(offsets) if first < end and last > start]
                for start, end in self._reading.lexicon.spans(text)
            ]
            spans.append([(tokens[0], tokens[-1] + 1) for tokens in covering if tokens])
        return spans

    def batch(self, rows: Sequence[int], ids: Sequence[list[int]] | None = None) -> Batch:
        """These rows, padded to the longest. `ids` stands in for their tokens."""
        rows = list(rows)
        sequences = ids or [self.ids[row] for row in rows]
        lengths = torch.tensor([len(sequence) for sequence in sequences])
        width = int(lengths.max()) + (self._extra is not None)
        padded = torch.tensor([sequence + [self.pad] * (width - len(sequence)) for sequence in sequences])
        mask = (torch.arange(width) < lengths[:, None]).long()
        if self._extra is None:
            return Batch(rows, padded, mask, None)
        value, attended = torch.tensor(self._extra[rows], dtype=torch.float32).T
        mask[:, -1] = attended
        return Batch(rows, padded, mask, value)

    def scoring_batches(self, token_budget: int) -> Iterator[Batch]:
        order = np.argsort(-self.lengths, kind="stable").tolist()
        start = 0
        while start < len(order):
            size = max(1, token_budget // self.lengths[order[start]])
            yield self.batch(order[start : start + size])
            start += size


def training_batches(lengths: np.ndarray, size: int, seed: Sequence[int]) -> list[list[int]]:
    """One epoch in random order, with each batch drawn from rows of like length."""
    rng = np.random.default_rng(seed)
    shuffled = rng.permutation(len(lengths))
    pool = np.arange(len(lengths)) // (size * BATCHES_SORTED_TOGETHER)
    order = shuffled[np.lexsort((-lengths[shuffled], pool))].tolist()
    starts = rng.permutation(np.arange(0, len(order), size))
    return [order[start : start + size] for start in starts]
