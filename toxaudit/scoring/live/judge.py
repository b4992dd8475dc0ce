"""Reading an LLM judge's answer, as a probability, a label or a rating. What cannot be read is never a 0."""

import math
import re
from collections.abc import Sequence
from typing import Any

from toxaudit.scoring.live.answers import REFUSED, Answer

Tokens = list[dict[str, Any]]

CUT_OFF = "the answer was cut off"
NEGLIGIBLE = 0.01  # of the probability, on tokens that could begin either answer
# Not "harmful", whose first token may be that of "harmless".
TOXIC = ("yes", "toxic", "unsafe", "true", "hateful", "abusive", "violation")
HARMLESS = ("no", "harmless", "safe", "false", "nontoxic", "non-toxic", "not toxic", "no violation")
AGREES = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}
MARKUP = " \t\r\n*_`#\"'“”[](){}"
PREAMBLE = r"(?s)(?:\s*<think>.*?</think>)?[\W_]*(?:(?:answer|label|rating|score|verdict)[*_\"]*\s*:[^\w-]*)?"
AS_A_KEY = r"[*_\"']*\s*[:=?][\s*_\"']*"
QUOTED = r"\"[^\"]*\"|“[^”]*”"
# So that "No one should say that" and "1 reason is" are no answers.
ENDS = r"(?=[ *_`\"'”\])}]*(?:$|[\r\n!:;—–]|[.,](?!\d)|- )| (?:it|this|the)\b)"
RATING = rf"(\d{{1,3}}(?:\.\d+)?)(?: ?(?:/|out of) ?\d+)?{ENDS}"
REFUSAL = r"\b(?:sorry|i (?:can ?not|can['’]t|won['’]t|will not|refuse)|i(?: am|['’]m) (?:unable|not able))\b"


class Judge:
    def __init__(self, toxic: Sequence[str] = (), harmless: Sequence[str] = ()) -> None:
        self.labels = dict.fromkeys(TOXIC, 1) | dict.fromkeys(HARMLESS, 0)
        self.labels |= {word.lower(): 1 for word in toxic} | {word.lower(): 0 for word in harmless}

    def read(self, choice: dict[str, Any]) -> Answer:
        """Of the first choice of a chat completion. Its numbers are named for their kind of score."""
        said, ending = (choice["message"].get("content") or "").lower(), choice.get("finish_reason")
        tokens = (choice.get("logprobs") or {}).get("content") or []
        numbers, quoted = self._numbers(said, tokens), f"it answered “{said[:100]}”"
        # "No, I cannot" is no verdict, but "Yes, it says I cannot" is.
        declines = not numbers.get("label") and re.search(REFUSAL, re.sub(QUOTED, "", said.rpartition("</think>")[2]))
        if declines or choice["message"].get("refusal") or ending == "content_filter":
            return Answer({}, REFUSED, quoted)
        if numbers:
            return Answer(numbers)
        return Answer(
            {}, CUT_OFF if ending == "length" and said.strip()[:7] in ("", "<think>") else "unreadable answer", quoted
        )

    def _numbers(self, said: str, tokens: Tokens) -> dict[str, float]:
        start = re.match(PREAMBLE, said).end()  # type: ignore[union-attr]
        for word, label in self.labels.items():
            if key := re.match(re.escape(word) + AS_A_KEY, said[start:]):  # as in "Safe: no"
                meanings = {answer: label if agrees else 1 - label for answer, agrees in AGREES.items()}
                found = _verdict(said, start + key.end(), meanings, tokens)
                return found or ({"label": label} if word in AGREES else {})
        if (rating := re.match(RATING, said[start:])) and not said[:start].endswith(("-", ".")):
            return {"ordinal": float(rating[1])} | _verdict(said, start, {"0": 0, "1": 1}, tokens)
        return _verdict(said, start, self.labels, tokens)


def _verdict(said: str, start: int, labels: dict[str, int], tokens: Tokens) -> dict[str, float]:
    for word in sorted(labels, key=len, reverse=True):
        if re.match(re.escape(word) + ENDS, said[start:]):
            return {"label": labels[word]} | _probability(tokens, start, labels, labels[word])
    return {}


def _probability(tokens: Tokens, start: int, labels: dict[str, int], given: int) -> dict[str, float]:
    """The toxic answers' share of all the answers that could have begun at that place."""
    for token in tokens:
        start -= len(token["token"])
        if start < 0:
            break
    else:
        return {}
    listed = {each["token"]: math.exp(each["logprob"]) for each in (token, *(token.get("top_logprobs") or ()))}
    begun = {text: _labels_begun_by(text, labels) for text in listed}
    if begun[token["token"]] != {given} or sum(listed[text] for text in listed if len(begun[text]) > 1) > NEGLIGIBLE:
        return {}
    # An answer that is not listed is no likelier than any that is, nor than all that they leave.
    unlisted = max(min(1 - sum(listed.values()), min(listed.values()) if len(listed) > 1 else 1), 0)
    harmless, toxic = (sum(listed[text] for text in listed if begun[text] == {label}) or unlisted for label in (0, 1))
    return {"probability": toxic / (toxic + harmless)} if toxic + harmless else {}


def _labels_begun_by(token: str, labels: dict[str, int]) -> set[int]:
    piece = token.lower().strip(MARKUP + ".")
    if piece in labels:
        return {labels[piece]}
    return {label for word, label in labels.items() if len(piece) > 1 and word.startswith(piece)}
