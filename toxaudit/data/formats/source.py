"""The contract of a file format: from an open file to chunks of named columns of text."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import BinaryIO

import pandas as pd

from toxaudit.data import limits
from toxaudit.files import encoding_of

BLOCK = 1 << 22  # bytes


@dataclass(frozen=True)
class Source:
    """An open file, and how it is to be read."""

    file: BinaryIO
    name: str
    rows: int  # in a chunk
    kept: bool  # whether all the chunks will be held at once
    given_encoding: str | None = None
    sheet: str | None = None

    @cached_property
    def encoding(self) -> str:
        return encoding_of(_telling_block(self.file), self.name, self.given_encoding)

    @cached_property
    def text(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(self.file, "utf_8_sig" if self.encoding == "utf_8" else self.encoding)

    def lines(self) -> Iterator[str]:
        while line := self.text.readline(limits.LINE_CHARACTERS + 1):
            limits.check(len(line), limits.LINE_CHARACTERS, self.name, "characters in a line")
            yield line


@dataclass(frozen=True)
class Format:
    suffixes: tuple[str, ...]
    read: Callable[[Source], Iterator[pd.DataFrame]]  # each chunk is indexed by its rows' numbers in the file
    is_text: bool = True
    streams: bool = True  # otherwise it is held whole, so the size limits always apply
    ragged: bool = False  # a later chunk may bring a new column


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
