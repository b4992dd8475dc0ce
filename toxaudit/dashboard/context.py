"""One user's view of a run. The run and everything computed from it are shared between users."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from itertools import combinations
from typing import Any, TypeVar

import pandas as pd
import streamlit as st

from toxaudit.audit.audit import Audit, AuditSettings
from toxaudit.audit.data import Evidence
from toxaudit.audit.operating_point import Policy, Traffic
from toxaudit.dashboard.state import View
from toxaudit.errors import UserError, unknown
from toxaudit.metrics.calibration import Calibration
from toxaudit.metrics.registry import METRICS
from toxaudit.report.charts import Charts
from toxaudit.store.run import Run

MODELS_AT_FIRST = 10
MOST_CROSSED = 6

Result = TypeVar("Result")


# Keyed on the run's own content hash: Streamlit hashes only a sample of a large frame.
@st.cache_resource(max_entries=4, show_spinner=False)
def _evidence(version: str, _run: Run) -> Evidence:
    return Evidence(_run)


@st.cache_resource(max_entries=500, show_spinner=False)
def _shared(key: str, _compute: Callable[[], Any]) -> Any:
    return _compute()


class Context:
    def __init__(self, run: Run, view: View) -> None:
        self.evidence = _evidence(run.version, run)
        self.run, self.view, self.charts = self.evidence.run, view, Charts(self.evidence.run)
        for group in {*view.groups, *view.cross} - set(run.manifest.group_names):
            raise unknown("group", group, run.manifest.group_names)
        if len(view.cross) > MOST_CROSSED:
            raise UserError(f"At most {MOST_CROSSED} groups can be crossed.")
        chosen = [run.model(name).name for name in view.models] or list(run.models)[:MODELS_AT_FIRST]
        self.models = list(dict.fromkeys([*chosen, *([run.model(view.model).name] if view.model else [])]))

    @property
    def model(self) -> str:
        return self.view.model or self.models[0]

    @cached_property
    def audit(self) -> Audit:
        view = self.view
        settings = AuditSettings(
            tuple(self.models),
            view.threshold,
            view.calibration,
            groups=view.groups or None,
            intersections=tuple(combinations(view.cross, 2)),
        )
        audit = Audit(self.evidence, settings)
        if view.temperature is None and view.offset is None:
            return audit
        fitted = audit.calibration(self.model)
        by_hand = Calibration(
            view.temperature or fitted.temperature, fitted.offset if view.offset is None else view.offset, "by hand"
        )
        return audit.with_settings(adjusted=((self.model, by_hand),))

    @property
    def traffic(self) -> Traffic:
        view = self.view
        seconds = view.seconds or Traffic().seconds_per_review
        return Traffic(daily_volume=view.volume, prevalence=view.prevalence, seconds_per_review=seconds)

    @property
    def policy(self) -> Policy:
        return self.policies[self.model]

    @cached_property
    def policies(self) -> dict[str, Policy]:
        return {name: self.audit.policy(name, self.view.review, self.traffic) for name in self.models}

    @property
    def groups(self) -> list[str]:
        return list(self.audit.sample.groups)

    def shared(self, compute: Callable[[], Result], *key: Hashable) -> Result:
        """`key` must hold all that the result depends on, other than the run. Never change the result."""
        return _shared(repr((self.run.version, *key)), compute)

    def audited(self, compute: Callable[[], Result], *key: Hashable) -> Result:
        """The same, for a result that also depends on the audit's settings."""
        return self.shared(compute, self.audit.settings, *key)

    def metrics(self, names: Sequence[str]) -> pd.DataFrame:
        """Closed-form figures. Those that no threshold or calibration can change are computed once."""
        ranking = tuple(name for name in names if METRICS[name].family == "ranking")
        others, settings = tuple(name for name in names if name not in ranking), self.audit.settings
        parts = [self.audited(lambda: self.audit.metrics(others), others)] if others else []
        if ranking:
            parts += [
                self.shared(
                    lambda: self.audit.metrics(ranking),
                    ranking,
                    settings.models,
                    settings.groups,
                    settings.intersections,
                )
            ]
        order = {name: at for at, name in enumerate(self.models)}
        return pd.concat(parts[::-1]).sort_values(
            "model", key=lambda models: models.map(order), kind="stable", ignore_index=True
        )

    def findings(self) -> pd.DataFrame:
        return self.audited(self.audit.findings, "findings")
