"""Work on many comments, spread over every core."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

ROWS_A_LOT = 5000
LOTS_WORTH_WORKERS = 5  # starting them takes a second or two

Texts = Sequence[str] | pd.Series


def on_all_cores(function: Callable[[list[str]], np.ndarray], texts: Texts) -> np.ndarray:
    """`function(texts)`, for a function that gives one row for each text."""
    starts = range(0, max(1, len(texts)), ROWS_A_LOT)
    workers = Parallel(n_jobs=-1 if len(starts) >= LOTS_WORTH_WORKERS else 1)
    return np.concatenate(workers(delayed(function)(list(texts[at : at + ROWS_A_LOT])) for at in starts))
