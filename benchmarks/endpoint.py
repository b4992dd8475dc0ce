"""A stand-in endpoint on loopback, which the tests use too, and how near `add` comes to the rate that it allows.

Usage: python -m benchmarks.endpoint
"""

import json
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from benchmarks.common import toxaudit

LATENCY = 0.05


class Request(NamedTuple):
    body: Any
    headers: Message
    at: float


@dataclass
class Reply:
    body: Any  # bytes, or what JSON can hold
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    pause: float = 0  # seconds after each byte


@contextmanager
def endpoint(answer: Callable[[Any], Reply]) -> Iterator[tuple[str, list[Request]]]:
    """Its address, and the requests that it has had."""
    requests: list[Request] = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append(Request(body, self.headers, time.monotonic()))
            with suppress(OSError):  # the client may have given up
                self._send(answer(body))

        def _send(self, reply: Reply) -> None:
            content = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
            self.send_response(reply.status)
            for name, value in ({"Content-Length": str(len(content))} | reply.headers).items():
                self.send_header(name, value)
            self.end_headers()
            for part in [content[at : at + 1] for at in range(len(content))] if reply.pause else [content]:
                self.wfile.write(part)
                time.sleep(reply.pause)

        def log_message(self, *_: object) -> None: ...

    class Server(ThreadingHTTPServer):
        request_queue_size = 256

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1/x", requests
        finally:
            server.shutdown()


def _slowly(_: Any) -> Reply:
    time.sleep(LATENCY)
    return Reply({"score": 0.5})


def main() -> None:
    for concurrency in (1, 4, 16, 32):
        with tempfile.TemporaryDirectory() as home, endpoint(_slowly) as (address, requests):
            texts = [f"comment {number} of {time.time()}" for number in range(100 * concurrency)]
            pd.DataFrame({"text": texts}).to_csv(Path(home, "r.csv"), index=False)
            toxaudit("import", Path(home, "r.csv"), "--home", home)
            flags = "--api", "json", "--scores", "score", "--concurrency", concurrency
            toxaudit("add", "r", "--endpoint", address, *flags, "--name", "m", "--home", home)
        rate = len(requests) / (requests[-1].at + LATENCY - requests[0].at)
        print(
            f"--concurrency {concurrency}: {rate:.0f} requests a second, {rate * LATENCY / concurrency:.0%} of the most"
        )


if __name__ == "__main__":
    main()
