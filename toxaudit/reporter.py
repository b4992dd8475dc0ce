"""How a long job tells its caller what is happening."""

from typing import Protocol


class Reporter(Protocol):
    def say(self, message: str) -> None: ...
    def progress(self, stage: str, done: int, total: int) -> None: ...
