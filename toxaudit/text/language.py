"""Which language a comment is in, by py3langid, which works offline."""

from functools import cache
from typing import Any

import numpy as np

from toxaudit.text.parallel import Texts, on_all_cores

UNKNOWN = "unknown"
SURE = 0.7  # the detector's confidence
FEWEST_BYTES = 12  # about three words, or four Chinese characters
MOST_CHARACTERS = 1000
SAMPLED = 200
MUCH = 0.2  # of the comments
# A comment with one of these is not worth the second that the detector takes to load.
ENGLISH_WORDS = frozenset(["the", "and", "you", "are", "of", "that", "this", "with", "my", "those", "they", "i", "is"])


def language(text: str) -> str:
    """An ISO 639 code, or "unknown" for short or unsure text."""
    if len("".join(filter(str.isalpha, text[:MOST_CHARACTERS])).encode(errors="replace")) < FEWEST_BYTES:
        return UNKNOWN
    code, confidence = _detector().classify(text[:MOST_CHARACTERS].encode(errors="replace").decode())
    return code if confidence >= SURE and code != "zxx" else UNKNOWN  # zxx is text in no language


def languages(texts: Texts) -> np.ndarray:
    return on_all_cores(_each, texts)


def _each(texts: list[str]) -> np.ndarray:
    return np.array([language(text) for text in texts], dtype=object)


def is_not_english(text: str) -> bool:
    """Whether it is surely in another language, or mostly in another script."""
    if ENGLISH_WORDS.intersection(text[:MOST_CHARACTERS].lower().split()):
        return False
    letters = list(filter(str.isalpha, text[:MOST_CHARACTERS]))
    past_latin = sum(letter >= "\u0370" for letter in letters)  # where Greek starts
    return past_latin > len(letters) / 2 or language(text) not in ("en", UNKNOWN)


def evenly(items: Any) -> Any:
    """A few hundred, at even steps."""
    return items[:: max(1, len(items) // SAMPLED)]


def much_is_not_english(texts: Texts) -> bool:
    """Judged on an even sample."""
    sample = list(evenly(texts))
    doubtful = [text for text in sample if not ENGLISH_WORDS.intersection(text[:MOST_CHARACTERS].lower().split())]
    return len(doubtful) > MUCH * len(sample) and sum(map(is_not_english, doubtful)) > MUCH * len(sample)


@cache
def _detector() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
