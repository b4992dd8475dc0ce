"""The contract of a runnable model. It names no framework."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from toxaudit.errors import UserError

ROWS_A_LOT = 512

# Called with a stage's name, the work done and the work in all.
OnProgress = Callable[[str, int, int], None]


class Scorer(Protocol):
    def logits(self, texts: Sequence[str]) -> np.ndarray:
        """One toxic logit for each text, whatever else is in the batch."""

    def seen(self, text: str) -> tuple[str, str]:
        """The cleaned text in two parts: what the model reads, and what is cut off."""


def score_rows(scorer: Scorer, texts: np.ndarray, rows: np.ndarray, on_progress: OnProgress) -> np.ndarray:
    """A logit for these rows, and NaN for the rest."""
    scores = np.full(len(texts), np.nan)
    # By length, so that each lot pads little; and the lots are shuffled, so that the time left is steady.
    ordered = rows[np.argsort([len(text) for text in texts[rows]], kind="stable")]
    done = 0
    for start in np.random.default_rng(0).permutation(range(0, len(rows), ROWS_A_LOT)):
        on_progress("scoring", done, len(rows))
        lot = ordered[start : start + ROWS_A_LOT]
        scores[lot] = scorer.logits(texts[lot].tolist())
        done += len(lot)
    on_progress("scoring", done, len(rows))
    return scores


def load_scorer(folder: Path, *, fast: bool = False) -> Scorer:
    if (folder / "vocabulary.json").exists():
        from toxaudit.training.methods.tfidf import TfidfScorer

        if fast:
            raise UserError("--fast is for encoders. TF-IDF is already fast, and exact.")
        return TfidfScorer.load(folder)
    from toxaudit.scoring.encoders.int8 import quantise
    from toxaudit.scoring.kinds.encoder import EncoderScorer

    scorer = EncoderScorer.load(folder)
    if fast:
        quantise(scorer.network)
    return scorer
