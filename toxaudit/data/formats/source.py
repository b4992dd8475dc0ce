"""The contract of a file format: from an open file to chunks of named columns of text."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import BinaryIO, Literal

import ftfy
import pandas as pd

from toxaudit.data import limits
from toxaudit.files import encoding_of

BLOCK = 1 << 22  # bytes

Quotes = Literal["csv", "literal"]


@dataclass(frozen=True)
class ReadOptions:
    """What a user can say about a file. Whatever is None is worked out."""

    encoding: str | None = None
    sheet: str | None = None
    header: bool = True
    quotes: Quotes | None = None
    wanted: tuple[str, ...] = ()  # columns that the user has named, by which a sheet can be known


USUAL = ReadOptions()


@dataclass(frozen=True)
class Source:
    """An open file, and how it is to be read."""

    file: BinaryIO
    name: str
    rows: int  # in a chunk
    kept: bool  # whether all the chunks will be held at once
    options: ReadOptions = USUAL
    notes: list[str] = field(default_factory=list)  # each choice between two readings, for the user to see

    @cached_property
    def encoding(self) -> str:
        encoding = encoding_of(_telling_block(self.file), self.name, self.options.encoding)
        if encoding not in ("utf_8", "ascii"):
            self.notes.append(f"The text was read as {encoding} (--encoding changes that).")
        return encoding

    @cached_property
    def _text(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(self.file, "utf_8_sig" if self.encoding == "utf_8" else self.encoding, newline="")

    def lines(self) -> Iterator[str]:
        """From the start, each with its own line end."""
        self._text.seek(0)
        # One stray byte makes a UTF-8 file read as Windows-1252, and ftfy undoes what that garbles.
        mend = self.encoding == "cp1252" and not self.options.encoding
        while line := self._text.readline(limits.LINE_CHARACTERS + 1):
            limits.check(len(line), limits.LINE_CHARACTERS, self.name, "characters in a line")
            yield ftfy.fix_encoding(line) if mend and not line.isascii() else line


@dataclass(frozen=True)
class Format:
    suffixes: tuple[str, ...]
    read: Callable[[Source], Iterator[pd.DataFrame]]  # each chunk is indexed by its rows' numbers in the file
    is_text: bool = True
    streams: bool = True  # otherwise it is held whole, so the size limits always apply


def _telling_block(file: BinaryIO) -> bytes:
    """The first block that is not plain ASCII, which every candidate encoding reads alike."""
    block = file.read(BLOCK)
    while block.isascii() and (following := file.read(BLOCK)):
        block = following
    end = len(block)
    while len(block) == BLOCK and end > 2 and not block[end - 2 : end].isascii():  # a character may be cut in two
        end -= 2
    file.seek(0)
    return block[:end]
