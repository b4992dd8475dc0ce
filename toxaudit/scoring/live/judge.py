"""Reading an LLM judge's answer, as a probability, a label or a rating. What cannot be read is never a 0."""

import math
import re
from collections.abc import Sequence
from typing import Any

from toxaudit.scoring.live.answers import Answer

TOXIC = ("yes", "toxic", "unsafe", "true", "harmful", "hateful", "abusive", "violation")
HARMLESS = ("no", "harmless", "safe", "false", "nontoxic", "non-toxic", "not toxic", "no violation")
MARKUP = " \t\r\n*_`#\"'“”[](){}"
PREAMBLE = r"(?s)(?:\s*<think>.*?</think>)?[\W_]*(?:(?:answer|label|rating|score|verdict)[*_\"]*\s*:[^\w-]*)?"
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
        said = (choice["message"].get("content") or "").lower()
        start = re.match(PREAMBLE, said).end()  # type: ignore[union-attr]
        answer, quoted = said[start:], f"it answered “{said[:100]}”"
        if choice["message"].get("refusal") or choice.get("finish_reason") == "content_filter":
            return Answer({}, "refused", quoted)
        if re.search(REFUSAL, re.split(r"[.\n]", answer)[0]):
            return Answer({}, "refused", quoted)
        for word in sorted(self.labels, key=len, reverse=True):
            if re.match(re.escape(word) + ENDS, answer):
                tokens = (choice.get("logprobs") or {}).get("content") or []
                return Answer({"label": self.labels[word]} | self._probability(tokens, start, word))
        if (rating := re.match(RATING, answer)) and not said[:start].endswith(("-", ".")):
            return Answer({"ordinal": float(rating[1])})
        return Answer({}, "refused" if re.search(REFUSAL, answer) else "unreadable answer", quoted)

    def _probability(self, tokens: list[dict[str, Any]], start: int, word: str) -> dict[str, float]:
        """The toxic answers' share of all the answers that could have begun at that token."""
        for token in tokens:
            start -= len(token["token"])
            if start < 0:
                break
        else:
            return {}
        listed = {each["token"]: math.exp(each["logprob"]) for each in (token, *(token.get("top_logprobs") or ()))}
        if self._label_begun_by(token["token"]) != self.labels[word]:
            return {}
        # An answer that is not listed is no likelier than any that is, nor than all that they leave.
        unlisted = max(min(1 - sum(listed.values()), min(listed.values()) if len(listed) > 1 else 1), 0)
        harmless, toxic = (
            sum(chance for text, chance in listed.items() if self._label_begun_by(text) == label) or unlisted
            for label in (0, 1)
        )
        return {"probability": toxic / (toxic + harmless)} if toxic + harmless else {}

    def _label_begun_by(self, token: str) -> int | None:
        piece = token.lower().strip(MARKUP + ".")
        if piece in self.labels:
            return self.labels[piece]
        labels = {label for word, label in self.labels.items() if len(piece) > 1 and word.startswith(piece)}
        return labels.pop() if len(labels) == 1 else None
