"""How much of an opinion a comment is, from 0 (a plain statement) to 1."""

import re
from collections import defaultdict
from functools import cache, partial
from statistics import fmean
from typing import Literal

import numpy as np

from toxaudit.errors import UserError
from toxaudit.text.parallel import Texts, on_all_cores

SubjectivitySource = Literal["textblob", "sentiwordnet"]


def subjectivity(text: str, source: SubjectivitySource = "textblob") -> float:
    """The mean over the comment's opinion words, or 0 when it has none."""
    values = [value for _, value in opinion_words(text, source)]
    return fmean(values) if values else 0.0


def subjectivities(texts: Texts, source: SubjectivitySource = "textblob") -> np.ndarray:
    return on_all_cores(partial(_each, source=source), texts)


def _each(texts: list[str], source: SubjectivitySource) -> np.ndarray:
    return np.array([subjectivity(text, source) for text in texts], float)


def opinion_words(text: str, source: SubjectivitySource = "textblob") -> list[tuple[str, float]]:
    if source == "sentiwordnet":
        lexicon = sentiwordnet()
        return [(word, lexicon[word]) for word in re.findall(r"[a-z'-]{3,}", text.lower()) if word in lexicon]
    # Imported late: it takes two seconds. TextBlob(text).sentiment calls this same function.
    from textblob.en import sentiment

    return [(" ".join(words), value) for words, _, value, _ in sentiment(text).assessments]


def installed_sources() -> list[SubjectivitySource]:
    try:
        sentiwordnet()
    except UserError:
        return ["textblob"]
    return ["textblob", "sentiwordnet"]


@cache
def sentiwordnet() -> dict[str, float]:
    """Each word's positive plus negative score, averaged over its senses with weight 1 / rank."""
    import nltk

    try:
        content = nltk.data.load("corpora/sentiwordnet/SentiWordNet_3.0.0.txt", format="text", cache=False)
    except LookupError:
        raise UserError("SentiWordNet is not installed. Run: python -m nltk.downloader sentiwordnet") from None
    senses = defaultdict(list)
    for line in content.splitlines():
        if line.strip() and not line.lstrip().startswith("#"):
            _, _, positive, negative, words, *_ = line.split("\t")
            for word, rank in (entry.rsplit("#", 1) for entry in words.split()):
                senses[word].append((float(positive) + float(negative), 1 / int(rank)))
    means = {word: fmean(*zip(*pairs, strict=True)) for word, pairs in senses.items()}
    return {word: value for word, value in means.items() if value > 0}
