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
from toxaudit.audit.findings import SMALL
from toxaudit.audit.operating_point import Policy
from toxaudit.explain import error_analysis as mistakes
from toxaudit.metrics.registry import METRICS
from toxaudit.policy.files import POLICY_FILE, policy_json, raw_cutoffs
from toxaudit.report import summaries as answers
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


def report_html(audit: Audit, policy: Policy | None, *, with_text: bool = False) -> bytes:
    """Without a policy, it is about the model with the highest AUC at the audit's threshold, and says so."""
    audit.check()
    metrics, findings = audit.metrics(), audit.findings()
    overall_auc = metrics[(metrics["group"] == ALL) & (metrics["metric"] == "auc")].set_index("model")["value"]
    focus = policy or audit.policy(str(overall_auc.fillna(0).idxmax()))
    own = findings[findings["model"].isin([focus.model, ""])]
    labelled = audit.evidence.labelled
    daily = audit.daily(focus) if labelled else None
    groups = _group_rows(metrics[metrics["model"] == focus.model], daily)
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
        policy_file=policy_json(focus, audit.run).decode(),
        cutoffs=raw_cutoffs(focus, audit.run),
        labelled=labelled,
        daily_answer=answers.daily_answer(daily) if daily is not None else "",
        sample_prevalence=audit.models[focus.model].prevalence,
        everyone=groups[0],
        groups=groups[1:],
        front_groups=_most_affected(groups[1:], own),
        gaps=answers.merged_findings(own),
        all_gaps=answers.merged_findings(findings),
        limits=answers.limits_of(own),
        best=answers.best_model_answer(audit),
        sections=_sections(audit, metrics, focus),
        overall=metrics[metrics["group"] == ALL],
        metrics=METRICS,
        models=audit.model_table().to_dict("records"),
        group_sources=audit.group_table().to_dict("records"),
        examples=_examples(audit, focus) if with_text and labelled and audit.run.manifest.has_text else [],
        small=SMALL,
        seed=bootstrap.SEED,
        versions={name: version(name) for name in LIBRARIES},
        command=_command(audit, policy is not None, with_text=with_text),
        made=datetime.now(UTC).strftime("%Y-%m-%d"),
        plotly=Markup(get_plotlyjs()),
    ).encode()


def _group_rows(metrics: pd.DataFrame, daily: pd.DataFrame | None) -> list[dict[str, Any]]:
    rows = []
    for group, own in metrics[metrics["group"] != WORST].groupby("group", sort=False):
        row: dict[Any, Any] = {"name": group, "n": own["n"].iloc[0], "n_toxic": own["n_toxic"].iloc[0]}
        row |= own.set_index("metric").to_dict("index")
        if daily is not None:
            row |= daily[daily["group"] == group].set_index("outcome").to_dict("index")
        rows.append(row)
    return rows


def _most_affected(groups: list[dict[str, Any]], findings: pd.DataFrame) -> list[dict[str, Any]]:
    """Those with a finding, then the largest."""
    rank = {group: at for at, group in enumerate(findings.loc[findings["group"] != "", "group"].unique())}
    return sorted(groups, key=lambda row: (rank.get(row["name"], len(rank)), -row["n"]))[:GROUPS_ON_FIRST_PAGE]


def _sections(audit: Audit, metrics: pd.DataFrame, policy: Policy) -> list[dict[str, Any]]:
    charts, labelled = Charts(audit.run), audit.evidence.labelled
    sections: list[tuple[str, str, list[go.Figure]]] = []
    if labelled and len(audit.names) > 1:
        figures = [charts.model_dots(metrics), *list(charts.trade_offs(metrics).values())[:1]]
        sections.append(
            ("The models side by side", answers.best_model_answer(audit), [each.figure for each in figures])
        )
    shown = metrics if len(audit.names) <= MODELS_A_PAGE_OF_DOTS else metrics[metrics["model"] == policy.model]
    names = [group for group in shown["group"].unique() if group != WORST]
    pages = [
        shown[shown["group"].isin(names[at : at + DOT_LINES_A_PAGE])] for at in range(0, len(names), DOT_LINES_A_PAGE)
    ]
    panels = {"Errors by group": ["fpr", "fnr"], "Ranking by group, at any threshold": ["auc", "bpsn_auc", "bnsp_auc"]}
    for title, chosen in (panels if labelled else {"Flag rates by group": ["flag_rate"]}).items():
        if len(names) > 1:
            key = " ".join([*(f"{METRICS[name].title}: {METRICS[name].explanation}" for name in chosen), SMALL_KEY])
            sections.append((title, key, [charts.group_dots(page, chosen).figure for page in pages]))
    curve = audit.reliability({policy.model: audit.models[policy.model]})
    if len(curve):
        diagram = charts.reliability({"All test comments": curve[curve["group"] == ALL]})
        sections.append(("Calibration", answers.calibration_answer(curve, policy.model, ALL), [diagram.figure]))
    return [
        {"title": title, "lead": lead, "figures": list(map(_embedded, figures))} for title, lead, figures in sections
    ]


def _embedded(figure: go.Figure) -> Markup:
    figure.update_layout(template="plotly_white", width=WIDTH, font={"size": 11, "family": "sans-serif"})
    figure.update_annotations(font={"size": 11})
    return Markup(figure.to_html(full_html=False, include_plotlyjs=False, config={"displayModeBar": False}))


def _examples(audit: Audit, policy: Policy) -> list[dict]:
    errors = mistakes.error_table(audit.evidence, policy, [], mistakes.Filter())
    surest = errors.groupby("outcome").head(EXAMPLES).sort_values("outcome", kind="stable")
    return mistakes.described(audit.evidence, surest).to_dict("records")


def _command(audit: Audit, has_policy: bool, *, with_text: bool) -> str:
    settings, words = audit.settings, ["toxaudit", "report", audit.run.name, "--out", "report.html"]
    words += ["--policy", POLICY_FILE] if has_policy else ["--threshold", str(settings.threshold)]
    words += ["--calibration", settings.calibration] if settings.calibration else []
    words += ["--models", ",".join(audit.names), "--resamples", str(settings.resamples)]
    words += ["--groups", ",".join(settings.groups)] if settings.groups else []
    words += [word for names in settings.intersections for word in ("--intersect", ",".join(names))]
    return shlex.join(words + ["--include-text"] * with_text)
