"""How often the gate and `tune` say yes to a model that sits exactly on the limit, and to one well inside it.

Usage: python -m benchmarks.verdicts [--trials 1000]
"""

import argparse
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from toxaudit import LimitsNotMet, evaluate

Trial = Callable[[np.random.Generator, float], bool]  # given the room inside the limit, whether the answer was yes


def _passes(frame: pd.DataFrame, rule: dict[str, Any]) -> bool:
    scores = [name for name in ("old", "new") if name in frame]
    groups = ["group"] if "group" in frame else None
    result = evaluate(frame, label="toxic", scores=scores, groups=groups, threshold=0.5)
    return result.gate({"model": "new", "rule": [rule]}).verdict == "pass"


def _tuned(frame: pd.DataFrame, **limits: Any) -> float:
    """The threshold, or NaN if the limits were not met."""
    try:
        return evaluate(frame, label="toxic", scores="new").tune("new", **limits).threshold
    except LimitsNotMet:
        return np.nan


def _calibration_difference(metric: str) -> Trial:
    def trial(rng: np.random.Generator, room: float) -> bool:
        """5,000 rows. The old model is calibrated, and the new one is .03 too high."""
        p = rng.uniform(0, 0.9, 5000)
        frame = pd.DataFrame({"toxic": rng.random(5000) < p, "old": p, "new": p + 0.03})
        return _passes(frame, {"metric": metric, "baseline": "old", "max": 0.03 + room})

    return trial


def paired_fpr(rng: np.random.Generator, room: float) -> bool:
    """300 harmless rows. The new model flags all that the old one does, and 1% more."""
    draws = rng.random(300)
    frame = pd.DataFrame({"toxic": False, "old": (draws < 0.05) * 0.9, "new": (draws < 0.06) * 0.9})
    return _passes(frame, {"metric": "fpr", "baseline": "old", "max": 0.01 + room})


def _group_fpr(group: str) -> Trial:
    def trial(rng: np.random.Generator, room: float) -> bool:
        """Four groups of 250 harmless rows. One has an FPR of 10%, and the others of 2%."""
        names = np.repeat(list("abcd"), 250)
        flagged = rng.random(1000) < np.where(names == "a", 0.1, 0.02)
        frame = pd.DataFrame({"toxic": False, "group": names, "new": flagged * 0.9})
        return _passes(frame, {"metric": "fpr", "group": group, "max": 0.1 + room})

    return trial


def tuned_precision(rng: np.random.Generator, room: float) -> bool:
    """2,000 uniform scores. Every threshold from .6 up has a precision just under 80%."""
    scores = rng.random(2000)
    frame = pd.DataFrame({"toxic": rng.random(2000) < np.where(scores > 0.6, 0.7999, 0.1), "new": scores})
    return not np.isnan(_tuned(frame, min_precision=0.8 - room))


def tuned_fpr(rng: np.random.Generator, room: float) -> bool:
    """2,000 rows. Yes means that the true FPR at the threshold chosen for 5% is over 5% less the room."""
    toxic = rng.random(2000) < 0.3
    frame = pd.DataFrame({"toxic": toxic, "new": rng.random(2000) ** np.where(toxic, 0.2, 1)})
    return 1 - _tuned(frame, max_fpr=0.05) > 0.05 - room


# Each with the room at which its power is measured.
TRIALS: dict[str, tuple[Trial, float]] = {
    "gate, difference in ece": (_calibration_difference("ece"), 0.03),
    "gate, difference in smooth_ece": (_calibration_difference("smooth_ece"), 0.03),
    "gate, difference in fpr": (paired_fpr, 0.025),
    "gate, fpr of (each)": (_group_fpr("(each)"), 0.06),
    "gate, fpr of (worst)": (_group_fpr("(worst)"), 0.06),
    "tune --min-precision": (tuned_precision, 0.08),
    "tune --max-fpr": (tuned_fpr, 0.025),
}


def share_of_yes(trial: Trial, room: float, trials: int) -> float:
    rng = np.random.default_rng(0)
    return sum(trial(rng, room) for _ in range(trials)) / trials


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    trials = parser.parse_args().trials
    for name, (trial, room) in TRIALS.items():
        on_limit, inside = share_of_yes(trial, 0, trials), share_of_yes(trial, room, trials // 4)
        print(f"{name}: {on_limit:.1%} on the limit, and {inside:.0%} with {room} of room", flush=True)


if __name__ == "__main__":
    main()
