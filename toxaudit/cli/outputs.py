"""The one rule for output files: what a person may have edited is not overwritten without --replace."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer

from toxaudit.data.tables import TableFile
from toxaudit.data.writing import to_csv
from toxaudit.errors import UserError
from toxaudit.files import write_file
from toxaudit.policy.files import read_policy
from toxaudit.report.dictionary import is_described

IsOurs = Callable[[Path], bool]
# What every report of its kind holds near its start, in any release.
SIGNATURES = (
    b'<meta http-equiv="Content-Security-Policy"',
    b"| Verdict | Metric | Group |",
    b'name="toxaudit gate"',
    b"<!-- toxaudit monitor -->",
)


@dataclass(frozen=True)
class Outputs:
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite a file that someone may have edited.")] = False

    def check(self, path: Path, is_ours: IsOurs) -> None:
        if self.replace or not path.is_file() or not path.stat().st_size:
            return
        try:
            ours = is_ours(path)
        except UserError:
            ours = False
        if not ours:
            raise UserError(f"{path} exists, and someone may have edited it. Give another name, or add --replace.")

    def write(self, files: Mapping[Path, bytes | pd.DataFrame]) -> None:
        """Reports, tables and policies. If one is refused, none is written."""
        contents = {path: each if isinstance(each, bytes) else to_csv(each) for path, each in files.items()}
        for path, content in contents.items():
            self.check(path, _same_kind(content))
        for path, content in contents.items():
            write_file(path, content)


def header_of(path: Path) -> list[str]:
    return list(next(TableFile(path).chunks(1)).columns)


def _same_kind(content: bytes) -> IsOurs:
    for signature in SIGNATURES:
        if signature in content:
            return lambda path: signature in path.read_bytes()
    if content.startswith(b"{"):
        return lambda path: read_policy(path).is_as_saved
    return lambda path: _has_no_added_column(path, _csv_header(content))


def _has_no_added_column(path: Path, header: list[str]) -> bool:
    with path.open("rb") as file:
        old = _csv_header(file.readline())
    return old[0] == header[0] and all(name in header or is_described(name) for name in old[1:])


def _csv_header(content: bytes) -> list[str]:
    return content.splitlines()[0].decode("utf-8-sig", errors="replace").split(",")
