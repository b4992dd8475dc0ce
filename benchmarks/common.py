"""A generated run, and timing a whole command."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

GROUPS = [f"group {number}" for number in range(1, 25)]


def generated(rows: int, models: int = 1) -> pd.DataFrame:
    """8% toxic, 24 overlapping groups of 0.5% to 10%, and scores that lean against the first three."""
    rng = np.random.default_rng(0)
    toxic = rng.random(rows) < 0.08
    members = rng.random((rows, len(GROUPS))) < np.geomspace(0.1, 0.005, len(GROUPS))
    lean = 0.7 * members[:, :3].any(axis=1)
    scores = {f"model{n}": expit(rng.normal(3 * toxic + lean - 2.5, 1.2 + n / 10)) for n in range(models)}
    return pd.DataFrame(members.astype("int8"), columns=GROUPS).assign(toxic=toxic.astype("int8"), **scores)


def import_generated(frame: pd.DataFrame, home: Path, run: str) -> None:
    frame.to_parquet(home / f"{run}.parquet")
    models = ",".join(name for name in frame.columns if name.startswith("model"))
    toxaudit("import", home / f"{run}.parquet", "--scores", models, "--group-columns", ",".join(GROUPS), "--home", home)


def toxaudit(*arguments: object, exits: tuple[int, ...] = (0,)) -> tuple[float, float]:
    """Run the command in a new process. Gives its seconds and its peak gigabytes (on Linux)."""
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "toxaudit", *map(str, arguments)], stdout=subprocess.DEVNULL)
    peak = 0
    # The kernel's rusage would count this process's own memory, which the child shares until it starts.
    while not (ended := os.waitpid(process.pid, os.WNOHANG))[0]:
        for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
            peak = int(line.split()[1]) if line.startswith("VmHWM") else peak
        time.sleep(0.02)
    if os.waitstatus_to_exitcode(ended[1]) not in exits:
        raise RuntimeError(f"toxaudit {arguments[0]} failed")
    return time.perf_counter() - started, peak / 1e6
