"""Policy files."""

import json
import math
from pathlib import Path

from toxaudit.audit.audit import Audit, AuditSettings
from toxaudit.audit.data import Evidence
from toxaudit.audit.operating_point import Policy
from toxaudit.errors import UserError, listed, validated
from toxaudit.files import read_text
from toxaudit.store.run import Run

POLICY_FILE = "policy.json"


def read_policy(path: Path, run: Run | None = None) -> Policy:
    return parse_policy(read_text(path), path.name, run)


def chosen_policy(evidence: Evidence, model: str | None, path: Path | None) -> Policy:
    """The file's, or else the model at its default calibration and threshold."""
    if path:
        policy = read_policy(path, evidence.run)
        if model and model != policy.model:
            raise UserError(f"That policy is for '{policy.model}', not '{model}'.")
        return policy
    if not model:
        raise UserError(f"Give --policy, or --model with one of: {listed(evidence.run.models, 50)}.")
    return Audit(evidence, AuditSettings((model,))).policy(model)


def parse_policy(content: str, name: str, run: Run | None) -> Policy:
    try:
        policy = validated(Policy, json.loads(content), name)
    except (json.JSONDecodeError, RecursionError) as error:
        raise UserError(f"{name} is not valid JSON: {error}.") from None
    ratings = run and run.model(policy.model).kind == "ordinal" and policy.calibration.is_identity
    if not ratings:
        for key in ("threshold", "review_threshold"):
            if not 0 <= (getattr(policy, key) or 0) <= 1:
                raise UserError(f"{name}: {key}: {getattr(policy, key):g} is outside 0 to 1.")
    return policy


def raw_cutoffs(policy: Policy, run: Run) -> dict[str, float]:
    """The thresholds on the scale of the model's own output, which is what a vendor's console takes."""
    kind = run.model(policy.model).kind
    thresholds = {"raw_threshold": policy.threshold, "raw_review_threshold": policy.review_threshold}
    return {key: policy.calibration.raw_cutoff(value, kind) for key, value in thresholds.items() if value is not None}


def policy_json(policy: Policy, run: Run) -> bytes:
    cutoffs = {key: value for key, value in raw_cutoffs(policy, run).items() if math.isfinite(value)}
    about = {"run": run.name, "raw_score_kind": run.model(policy.model).kind, **cutoffs}
    content = policy.model_dump() | {"about": about}
    first = ("model", "temperature", "offset", "threshold", "review_threshold")
    return json.dumps({key: content[key] for key in first} | content, indent=2).encode() + b"\n"
