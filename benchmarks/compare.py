"""How often `compare` advises a switch between equally good models, how often it sees a real gain, and its speed.

Usage: python -m benchmarks.compare [--trials 400] [--ratings llm_ratings.csv]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import toxaudit
from toxaudit import evaluate

ROWS = 2000
SHARED_NOISE = 0.8  # the rest of each model's noise is its own


def models(rng: np.random.Generator, challengers: int, *, gain: float = 0, validation: bool = False) -> pd.DataFrame:
    """Logits on scales of their own. The first challenger's classes are `gain` further apart than the others'."""
    toxic, shared = rng.random(ROWS) < 0.25, SHARED_NOISE * rng.normal(size=ROWS)
    frame = pd.DataFrame({"toxic": toxic, "split": "test"})
    for at in range(challengers + 1):
        apart = 1.5 + (gain if at == 1 else 0)
        noise = shared + np.sqrt(1 - SHARED_NOISE**2) * rng.normal(size=ROWS)
        frame[f"m{at}"] = (apart * toxic + noise - 1.3) * (1 + at / 10)
    if validation:
        frame.loc[: ROWS // 4, "split"] = "validation"
    return frame


def switch_rate(trials: int, challengers: int, *, gain: float = 0, validation: bool = False) -> float:
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(trials):
        frame = models(rng, challengers, gain=gain, validation=validation)
        names = list(frame.columns[2:])
        result = evaluate(frame, label="toxic", scores=names, score_kind="logit", split="split")
        verdicts.append(result.compare("m0", 0.5).verdict)
    return verdicts.count("switch") / trials


def speed(ratings: Path) -> None:
    started = time.perf_counter()
    names = list(pd.read_csv(ratings).columns[3:])
    reading = time.perf_counter() - started
    with tempfile.TemporaryDirectory() as home:
        toxaudit(
            "import", ratings, "--run", "r", "--scores", ",".join(names), "--score-kind", "ordinal", "--home", home
        )
        starting, _ = toxaudit("runs", "--home", home)
        seconds, _ = toxaudit(
            "compare", "r", "--incumbent", f"{names[0]}:5", "--out", Path(home) / "out", "--home", home
        )
    print(
        f"compare, {len(names)} models: {seconds:.1f} s, or {seconds / starting:.1f} times a command that only starts"
    )
    print(f"(pandas reads the file in {reading:.2f} s)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=400)
    parser.add_argument("--ratings", type=Path)
    flags = parser.parse_args()
    if flags.ratings:
        speed(flags.ratings)
    for challengers in (1, 20) if flags.trials else ():
        for validation in (False, True):
            equal, better = (
                switch_rate(flags.trials, challengers, gain=gain, validation=validation) for gain in (0, 0.4)
            )
            rows = "validation" if validation else "test"
            print(
                f"{challengers} challengers, matched on {rows} rows: switch in {equal:.1%}; {better:.1%} with a gain",
                flush=True,
            )


if __name__ == "__main__":
    main()
