"""Several processes training one model, as started by torchrun or accelerate launch.

The leader runs the command and writes the run. It hands each task to the helpers, which only compute gradients.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

import torch
from accelerate import PartialState
from accelerate.utils import broadcast_object_list, reduce

from toxaudit.errors import UserError
from toxaudit.scoring.encoders import hardware
from toxaudit.training.task import Task, no_progress

# Helpers wait while the leader reads, scores or queues for a lock. If it dies, the launcher stops them.
PATIENCE = timedelta(days=7)


@dataclass(frozen=True)
class Processes:
    """By default, one process alone."""

    rank: int = 0
    size: int = 1

    @classmethod
    def launched(cls) -> "Processes":
        if int(os.environ.get("WORLD_SIZE", 1)) == 1:
            return cls()
        if hardware.device().type == "mps":  # every process would take itself for the leader
            raise UserError("Several processes cannot share a Mac's GPU. Run toxaudit train by itself.")
        state = PartialState(cpu=hardware.device().type == "cpu", timeout=PATIENCE)
        return cls(state.process_index, state.num_processes)

    @classmethod
    @contextmanager
    def joined(cls) -> Iterator["Processes"]:
        processes = cls.launched()
        yield processes
        if processes.leads:
            processes.from_leader(None)  # no more work
        PartialState().destroy_process_group()

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def total(self, value: torch.Tensor) -> torch.Tensor:
        return value if self.size == 1 else reduce(value.to(hardware.device()), "sum").to(value.device)

    def sum_gradients(self, parameters: Iterable[torch.Tensor]) -> None:
        """By hand, because DistributedDataParallel needs every process to take the same backward passes."""
        for parameter in parameters if self.size > 1 else ():
            parameter.grad = self.total(torch.zeros_like(parameter) if parameter.grad is None else parameter.grad)

    def from_leader(self, value: Any = None) -> Any:
        return value if self.size == 1 else broadcast_object_list([value])[0]

    def hand_out(self, method: type, task: Task) -> None:
        if self.leads:
            self.from_leader((method, replace(task, on_progress=no_progress)))

    def assist(self) -> None:
        while work := self.from_leader():
            method, task = work
            method(task).fit()
