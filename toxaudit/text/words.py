"""Words in any script. Where a script has no spaces, as Chinese has none, each character counts as a word."""

import unicodedata
from itertools import pairwise

import regex

UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
LETTER = rf"[\w--{UNSPACED}]"  # unlike that of `re`, this \w has combining marks, such as Hindi's vowel signs

_WORD = regex.compile(rf"{UNSPACED}\p{{M}}*|{LETTER}+", regex.V1)
_PIECE = regex.compile(rf"{UNSPACED}\p{{M}}*|[\S--{UNSPACED}]+", regex.V1)
_STARTS_UNSPACED = regex.compile(UNSPACED)


def fold(text: str) -> str:
    """So that forms which readers take as one compare equal: any case, full width, and ß or ss."""
    return text.lower() if text.isascii() else unicodedata.normalize("NFKC", text).casefold()


def words(text: str) -> list[str]:
    return _WORD.findall(fold(text))


def pieces(text: str) -> list[tuple[int, int]]:
    """Where each word stands, with its punctuation."""
    return [match.span() for match in _PIECE.finditer(text)]


def with_pairs(found: list[str]) -> list[str]:
    """The words, then each two that adjoin, written as their script writes them."""
    unspaced = [not word.isascii() and bool(_STARTS_UNSPACED.match(word)) for word in found]
    pairs = zip(pairwise(found), pairwise(unspaced), strict=True)
    return found + [("" if all(joined) else " ").join(pair) for pair, joined in pairs]


def features(text: str) -> list[str]:
    """For a bag of words. A lone letter or digit of the Latin alphabet says too little to count."""
    return with_pairs([word for word in words(text) if len(word) > 1 or not word.isascii()])
