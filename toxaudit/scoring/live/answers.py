"""What a live model made of one comment."""

from collections.abc import Generator, Sequence
from typing import NamedTuple, Protocol

from toxaudit.reporter import Reporter


class Answer(NamedTuple):
    numbers: dict[str, float]  # by field
    reason: str = ""  # why there are none; it is stored in the run, and so quotes nobody
    detail: str = ""  # the server's or the function's own words, for an error message
    is_final: bool = True  # whether asking again would give the same
    is_unreached: bool = False  # the host could not be connected to at all


class Source(Protocol):
    def answers(self, texts: Sequence[str], reporter: Reporter) -> Generator[tuple[str, Answer]]:
        """One for each of these distinct texts, in any order."""
