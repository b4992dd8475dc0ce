"""What a model is given in place of the stored text."""

import html
import re
from typing import Literal

import regex

Cleaning = Literal["none", "light", "strict"]

_URL = re.compile(r"(?:https?://|www\.)\S+", re.IGNORECASE)
_TAG = re.compile(r"</?[a-zA-Z][a-zA-Z0-9]*(?:\s+[\w-]+=[^<>]{0,500})?\s*/?>")
_LONG_REFERENCE = re.compile(r"&#[0-9]{100,};?")  # Python refuses to read a number of thousands of digits
_MENTION = re.compile(r"(?<!\w)@\w+")
_SYMBOL = regex.compile(r"[^\p{L}\p{N}\p{M}\s'.,!?]|\p{Variation_Selector}")  # marks are part of Hindi's letters
_REPEAT = re.compile(r"(\D)\1{2,}")


def clean(text: str, mode: Cleaning) -> str:
    """`light` drops URLs and HTML. `strict` also drops mentions, symbols, long repeats and case."""
    if mode == "none":
        return text
    text = html.unescape(_LONG_REFERENCE.sub("\ufffd", _URL.sub(" ", _TAG.sub(" ", text))))
    if mode == "strict":
        text = _SYMBOL.sub(" ", _MENTION.sub(" ", text.replace("’", "'")))
        text = _REPEAT.sub(r"\1\1", text.lower())
    return " ".join(text.split())
