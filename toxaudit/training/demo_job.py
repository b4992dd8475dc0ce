"""The demo, trained by a process of its own, so that it outlives a closed tab. Each model is stored as it finishes.

Usage: python -m toxaudit.training.demo_job HOME
"""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
from filelock import FileLock, Timeout
from pydantic import BaseModel

from toxaudit.errors import UserError
from toxaudit.files import write_file
from toxaudit.store.workspace import Workspace
from toxaudit.training.train import DEMO, DEMO_METHODS, QUICK, TrainRequest, train


class Status(BaseModel):
    process: int
    born: float  # with its number, this identifies the process
    waiting: list[str]  # methods
    stage: str = "Starting"
    share: float = 0  # of this stage
    heard: float = 0  # when the stage or share last changed
    problem: str = ""

    @property
    def is_running(self) -> bool:
        try:
            process = psutil.Process(self.process)
            # The clock can be adjusted under a process, which moves its apparent birth a little.
            return abs(process.create_time() - self.born) < 5 and process.status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False


class DemoJob:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self._path = workspace, workspace.home / ".demo" / "status.json"

    @property
    def status(self) -> Status | None:
        """None if it has never been started here."""
        return Status.model_validate_json(self._path.read_bytes()) if self._path.exists() else None

    def start(self) -> None:
        if (status := self.status) and status.is_running:
            return
        command = [sys.executable, "-m", "toxaudit.training.demo_job", str(self.workspace.home.resolve())]
        quiet = subprocess.DEVNULL
        process = psutil.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
        self._write(Status(process=process.pid, born=process.create_time(), waiting=DEMO_METHODS, heard=time.time()))

    def stop(self) -> None:
        if (status := self.status) and status.is_running:
            with suppress(psutil.NoSuchProcess):
                process = psutil.Process(status.process)
                process.kill()
                psutil.wait_procs([process], timeout=5)

    def work(self) -> None:
        """One method at a time, so that the quick one needs no download, and others can change the run in between."""
        process = psutil.Process()
        self._status = Status(process=process.pid, born=process.create_time(), waiting=DEMO_METHODS)
        try:
            for at, method in enumerate(DEMO_METHODS):
                stage = "Training the quick model" if method == QUICK else "Fetching the encoder"
                self._update(waiting=DEMO_METHODS[at:], stage=stage, share=0)
                train(self.workspace, TrainRequest(DEMO, settings={"methods": [method]}), self)
            self._update(waiting=[])
        except Exception as error:  # nobody sees this process, so whatever stops it must reach the page
            self._update(problem=str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}")

    def say(self, message: str) -> None:
        """The page shows progress alone."""

    def progress(self, stage: str, done: int, total: int) -> None:
        if time.time() - self._status.heard > 0.5:
            self._update(stage=stage, share=done / max(total, 1))

    def _update(self, **values: object) -> None:
        self._status = self._status.model_copy(update=values | {"heard": time.time()})
        self._write(self._status)

    def _write(self, status: Status) -> None:
        write_file(self._path, status.model_dump_json().encode())


if __name__ == "__main__":
    home = Path(sys.argv[1])
    if os.name == "posix":
        os.nice(5)  # the dashboard comes first
    with suppress(Timeout), FileLock(home / ".demo" / "lock", blocking=False):
        DemoJob(Workspace(home)).work()
