"""One comment's request: paced, retried, and bounded in size and time."""

import json
import math
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import partial
from urllib.parse import quote

import anyio
import httpx
import tenacity

from toxaudit.errors import UserError
from toxaudit.scoring.live import address, apis
from toxaudit.scoring.live.answers import REFUSED, Answer
from toxaudit.store.live_model import LiveModel

MOST_BYTES = 1_000_000
TRIES, TRIES_WHEN_LIMITED = 4, 10
FIRST_WAIT, LONGEST_WAIT = 0.5, 300  # seconds
ABOUT_CONTENT = r"(?i)content.?(filter|policy|management)|flagged"
NOT_WORTH_RETRYING = {501, 505}


@dataclass
class Failed(Exception):
    """In a way that may pass."""

    reason: str
    detail: str = ""
    is_limited: bool = False
    is_unreached: bool = False


class Connection:
    """Use it within one event loop. It raises `UserError` for whatever would fail every comment."""

    def __init__(self, model: LiveModel) -> None:
        self._model, self._key, self._host = model, address.key_of(model), address.host_of(model)
        headers = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
        if self._key:
            headers |= {model.key_header: self._key} if model.key_header else {"Authorization": f"Bearer {self._key}"}
        self._new_client = partial(
            httpx.AsyncClient,
            headers=headers,
            timeout=None,
            follow_redirects=False,
            verify=httpx.create_ssl_context(),
            trust_env=str(model.endpoint).startswith("https:"),  # a proxy could read a key that is sent in plain HTTP
        )
        # A client for each request in flight, since httpx's own pool slows down with many connections.
        self._idle: list[httpx.AsyncClient] = []
        self._turns, self._next_start = anyio.Semaphore(model.concurrency), 0.0
        self._fatal: UserError | None = None
        self._left_out: set[str] = set()
        self.has_worked = False

    async def ask(self, text: str) -> Answer:
        """Once one has failed for every comment, those that wait their turn send nothing."""
        async with self._turns:
            if self._fatal:
                raise self._fatal
            try:
                return await self._with_retries(text)
            except UserError as error:
                self._fatal = error
                raise

    async def _with_retries(self, text: str) -> Answer:
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception_type(Failed),
            stop=_out_of_tries,
            wait=tenacity.wait_exponential(FIRST_WAIT, max=30) + tenacity.wait_random(0, FIRST_WAIT),
            reraise=True,
        )
        try:
            return await retrying(self._try, text)
        except Failed as failed:
            if failed.is_limited:
                raise UserError(
                    f"{self._host} keeps refusing at this rate. Lower --max-rate or --concurrency."
                ) from None
            return Answer({}, failed.reason, failed.detail, is_final=False, is_unreached=failed.is_unreached)

    async def _try(self, text: str) -> Answer:
        while (wait := self._next_start - time.monotonic()) > 0:
            await anyio.sleep(wait)
        if self._model.max_rate:
            self._next_start = time.monotonic() + 1 / self._model.max_rate
        body = {key: value for key, value in apis.request(self._model, text).items() if key not in self._left_out}
        try:
            with anyio.fail_after(self._model.timeout):
                response, content = await self._post(json.dumps(body))
        except TimeoutError:
            raise Failed("timed out") from None
        except httpx.InvalidURL:
            raise UserError("--endpoint is not a valid address.") from None
        except httpx.HTTPError as error:
            unreached = isinstance(error, httpx.ConnectError)
            raise Failed("no connection", self._without_key(str(error)), is_unreached=unreached) from None
        if len(content) > MOST_BYTES:
            return Answer({}, "the reply is too long", is_final=False)
        said = self._without_key(content.decode(errors="replace"))
        if response.is_success:
            return self._read(said)
        refused = apis.refused_options(self._model, said) & body.keys()
        if refused and not self.has_worked and response.status_code in (400, 422):
            self._left_out |= refused
            return await self._try(text)
        return self._refusal(response, said)

    async def _post(self, body: str) -> tuple[httpx.Response, bytes]:
        content, client = bytearray(), self._idle.pop() if self._idle else self._new_client()
        try:
            async with client.stream("POST", str(self._model.endpoint), content=body) as response:
                async for part in response.aiter_bytes():
                    content += part
                    if len(content) > MOST_BYTES:
                        break
        finally:
            self._idle.append(client)
        return response, bytes(content)

    async def aclose(self) -> None:
        for client in self._idle:
            await client.aclose()

    def _read(self, said: str) -> Answer:
        try:
            answer = apis.read(self._model, json.loads(said))
        except (ValueError, RecursionError):
            raise Failed("the reply is not JSON", said[:200]) from None
        self.has_worked |= answer.is_final
        return answer._replace(reply=said) if answer.is_final else answer._replace(detail=said[:200])

    def _refusal(self, response: httpx.Response, said: str) -> Answer:
        status, host = response.status_code, self._host
        if status in (400, 403) and re.search(ABOUT_CONTENT, said):
            return Answer({}, REFUSED, said[:200])
        if status == 401 or (status == 403 and not self.has_worked):  # servers quote part of a wrong key, so we do not
            cure = (
                f"Check the key in {self._model.key_env}." if self._key else "Name the key's variable with --key-env."
            )
            raise UserError(f"{host} refuses the key (HTTP {status}). {cure}")
        if status == 402 or "insufficient_quota" in said:
            raise UserError(f"The quota at {host} is used up (HTTP {status}).")
        if 300 <= status < 400:
            raise UserError(
                f"{host} redirects (HTTP {status}), which is not followed. Give --endpoint the final address."
            )
        if status in (404, 405):
            raise UserError(f"{host} says HTTP {status}: {said[:200]}. Check --endpoint and --remote-model.")
        if status in (408, 429) or (status >= 500 and status not in NOT_WORTH_RETRYING):
            if (wait := _retry_after(response)) > LONGEST_WAIT:
                raise UserError(f"{host} asks for a wait of {wait:,.0f} s, so its quota may be used up.")
            self._next_start = max(self._next_start, time.monotonic() + wait)  # every request waits
            raise Failed(f"HTTP {status}", said[:200], is_limited=status == 429)
        return Answer({}, f"HTTP {status}", said[:200], is_final=False, is_rejected=True)

    def _without_key(self, text: str) -> str:
        # A short one is a local server's stand-in, and may well occur in a reply.
        for spelling in (self._key, self._key.replace("/", "\\/"), quote(self._key, safe="")):
            text = text.replace(spelling, "(the key)") if len(self._key) >= 8 else text
        return text


def _out_of_tries(state: tenacity.RetryCallState) -> bool:
    failed = state.outcome and state.outcome.exception()
    return state.attempt_number >= (TRIES_WHEN_LIMITED if isinstance(failed, Failed) and failed.is_limited else TRIES)


def _retry_after(response: httpx.Response) -> float:
    """Seconds, or a date (RFC 9110, section 10.2.3)."""
    value = response.headers.get("Retry-After", "")
    with suppress(ValueError):
        return float(value) if math.isfinite(float(value)) else 0
    with suppress(ValueError):
        return parsedate_to_datetime(value).timestamp() - time.time()
    return 0
