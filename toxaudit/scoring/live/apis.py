"""What to send to each kind of endpoint, and how to read its reply."""

import math
import re
from contextlib import suppress
from typing import Any

from toxaudit.data.formats.nested import flattened
from toxaudit.errors import UserError
from toxaudit.scoring.live.answers import Answer
from toxaudit.scoring.live.judge import Judge
from toxaudit.store.live_model import LiveModel

PLACEHOLDER = "{text}"
MOST_FIELDS = 500
UNREADABLE = Answer({}, "the reply has another shape", is_final=False)
# Not every chat server takes these, and a request works without them.
OPTIONAL = {"temperature": 0, "max_tokens": 16, "logprobs": True, "top_logprobs": 20}


def check(model: LiveModel) -> None:
    if not model.api:
        raise UserError("Say what the endpoint speaks with --api: openai-moderation, chat or json.")
    if model.api != "chat" and not model.scores:
        what = "the vendor's categories, such as hate,harassment" if model.api != "json" else "the path to the score"
        raise UserError(f"Give --scores {what}.")
    if model.api != "chat" and (model.prompt or model.toxic_answers or model.harmless_answers):
        raise UserError("--prompt, --toxic-output and --harmless-output are for --api chat.")
    if model.api == "chat" and model.scores:
        raise UserError("A judge gives one score, so --api chat takes no --scores. Add a judge for each prompt.")
    if model.api == "chat" and any(each in (model.prompt or "") for each in (PLACEHOLDER, "{comment}")):
        raise UserError("The comment is sent apart, as the user's message. Take its placeholder out of --prompt.")
    if model.api == "json" and request(model, "a") == request(model, "b"):
        raise UserError(f'--template must hold "{PLACEHOLDER}" where the comment goes.')


def request(model: LiveModel, text: str) -> dict[str, Any]:
    """For OpenAI's protocols, a template adds keys, or with null takes them away."""
    if model.api == "json":
        return _filled(model.template or {"text": PLACEHOLDER}, text)
    body: dict[str, Any] = {"model": model.remote_model, "input": text}
    if model.api == "chat":
        body = {"model": model.remote_model, "messages": _messages(model.prompt, text), **OPTIONAL}
    return {key: value for key, value in (body | (model.template or {})).items() if value is not None}


def _messages(prompt: str | None, text: str) -> list[dict[str, str]]:
    """The comment is fenced, and cannot close its fence. A guard model takes no prompt, and has its own fence."""
    if not prompt:
        return [{"role": "user", "content": text}]
    fenced = re.sub(r"(?i)<(?=\s*/?\s*comment)", "&lt;", text)
    return [{"role": "system", "content": prompt}, {"role": "user", "content": f"<comment>\n{fenced}\n</comment>"}]


def _filled(template: Any, text: str) -> Any:
    if isinstance(template, dict):
        return {key: _filled(value, text) for key, value in template.items()}
    if isinstance(template, list):
        return [_filled(value, text) for value in template]
    return template.replace(PLACEHOLDER, text) if isinstance(template, str) else template


def refused_options(model: LiveModel, complaint: str) -> set[str]:
    named = {name for name in OPTIONAL if model.api == "chat" and name.removeprefix("top_") in complaint}
    return named - set(model.template or ())


def read(model: LiveModel, reply: Any) -> Answer:
    try:
        if isinstance(reply, dict) and (reply.get("error") or reply.get("errors")):
            return Answer({}, "the reply is an error", is_final=False)
        if model.api == "chat":
            return Judge(model.toxic_answers, model.harmless_answers).read(reply["choices"][0])
        if model.api == "openai-moderation":
            (result,) = reply["results"]
            reply = result["category_scores"]
        fields = flattened(reply, "The reply")
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError):
        return UNREADABLE
    numbers = _numbers(fields)
    label = next((cell for name, cell in fields.items() if name.rpartition(".")[2] == "label"), "")
    return Answer(numbers, label=label) if 0 < len(numbers) <= MOST_FIELDS else UNREADABLE


def _numbers(fields: dict[str, str]) -> dict[str, float]:
    numbers = {}
    for name, cell in fields.items():
        with suppress(ValueError):
            numbers[name] = float({"true": "1", "false": "0"}.get(cell, cell.strip("[]")))
    return {name: number for name, number in numbers.items() if math.isfinite(number)}
