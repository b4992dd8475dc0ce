"""One user's view of a run. The run and everything computed from it are shared between users."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import combinations
from typing import Any, ParamSpec, TypeVar

import pandas as pd
import streamlit as st

from toxaudit.audit.audit import Audit
from toxaudit.audit.data import AuditData
from toxaudit.audit.operating_point import OperatingPoint
from toxaudit.dashboard.state import View
from toxaudit.errors import UserError, unknown
from toxaudit.metrics.calibration import Calibration
from toxaudit.metrics.registry import METRICS
from toxaudit.policy.files import Policy
from toxaudit.policy.resolve import Request, resolve
from toxaudit.report.charts import Charts
from toxaudit.store.run import Run

MODELS_AT_FIRST = 10
MOST_INTERSECTED = 6
RESULTS_A_RUN = 200

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class SharedRun:
    """A run's data, and the latest results computed from it."""

    def __init__(self, run: Run) -> None:
        self.data = AuditData(run)
        self.call: Callable[..., Any] = lru_cache(RESULTS_A_RUN)(operator.call)


# Keyed on the run's own hash: Streamlit hashes only a sample of a large frame.
@st.cache_resource(max_entries=4, show_spinner=False)
def _shared_run(version: str, _run: Run) -> SharedRun:
    return SharedRun(_run)


class Context:
    def __init__(self, run: Run, view: View) -> None:
        self._shared = _shared_run(run.version, run)
        self.data = self._shared.data
        self.run, self.view, self.charts = self.data.run, view, Charts(self.data.run)
        for group in {*view.groups, *view.cross} - set(run.manifest.group_names):
            raise unknown("group", group, run.manifest.group_names)
        if len(view.cross) > MOST_INTERSECTED:
            raise UserError(f"At most {MOST_INTERSECTED} groups can be crossed.")
        self.models = [run.model(name).name for name in dict.fromkeys(view.models)] or list(run.models)[
            :MODELS_AT_FIRST
        ]
        if view.model and view.model not in self.models:
            self.models.append(run.model(view.model).name)

    @property
    def model(self) -> str:
        """The one in focus."""
        return self.view.model or self.models[0]

    @property
    def point(self) -> OperatingPoint:
        return self.audit.point(self.model)

    @cached_property
    def audit(self) -> Audit:
        return self.audit_of(self.models)

    def audit_of(self, models: Sequence[str]) -> Audit:
        view = self.view
        request = Request(
            models,
            view.threshold,
            view.calibration,
            traffic={"daily_volume": view.volume, "prevalence": view.prevalence, "seconds_per_review": view.seconds},
            groups=view.groups or None,
            intersections=tuple(combinations(view.cross, 2)),
        )
        audit = resolve(self.data, request)
        return audit.of(*(self._adjusted(point) for point in audit.points))

    def _adjusted(self, point: OperatingPoint) -> OperatingPoint:
        view, calibration = self.view, point.calibration
        if point.model == self.model and (view.temperature is not None or view.offset is not None):
            offset = calibration.offset if view.offset is None else view.offset
            calibration = Calibration(view.temperature or calibration.temperature, offset, "by hand", requested=None)
        return replace(point, calibration=calibration, review_threshold=view.review)

    @property
    def groups(self) -> list[str]:
        return list(self.audit.sample.groups)

    def policy(self, point: OperatingPoint) -> Policy:
        return Policy.of(self.run, point, self.audit.traffic)

    def shared(
        self, function: Callable[Arguments, Result], *arguments: Arguments.args, **named: Arguments.kwargs
    ) -> Result:
        """`function(*arguments)`, computed once for all users. The arguments are its key, so they must be frozen.

        Never change the result.
        """
        return self._shared.call(function, *arguments, **named)

    def estimates(self, names: Sequence[str]) -> pd.DataFrame:
        """Those that no threshold or calibration can change are computed once."""
        ranking = tuple(name for name in names if METRICS[name].family == "ranking")
        others = tuple(name for name in names if name not in ranking)
        parts = []
        if ranking:
            parts.append(self.shared(Audit.estimates, self.audit.ranks_only(), ranking))
        if others:
            parts.append(self.shared(Audit.estimates, self.audit, others))
        return pd.concat(parts).sort_values(
            "model", key=lambda models: models.map(self.models.index), kind="stable", ignore_index=True
        )

    def findings(self) -> pd.DataFrame:
        return self.shared(Audit.findings, self.audit)
