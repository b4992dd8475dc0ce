"""One file a method. A file named a_b.py that sets METHOD is the method `a-b`."""

import importlib
import pkgutil
from collections.abc import Sequence
from typing import ClassVar

from toxaudit.errors import unknown
from toxaudit.scoring.light_install import needing_torch
from toxaudit.training.task import Task, Trained


class Method:
    uses: ClassVar[tuple[str, ...]] = ()  # the settings that its result depends on
    uses_identity: ClassVar[bool] = False  # whether it reads Examples.identity
    uses_run_terms: ClassVar[bool] = False  # whether Task.terms are the run's own, in place of `model_terms`
    builds_on: ClassVar[tuple[str, ...]] = ()
    seeded: ClassVar[bool] = True
    revision: ClassVar[int] = 0  # raised by a correction, so that what was cached before it is trained again

    def __init__(self, task: Task) -> None:
        self.task = task

    @classmethod
    def obstacle(cls, task: Task) -> str:
        """Why it cannot be trained on these rows, if it cannot."""
        return ""

    def fit(self) -> Trained:
        raise NotImplementedError

    def passes(self) -> float:
        """Its cost for the time estimate, in plain epochs of the encoder."""
        return 0


def method_names() -> list[str]:
    names = [module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__)]
    # Quick and basic ones first, so that there is something to audit while the rest train.
    return sorted(names, key=lambda name: (name != "tfidf", name != "plain", "soc" in name, name))


def method_named(name: str) -> type[Method]:
    with needing_torch():
        return importlib.import_module(f"{__name__}.{name.replace('-', '_')}").METHOD


def with_prerequisites(names: Sequence[str]) -> list[str]:
    """The methods to train, each after any that it builds on."""
    known = method_names()
    for name in set(names) - {"all", *known}:
        raise unknown("method", name, [*known, "all"])
    chosen = known if "all" in names else names
    return list(dict.fromkeys(step for name in chosen for step in (*method_named(name).builds_on, name)))
