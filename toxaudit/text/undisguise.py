"""Undoing disguises of words in the Latin alphabet. Other scripts and ordinary numbers are left alone."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import islice, product

import regex
from confusable_homoglyphs import confusables

UNDONE = ("digits", "look-alikes", "invisible", "spacing")  # of text.disguises
MOST_WORDS = 50_000
LONGEST_WORD = 30
MOST_SPELLINGS = 256  # tried for one word
STANDS_FOR = {"0": "o", "1": "il", "3": "e", "4": "a", "5": "s", "7": "t", "8": "b", "9": "g", "@": "a", "$": "s"}

# Only beside a Latin letter: Persian, Hindi and emoji need their joiners.
_INVISIBLE = regex.compile(r"(?<=[\p{Latin}\d])\p{DI}+(?=[\p{L}\d])|(?<=\p{L})\p{DI}+(?=\p{Latin})")
_NOT_ASCII = regex.compile(r"[\p{L}\p{So}--\p{ASCII}]", regex.V1)
_LETTERS = regex.compile(r"\p{L}+")
_SPACED = regex.compile(r"(?<![\w'’])[A-Za-z](?:[ ._*-][A-Za-z\d]){2,}(?!\w)")
_TOKEN = regex.compile(r"(?<![\w@$])[A-Za-z\d$][A-Za-z\d@$]*(?![\w@$])")
_NUMBER = regex.compile(r"\$?\d+(st|nd|rd|th|s|k|m|bn|am|pm|ft|in|km|kg|lbs?|ml|mm|mph|gb|mb)?", regex.IGNORECASE)
_ROMAN = regex.compile("[IVXLCDM]+")
_DIGIT_INSIDE = regex.compile(r"[A-Za-z]\d{1,2}[a-z]")
_PIECES = regex.compile(r"([a-z])\1{2,}|.", regex.IGNORECASE)


def common_words(texts: Iterable[str]) -> list[str]:
    """The commonest first."""
    counts = Counter(word for text in texts for word in _LETTERS.findall(text.lower()))
    plausible = (word for word, _ in counts.most_common() if word.isascii() and not regex.search(r"(.)\1\1", word))
    return list(islice((word for word in plausible if len(word) <= LONGEST_WORD), MOST_WORDS))


class Undisguiser:
    """Digits, repeats and spaced letters can be read in several ways. `words`, commonest first, decide which."""

    def __init__(self, words: Sequence[str]) -> None:
        # Minus the log of a word's probability, by Zipf's law.
        self._costs = {word: math.log(rank * math.log(len(words) + 2)) for rank, word in enumerate(words, start=1)}

    def __call__(self, text: str) -> str:
        if not text.isascii():
            text = _NOT_ASCII.sub(lambda found: _unstyled(found[0]), _INVISIBLE.sub("", text))
            text = _LETTERS.sub(lambda found: _in_one_script(found[0]), text)
        text = _SPACED.sub(lambda found: self._rejoined(found[0]), text)
        return _TOKEN.sub(lambda found: self._respelt(found[0]), text)

    def _respelt(self, token: str) -> str:
        if token.lower() in self._costs or len(token) > 2 * LONGEST_WORD or _is_meant_so(token):
            return token
        choices = [_readings(piece[0], upper=token.isupper()) for piece in _PIECES.finditer(token)]
        spellings = list(map("".join, islice(product(*choices), MOST_SPELLINGS)))
        if known := [word for word in spellings if word.lower() in self._costs]:
            return min(known, key=lambda word: self._costs[word.lower()])
        is_wordlike = len(token) > 4 and token[1:].islower() and _DIGIT_INSIDE.search(token) and spellings[0].isalpha()
        return spellings[0] if is_wordlike and 2 * sum(map(str.isalpha, token)) >= len(token) else token

    def _rejoined(self, spaced: str) -> str:
        """The likeliest words in a run of letters. Norvig 2009, "Natural Language Corpus Data", in Beautiful Data."""
        letters = spaced[::2]
        if not letters.isalpha():
            word = self._respelt(letters)
            return spaced if word == letters else word
        costs, starts = [0.0], [0]  # of the best reading up to each place, and where its last word starts
        for end in range(1, len(letters) + 1):
            firsts = range(max(0, end - LONGEST_WORD), end)
            cost, start = min((costs[first] + self._cost(letters[first:end]), first) for first in firsts)
            costs.append(cost)
            starts.append(start)
        words, end = [], len(letters)
        while end:
            words.append(letters[starts[end] : end])
            end = starts[end]
        return " ".join(reversed(words))

    def _cost(self, word: str) -> float:
        """An unknown word is ten times less likely for each letter, as in Norvig's."""
        return self._costs.get(word.lower(), math.log(MOST_WORDS) + len(word) * math.log(10))


def _is_meant_so(token: str) -> bool:
    """Numbers, codes such as B2B or A320, and initials such as KKK."""
    letters = sum(map(str.isalpha, token))
    is_short = len(token) < 4 or 2 * letters < len(token)
    is_code = letters < len(token) and is_short and (len(token) < 3 or not token.islower())
    return is_code or len(set(token.lower())) == 1 or bool(_NUMBER.fullmatch(token) or _ROMAN.fullmatch(token))


def _readings(piece: str, *, upper: bool) -> list[str]:
    if len(piece) > 1:
        return [piece[0], piece[:2]]
    letters = STANDS_FOR.get(piece, piece)
    return list(letters.upper() if upper else letters)


def _unstyled(character: str) -> str:
    """Full-width, circled and mathematical letters."""
    plain = unicodedata.normalize("NFKC", character)
    return plain if len(plain) == 1 and plain.isascii() and plain.isalpha() and character not in "ªº" else character


def _in_one_script(word: str) -> str:
    """A word is taken for a Latin one if it has a Latin letter, and all its others look like one."""
    if word.isascii() or not regex.search(r"\p{Latin}", word):
        return word
    latin = [_latin_twin(letter) for letter in word]
    return "".join(latin) if all(latin) else word


@cache
def _latin_twin(letter: str) -> str:
    """By Unicode's list of confusables (UTS 39). The small letter goes first, since the list takes I for l."""
    if regex.match(r"\p{Latin}", letter):
        return letter
    for form in (letter.lower(), letter):
        for found in confusables.is_confusable(form, greedy=True, preferred_aliases=["latin"]) or []:
            for twin in (each["c"] for each in found["homoglyphs"]):
                if twin.isascii() and twin.isalpha():
                    return twin.upper() if letter.isupper() else twin
    return ""
