"""From what was asked for, by flag, link, argument or policy file, to a valid list of operating points."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from typing import get_args

from toxaudit.audit.audit import Audit
from toxaudit.audit.data import AuditData, Intersections
from toxaudit.audit.metrics_table import RESAMPLES
from toxaudit.audit.operating_point import OperatingPoint, Traffic
from toxaudit.errors import UserError, listed, unknown, validated
from toxaudit.metrics.calibration import CalibrationName
from toxaudit.policy.files import Policy

DEFAULT_THRESHOLD = 0.5


@dataclass(frozen=True)
class Request:
    """Whatever is left empty takes its default."""

    models: Sequence[str] = ()  # with none, the policies' models, or else all of the run's
    threshold: float | Mapping[str, float] | None = None  # for every model, or by model
    calibration: CalibrationName | None = None
    policies: Sequence[Policy] = ()
    traffic: Mapping[str, float | None] = field(default_factory=dict)  # over the policies' own
    baseline: str | None = None  # audited too, whichever models are named
    groups: tuple[str, ...] | None = None
    intersections: Intersections = ()
    resamples: int = RESAMPLES


def resolve(data: AuditData, request: Request) -> Audit:
    policies = {policy.model: policy for policy in request.policies}
    _check(data, request)
    shared = request.threshold is not None and not isinstance(request.threshold, Mapping)
    if policies and (shared or (request.calibration and not request.models)):
        raise UserError("A policy sets the threshold and the calibration. Give --policy or those flags, not both.")
    points = []
    for name in _models(data, request):
        if name in policies:
            points.append(policies[name].point)
            check_thresholds(data, points[-1:])
        else:
            calibration = data.fitted(name, request.calibration or data.run.model(name).calibration)
            points.append(OperatingPoint(name, calibration, float(_threshold(name, request))))
    check_thresholds(data, points)
    return Audit(data, tuple(points), _traffic(request), request.groups, request.intersections, request.resamples)


def resolve_one(data: AuditData, model: str | None, policy: Policy | None) -> Audit:
    """The policy's operating point, or else the model's default."""
    if policy and model and model != policy.model:
        raise UserError(f"That policy is for '{policy.model}', not '{model}'.")
    if policy:
        return resolve(data, Request(policies=[policy]))
    if not model:
        raise UserError(f"Give --policy, or --model with one of: {listed(data.run.models, 50)}.")
    return resolve(data, Request([model]))


def resolve_start(
    data: AuditData, model: str, calibration: CalibrationName | None, policy: Policy | None, traffic: Mapping
) -> Audit:
    """Where tuning starts: a policy gives its traffic, and its operating point too if nothing contradicts that."""
    request = Request(policies=[policy] if policy else [], traffic=traffic)
    if policy and policy.model == model and not calibration:
        return resolve(data, request)
    return replace(resolve(data, Request([model], calibration=calibration)), traffic=_traffic(request))


def check_thresholds(data: AuditData, points: Sequence[OperatingPoint]) -> None:
    """The one test of a threshold. Any number will do if a model that it may be meant for has an ordinal scale."""
    ordinal = any(data.scores(point).is_ordinal for point in points)
    for point in points:
        for key, value in (("threshold", point.threshold), ("review_threshold", point.review_threshold)):
            if value is not None and not (math.isfinite(value) and (ordinal or 0 <= value <= 1)):
                raise UserError(f"{point.model}: {key}: {value:g} is outside 0 to 1. Give --threshold a probability.")


def _check(data: AuditData, request: Request) -> None:
    """A program may pass anything, where a flag or a link has been parsed."""
    by_model = request.threshold if isinstance(request.threshold, Mapping) else {}
    for name in by_model:
        if name not in data.run.models:
            raise UserError(f"--threshold: {unknown('model', name, data.run.models)}")
    for value in by_model.values() if isinstance(request.threshold, Mapping) else [request.threshold or 0]:
        if not isinstance(value, Real):
            raise UserError(f"--threshold must be a number, or one for each model, not {value!r}.")
    if request.calibration not in (None, *get_args(CalibrationName)):
        raise UserError(f"--calibration: {unknown('calibration', str(request.calibration), get_args(CalibrationName))}")
    if not isinstance(request.resamples, Integral) or request.resamples < 0:
        raise UserError(f"--resamples must be 0 or more, not {request.resamples}.")
    data.sample(request.groups, request.intersections)


def _models(data: AuditData, request: Request) -> list[str]:
    run = data.run
    names = [*request.models, *(policy.model for policy in request.policies)] or list(run.models)
    if not names:
        raise UserError(f"Run '{run.name}' has no models yet. Add one with toxaudit train or toxaudit add.")
    if request.baseline:
        names.append(request.baseline)
    return [run.model(name).name for name in dict.fromkeys(names)]


def _threshold(model: str, request: Request) -> float:
    if isinstance(request.threshold, Mapping):
        return request.threshold.get(model, DEFAULT_THRESHOLD)
    if request.threshold is not None:
        return request.threshold
    return request.policies[0].threshold if request.policies else DEFAULT_THRESHOLD


def _traffic(request: Request) -> Traffic:
    saved = request.policies[0].traffic.model_dump() if request.policies else {}
    given = {key: value for key, value in request.traffic.items() if value is not None}
    return validated(Traffic, saved | given, "Traffic")
