"""A comment with one identity exchanged for another from the same list of terms."""

import random

from toxaudit.text import swaps
from toxaudit.text.terms import Lexicon
from toxaudit.text.words import fold


class Swapper:
    """Terms whose English grammar is known keep it right. Any other term is replaced as it stands."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._listed = {identity for term in lexicon.terms for identity in swaps.mentioned(term)}

    def can_swap(self, text: str) -> bool:
        return len(self._lexicon.terms) > 1 and bool(self._lexicon.find(text))

    def swapped(self, text: str, rng: random.Random) -> str:
        start, end = rng.choice(self._lexicon.spans(text))
        term = text[start:end]
        pairs = [
            (old, new) for old in swaps.mentioned(term) for new in swaps.replacements(text, old) if new in self._listed
        ]
        if pairs:
            return swaps.swap(text, *rng.choice(pairs))
        others = [other for other in self._lexicon.terms if fold(other) != fold(term)]
        return text[:start] + rng.choice(others or [term]) + text[end:]
