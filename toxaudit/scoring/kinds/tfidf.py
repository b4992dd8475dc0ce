"""A linear model on TF-IDF features. Stored as JSON and safetensors, never pickled."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file
from sklearn.feature_extraction.text import TfidfVectorizer

from toxaudit.scoring.scorer import ScorerKind
from toxaudit.text.cleaning import Cleaning, clean

FEATURES = {"ngram_range": (1, 2), "sublinear_tf": True}


@dataclass(frozen=True)
class TfidfScorer:
    cleaning: Cleaning
    vectoriser: TfidfVectorizer
    weights: np.ndarray
    bias: np.ndarray

    def logits(self, texts: Sequence[str]) -> np.ndarray:
        return self.vectoriser.transform([clean(text, self.cleaning) for text in texts]) @ self.weights + self.bias

    def seen(self, text: str) -> tuple[str, str]:
        return clean(text, self.cleaning).lower(), ""

    def save(self, folder: Path) -> None:
        words = {"cleaning": self.cleaning, "vocabulary": self.vectoriser.get_feature_names_out().tolist()}
        (folder / "vocabulary.json").write_text(json.dumps(words))
        arrays = {"idf": self.vectoriser.idf_, "weights": self.weights, "bias": self.bias}
        save_file(arrays, folder / "model.safetensors")

    @classmethod
    def load(cls, folder: Path) -> "TfidfScorer":
        words = json.loads((folder / "vocabulary.json").read_text())
        arrays = load_file(folder / "model.safetensors")
        vectoriser = TfidfVectorizer(vocabulary=words["vocabulary"], **FEATURES)
        vectoriser.idf_ = arrays["idf"]
        return cls(words["cleaning"], vectoriser, arrays["weights"], arrays["bias"])


KIND = ScorerKind("TF-IDF", "vocabulary.json", TfidfScorer.load)
