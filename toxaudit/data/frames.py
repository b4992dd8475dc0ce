"""Joining tables of one layout into one."""

from collections.abc import Mapping
from typing import Any

import pandas as pd


def stacked(tables: Mapping[Any, pd.DataFrame], *names: str) -> pd.DataFrame:
    """One under another, with their keys as first columns of these names."""
    return pd.concat(tables, names=list(names)).reset_index(list(names)).reset_index(drop=True)
