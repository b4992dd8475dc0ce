"""The fuzz targets work, and whatever once crashed one is now a result or our own error."""

import pytest

from fuzz import targets

CRASHES = []


@pytest.mark.parametrize("name", targets.TARGETS)
def test_a_target_gets_through_a_valid_input(name):
    targets.TARGETS[name](targets.starts(name)[-1 if name == "manifest" else 0])


@pytest.mark.parametrize(("name", "data"), CRASHES)
def test_an_old_crash(name, data):
    targets.run(name, data)
