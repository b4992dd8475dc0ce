"""The folder that holds runs, and the locks that keep two commands from changing one at once."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from toxaudit.data.dataset import Dataset
from toxaudit.errors import UserError, listed
from toxaudit.files import remove, staged
from toxaudit.store.run import MANIFEST, Run
from toxaudit.store.writer import RunWriter

_RUN_NAME = re.compile(r"\w[\w.-]{0,79}(?<!\.)")


def default_run_name(source: str) -> str:
    return re.sub(r"[^\w.-]+", "-", Path(source).stem)[:80].strip(".-")


class Workspace:
    def __init__(self, home: Path | None = None) -> None:
        self.home = (home or Path(os.environ.get("TOXAUDIT_HOME") or "runs")).expanduser()

    def names(self) -> list[str]:
        return sorted(path.name for path in self.home.glob("*") if _RUN_NAME.fullmatch(path.name) and _is_run(path))

    def path(self, name: str) -> Path:
        if not _RUN_NAME.fullmatch(name):
            raise UserError(
                f"'{name}' cannot name a run. Use up to 80 letters, digits, dots, dashes and underscores, "
                "starting with a letter or digit."
            )
        return self.home / name

    def has(self, name: str) -> bool:
        return _is_run(self.path(name))

    def open(self, name: str) -> Run:
        return Run(self._existing(name))

    def holds(self, name: str, dataset: Dataset) -> bool:
        """Whether the run is readable and has exactly these rows."""
        try:
            return self.open(name).manifest.content_hash == dataset.content_hash
        except UserError:
            return False

    @contextmanager
    def writing(self, name: str, on_wait: Callable[[str], None]) -> Iterator[RunWriter]:
        path = self.path(name)
        lock = FileLock(self.home / ".locks" / f"{name}.lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            on_wait(f"Another command is changing run '{name}'. Waiting for it to finish.")
            lock.acquire()
        try:
            self._finish_swap(name)
            yield RunWriter(path)
        finally:
            lock.release()

    @contextmanager
    def creating(self, name: str, dataset: Dataset) -> Iterator[RunWriter]:
        """A new run, which takes the place of any old one only when the block succeeds. Needs the lock."""
        path = self.path(name)
        if path.exists() and not _is_run(path):
            raise UserError(f"{path} exists and is not a run. Choose another name with --run.")
        try:
            with staged(path) as staging:
                yield RunWriter.create(staging, dataset)
                if path.exists():
                    path.replace(self._set_aside(name))
        finally:
            self._finish_swap(name)

    def remove(self, name: str, on_wait: Callable[[str], None]) -> None:
        path = self._existing(name)
        with self.writing(name, on_wait):
            trash = self.home / f".removed-{name}"
            remove(trash)
            remove(path.replace(trash))

    def _existing(self, name: str) -> Path:
        if not self.has(name):
            raise UserError(f"There is no run '{name}' in {self.home}. Runs there: {listed(self.names())}.")
        return self.path(name)

    def _set_aside(self, name: str) -> Path:
        return self.home / f".replaced-{name}"

    def _finish_swap(self, name: str) -> None:
        """A folder cannot be renamed over another, so an interrupted swap may have set the old run aside."""
        old = self._set_aside(name)
        if old.exists() and not self.path(name).exists():
            old.replace(self.path(name))
        remove(old)


def _is_run(path: Path) -> bool:
    # Either file will do, so that a run which lost one is reported as damaged rather than absent.
    return (path / MANIFEST).is_file() or (path / "rows.parquet").is_file()
