"""Folders in which each file adds one thing: a file format, or a kind of scorer."""

import importlib
import pkgutil
from typing import Any


def declared(package: str, name: str) -> list[Any]:
    """The value of `name` in each module of the package that sets it."""
    found = pkgutil.iter_modules(importlib.import_module(package).__path__)
    modules = [importlib.import_module(f"{package}.{each.name}") for each in found]
    return [getattr(module, name) for module in modules if hasattr(module, name)]
