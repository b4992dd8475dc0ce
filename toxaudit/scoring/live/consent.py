"""Which functions and hosts the person at this machine has named, for which run.

It is kept outside the run, so that a run from a colleague can import nothing and call nobody on its own say.
"""

import os
import shlex
from pathlib import Path

from toxaudit.files import cache_folder, digest, write_file
from toxaudit.store.live_model import LiveModel


def _record(run: Path, model: LiveModel) -> Path:
    return cache_folder() / "named" / digest(os.fsencode(run.resolve()), model.target)


def remember(run: Path, model: LiveModel) -> None:
    write_file(_record(run, model), os.fsencode(Path.cwd()))


def named_in(run: Path, model: LiveModel) -> Path | None:
    """The folder that they were in, or None if they have not named it."""
    record = _record(run, model)
    return Path(os.fsdecode(record.read_bytes())) if record.is_file() else None


def how_to_name(run: str, name: str, model: LiveModel) -> str:
    flags = [each for key, value in model.target.items() if value for each in (f"--{key.replace('_', '-')}", value)]
    return shlex.join(["toxaudit", "add", run, "--name", name, *flags])
