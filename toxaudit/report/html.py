"""One HTML file that opens offline and prints well. It lays out the audit's tables, and defines no number."""

import shlex
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
import plotly.graph_objects as go
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from toxaudit.audit.audit import Audit
from toxaudit.audit.curves import reliability_table
from toxaudit.audit.descriptions import group_table, model_table
from toxaudit.audit.findings import SMALL
from toxaudit.audit.operating_point import OperatingPoint
from toxaudit.explain import error_analysis
from toxaudit.metrics.registry import METRICS
from toxaudit.policy.files import POLICY_FILE, Policy, raw_cutoffs
from toxaudit.policy.impact import daily
from toxaudit.report import summaries
from toxaudit.report.charts import SMALL_KEY, Charts
from toxaudit.stats import bootstrap
from toxaudit.stats.sample import ALL, WORST
from toxaudit.wording import about, percent, with_interval

WIDTH = 700  # pixels, which fits A4 and Letter
DOT_LINES_A_PAGE = 14
MODELS_A_PAGE_OF_DOTS = 4
GROUPS_ON_FIRST_PAGE = 6
EXAMPLES = 8
LIBRARIES = ("toxaudit", "numpy", "scipy", "pandas")


def report_html(audit: Audit, policy: OperatingPoint | None, *, with_text: bool = False) -> bytes:
    """Without a policy, it is about the model with the highest AUC at the audit's threshold, and says so."""
    audit.data.require_rows()
    metrics, findings = audit.estimates(), audit.findings()
    overall_auc = metrics[(metrics["group"] == ALL) & (metrics["metric"] == "auc")].set_index("model")["value"]
    focus = policy or audit.point(str(overall_auc.fillna(0).idxmax()))
    own = findings[findings["model"].isin([focus.model, ""])]
    labelled = audit.data.labelled
    day = daily(audit, focus) if labelled else None
    groups = _group_rows(metrics[metrics["model"] == focus.model], day)
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.globals |= {"percent": percent, "about": about, "with_interval": with_interval}
    template = environment.from_string(Path(__file__).with_name("report.html").read_text(encoding="utf-8"))
    return template.render(
        run=audit.run,
        audit=audit,
        policy=focus,
        policy_given=policy is not None,
        policy_file=Policy.of(audit.run, focus, audit.traffic).to_json().decode(),
        traffic=audit.traffic,
        cutoffs=raw_cutoffs(focus, audit.run),
        labelled=labelled,
        daily_answer=summaries.daily_answer(day) if day is not None else "",
        sample_prevalence=audit.models[focus.model].sample_prevalence,
        everyone=groups[0],
        groups=groups[1:],
        front_groups=_most_affected(groups[1:], own),
        gaps=summaries.merged_findings(own),
        all_gaps=summaries.merged_findings(findings),
        limits=summaries.limits_of(own),
        best=summaries.best_model_answer(audit),
        sections=_sections(audit, metrics, focus),
        overall=metrics[metrics["group"] == ALL],
        metrics=METRICS,
        models=model_table(audit).to_dict("records"),
        group_sources=group_table(audit).to_dict("records"),
        examples=_examples(audit, focus) if with_text and labelled and audit.run.manifest.has_text else [],
        small=SMALL,
        seed=bootstrap.SEED,
        versions={name: version(name) for name in LIBRARIES},
        command=_command(audit, policy, with_text=with_text),
        made=datetime.now(UTC).strftime("%Y-%m-%d"),
        plotly=Markup(get_plotlyjs()),
    ).encode()


def _group_rows(metrics: pd.DataFrame, day: pd.DataFrame | None) -> list[dict[str, Any]]:
    rows = []
    for group, own in metrics[metrics["group"] != WORST].groupby("group", sort=False):
        row: dict[Any, Any] = {"name": group, "n": own["n"].iloc[0], "n_toxic": own["n_toxic"].iloc[0]}
        row |= own.set_index("metric").to_dict("index")
        if day is not None:
            row |= day[day["group"] == group].set_index("outcome").to_dict("index")
        rows.append(row)
    return rows


def _most_affected(groups: list[dict[str, Any]], findings: pd.DataFrame) -> list[dict[str, Any]]:
    """Those with a finding, then the largest."""
    rank = {group: at for at, group in enumerate(findings.loc[findings["group"] != "", "group"].unique())}
    return sorted(groups, key=lambda row: (rank.get(row["name"], len(rank)), -row["n"]))[:GROUPS_ON_FIRST_PAGE]


def _sections(audit: Audit, metrics: pd.DataFrame, point: OperatingPoint) -> list[dict[str, Any]]:
    charts, labelled = Charts(audit.run), audit.data.labelled
    sections: list[tuple[str, str, list[go.Figure]]] = []
    if labelled and len(audit.names) > 1:
        plots = [charts.model_dots(metrics), *list(charts.trade_offs(audit).values())[:1]]
        sections.append(("The models side by side", summaries.best_model_answer(audit), [each.plot for each in plots]))
    shown = metrics if len(audit.names) <= MODELS_A_PAGE_OF_DOTS else metrics[metrics["model"] == point.model]
    names = [group for group in shown["group"].unique() if group != WORST]
    pages = [
        shown[shown["group"].isin(names[at : at + DOT_LINES_A_PAGE])] for at in range(0, len(names), DOT_LINES_A_PAGE)
    ]
    panels = {"Errors by group": ["fpr", "fnr"], "Ranking by group, at any threshold": ["auc", "bpsn_auc", "bnsp_auc"]}
    for title, chosen in (panels if labelled else {"Flag rates by group": ["flag_rate"]}).items():
        if len(names) > 1:
            key = " ".join([*(f"{METRICS[name].title}: {METRICS[name].explanation}" for name in chosen), SMALL_KEY])
            sections.append((title, key, [charts.group_dots(page, chosen).plot for page in pages]))
    curve = reliability_table(audit.of(point))
    if len(curve):
        diagram = charts.overall_reliability(audit.of(point))
        sections.append(("Calibration", summaries.calibration_answer(curve, point.model, ALL), [diagram.plot]))
    return [{"title": title, "lead": lead, "plots": list(map(_embedded, plots))} for title, lead, plots in sections]


def _embedded(plot: go.Figure) -> Markup:
    plot.update_layout(template="plotly_white", width=WIDTH, font={"size": 11, "family": "sans-serif"})
    plot.update_annotations(font={"size": 11})
    return Markup(plot.to_html(full_html=False, include_plotlyjs=False, config={"displayModeBar": False}))


def _examples(audit: Audit, point: OperatingPoint) -> list[dict]:
    errors = error_analysis.error_table(audit.of(point), point.model, error_analysis.Filter())
    surest = errors.groupby("outcome").head(EXAMPLES).sort_values("outcome", kind="stable")
    return error_analysis.described(audit.data, surest).to_dict("records")


def _command(audit: Audit, policy: OperatingPoint | None, *, with_text: bool) -> str:
    words = ["toxaudit", "report", audit.run.name, "--out", "report.html"]
    words += ["--policy", POLICY_FILE] if policy else ["--threshold", str(audit.points[0].threshold)]
    for point in audit.points:
        requested = point.calibration.requested
        if requested and requested != audit.run.model(point.model).calibration:
            words += ["--calibration", requested]
            break
    words += ["--models", ",".join(audit.names), "--resamples", str(audit.resamples)]
    if audit.groups:
        words += ["--groups", ",".join(audit.groups)]
    for names in audit.intersections:
        words += ["--intersect", ",".join(names)]
    if with_text:
        words.append("--include-text")
    return shlex.join(words)
