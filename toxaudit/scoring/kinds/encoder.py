"""Transformer encoders. Torch is imported only when one is loaded."""

from pathlib import Path

from toxaudit.scoring.light_install import needing_torch
from toxaudit.scoring.scorer import Scorer, ScorerKind


def _load(folder: Path) -> Scorer:
    with needing_torch():
        from toxaudit.scoring.encoders.scorer import EncoderScorer

    return EncoderScorer.load(folder)


def _load_in_int8(folder: Path) -> Scorer:
    with needing_torch():
        from toxaudit.scoring.encoders.int8 import quantise
        from toxaudit.scoring.encoders.scorer import EncoderScorer

    scorer = EncoderScorer.load(folder)
    quantise(scorer.network)
    return scorer


KIND = ScorerKind("an encoder", "reading.json", _load, _load_in_int8)
