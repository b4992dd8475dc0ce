"""Words and word pairs, TF-IDF and logistic regression. Stored as JSON and safetensors, never pickled."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from toxaudit.errors import UserError
from toxaudit.text.cleaning import Cleaning, clean
from toxaudit.training.methods import Method
from toxaudit.training.task import Trained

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


class Tfidf(Method):
    uses = ("cleaning",)
    seeded = False

    def fit(self) -> Trained:
        train, cleaning = self.task.train, self.task.settings.cleaning
        vectoriser = TfidfVectorizer(min_df=2 if len(train.texts) > 500 else 1, max_features=200_000, **FEATURES)
        try:
            features = vectoriser.fit_transform(clean(text, cleaning) for text in train.texts)
        except ValueError:
            raise UserError("The training comments share no words. Check --text-column.") from None
        model = LogisticRegression(C=4, max_iter=1000).fit(features, train.labels)
        scorer = TfidfScorer(cleaning, vectoriser, model.coef_[0], model.intercept_)
        return Trained(scorer, scorer.save, parameters=features.shape[1] + 1)


METHOD = Tfidf
