"""From a model's raw scores to probabilities: p = sigmoid(z / temperature + offset)."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import expit, logit

from toxaudit.wording import joined

ScoreKind = Literal["probability", "logit", "ordinal", "label"]
CalibrationName = Literal["none", "temperature", "platt"]

EDGE = 1e-7  # probabilities are kept this far from 0 and 1 on their way to a logit
TEMPERATURES = (0.01, 1000.0)
IN_SAMPLE = "in-sample, fitted on the rows that it is judged on"


@dataclass(frozen=True)
class Calibration:
    temperature: float = 1.0
    offset: float = 0.0
    name: str = "none"  # how the two numbers were set, for people to read
    requested: CalibrationName | None = "none"  # the fit that was asked for; None when the numbers were given
    in_sample: bool = False  # fitted on the rows that it is judged on
    problem: str = ""

    @property
    def note(self) -> str:
        return joined(IN_SAMPLE if self.in_sample else "", self.problem)

    @property
    def is_identity(self) -> bool:
        return self.temperature == 1 and self.offset == 0

    def gives_probabilities(self, kind: ScoreKind) -> bool:
        return kind in ("probability", "logit") or (kind == "ordinal" and not self.is_identity)

    def apply(self, scores: np.ndarray, kind: ScoreKind) -> np.ndarray:
        """What a threshold is compared with. Untouched scores come back bit for bit."""
        if kind == "label" or (self.is_identity and kind != "logit"):
            return scores
        return expit(_logits(scores, kind) / self.temperature + self.offset)

    def raw_cutoff(self, threshold: float, kind: ScoreKind) -> float:
        """The raw score at which `apply` reaches the threshold."""
        if kind == "label" or (self.is_identity and kind != "logit"):
            return threshold
        z = (logit(threshold) - self.offset) * self.temperature
        return float(expit(z) if kind == "probability" else z)


def _logits(scores: np.ndarray, kind: ScoreKind) -> np.ndarray:
    return logit(np.clip(scores, EDGE, 1 - EDGE)) if kind == "probability" else scores


def log_losses(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each row's negative log-likelihood. Clipping at machine epsilon caps it at 36.04."""
    epsilon = np.finfo(float).eps
    return -np.log(np.clip(np.where(labels, probabilities, 1 - probabilities), epsilon, 1 - epsilon))


def fit_calibration(
    name: CalibrationName, scores: np.ndarray, kind: ScoreKind, labels: np.ndarray, weights: np.ndarray
) -> Calibration:
    """The temperature, and for `platt` the offset, with the lowest log loss on these rows."""
    untouched = Calibration(requested=name)
    if name == "none":
        return untouched
    if kind == "label":
        return replace(untouched, problem="not calibrated: hard labels have no scale")
    if kind == "ordinal" and name == "temperature":
        return replace(untouched, problem="not calibrated: ratings need an offset too, so use platt")
    if len(np.unique(labels)) < 2:
        return replace(untouched, problem="not calibrated: the rows to fit on need both toxic and harmless comments")
    slope, offset = _minimise_log_loss(_logits(scores, kind), labels, weights / weights.sum(), name == "platt")
    fitted = Calibration(1 / slope, offset, name, name, problem=_warning(scores, labels, 1 / slope))
    if kind != "ordinal":
        before, after = (weights @ log_losses(each.apply(scores, kind), labels) for each in (untouched, fitted))
        if before < after:
            return replace(untouched, name=name)
    return fitted


def _minimise_log_loss(z: np.ndarray, y: np.ndarray, w: np.ndarray, with_offset: bool) -> tuple[float, float]:
    from scipy.optimize import minimize  # late, since most audits of imported scores fit nothing

    # Standardised, so that ratings of 0 to 100 converge as well as logits do.
    centre = w @ z if with_offset else 0.0
    spread = np.sqrt(w @ (z - centre) ** 2) or 1.0
    x = (z - centre) / spread

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        linear = parameters[0] * x + parameters[1]
        errors = w * (expit(linear) - y)
        return (w * (np.logaddexp(0, linear) - y * linear)).sum(), np.array([(errors * x).sum(), errors.sum()])

    slopes = (spread / TEMPERATURES[1], spread / TEMPERATURES[0])
    bounds = [slopes, (-np.inf, np.inf) if with_offset else (0.0, 0.0)]
    start = np.array([np.clip(1, *slopes), 0])
    slope, offset = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-13).x
    return float(slope / spread), float(offset - slope * centre / spread)


def _warning(scores: np.ndarray, labels: np.ndarray, temperature: float) -> str:
    toxic = labels.astype(bool)
    if temperature > 0.999 * TEMPERATURES[1]:
        return "warning: the temperature hit its limit, since higher scores are not more often toxic"
    if scores[toxic].min() > scores[~toxic].max():
        return "warning: the rows fitted on are perfectly separated, so the probabilities are overconfident"
    return ""
