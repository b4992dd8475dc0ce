"""Where a request may go, and the key that goes with it."""

import ipaddress
import os
import re
from urllib.parse import parse_qsl, urlsplit

from toxaudit.errors import UserError
from toxaudit.store.live_model import LiveModel


def host_of(model: LiveModel) -> str:
    return urlsplit(model.endpoint or "").netloc


def check(model: LiveModel) -> None:
    """No message repeats the address or the variable's name until it is known that neither is a key."""
    try:
        parts = urlsplit(model.endpoint or "")
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or re.search(r"[\s\\]", model.endpoint or ""):
        raise UserError("Give --endpoint the whole address that is posted to, starting with https:// or http://.")
    if "@" in parts.netloc or any(
        re.search("(?i)key|token|secret|sig|passw|auth", name) for name, _ in parse_qsl(parts.query)
    ):
        raise UserError("That address seems to hold a secret, and would be stored. Use --key-env, and --key-header.")
    if model.key_env and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", model.key_env):
        raise UserError("--key-env takes the name of an environment variable, in capitals, and never the key itself.")
    if model.key_header and not (model.key_env and re.fullmatch(r"[A-Za-z0-9-]+", model.key_header)):
        raise UserError("--key-header takes the name of a header, such as api-key, and needs --key-env.")
    if model.key_env and parts.scheme == "http" and not _is_loopback(parts.hostname or ""):
        raise UserError(
            f"A key is never sent over plain HTTP, except to this machine. Use https:// for {parts.netloc}."
        )


def key_of(model: LiveModel) -> str:
    if not model.key_env:
        return ""
    key = os.environ.get(model.key_env, "").strip()
    if not key:
        raise UserError(
            f"The environment variable {model.key_env} is not set. It should hold the key for {host_of(model)}."
        )
    if not re.fullmatch(r"[ -~]+", key):
        raise UserError(f"{model.key_env} holds a character that no key has. Set it again.")
    return key


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
