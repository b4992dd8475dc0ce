"""toxaudit audit and toxaudit report"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer

from toxaudit.audit.audit import Audit, AuditSettings, write_tables
from toxaudit.audit.data import Evidence
from toxaudit.audit.findings import HARMS
from toxaudit.audit.metrics_table import RESAMPLES
from toxaudit.audit.operating_point import Policy
from toxaudit.cli import options as opt
from toxaudit.cli.console import say, show_table
from toxaudit.errors import UserError
from toxaudit.files import write_file
from toxaudit.policy.files import read_policy
from toxaudit.report.export import FILES
from toxaudit.stats.sample import ALL, WORST
from toxaudit.store.workspace import Workspace
from toxaudit.wording import with_interval

GAPS_SHOWN = 8


def audit(
    context: typer.Context,
    run: opt.RunName,
    out: Annotated[Path, typer.Option(help="The folder for the CSV files.")],
    threshold: opt.Threshold = None,
    calibration: opt.CalibrationOption = None,
    policy: opt.PolicyFile = None,
    resamples: opt.Resamples = RESAMPLES,
    baseline: opt.Baseline = None,
    validation: Annotated[
        bool, typer.Option("--validation", help="Audit the validation rows, to choose a model without the test rows.")
    ] = False,
    models: opt.Models = None,
    groups: opt.Groups = None,
    intersect: opt.Intersect = None,
    home: opt.Home = None,
) -> None:
    """Write every figure, with its 95% interval, as CSV files."""
    opened, loaded = audit_of(context)
    tables = opened.tables(baseline, loaded)
    write_tables(tables, out)
    summarise(tables["metrics.csv"], tables["findings.csv"])
    say(f"Wrote {', '.join(tables)} to {out}")
    if stale := [name for name in FILES if name.endswith(".csv") and name not in tables and (out / name).exists()]:
        say(f"Warning: {', '.join(stale)} in that folder came from an earlier audit, and may not match this one.")


def report(
    context: typer.Context,
    run: opt.RunName,
    out: Annotated[Path, typer.Option(help="The HTML file to write.")],
    policy: opt.PolicyFile = None,
    threshold: opt.Threshold = None,
    calibration: opt.CalibrationOption = None,
    include_text: Annotated[bool, typer.Option("--include-text", help="Quote the surest mistakes.")] = False,
    resamples: opt.Resamples = RESAMPLES,
    models: opt.Models = None,
    groups: opt.Groups = None,
    intersect: opt.Intersect = None,
    home: opt.Home = None,
) -> None:
    """Write one HTML report that opens offline and prints well."""
    from toxaudit.report.html import report_html  # late, since Plotly is slow to import

    write_file(out, report_html(*audit_of(context), with_text=include_text))
    say(f"Wrote {out}")


def audit_of(context: typer.Context) -> tuple[Audit, Policy | None]:
    """From whichever audit flags the command takes. A policy narrows it to that model and any others named."""
    given = context.params
    run = Workspace(given["home"] and Path(given["home"])).open(given["run"])
    policy = read_policy(Path(given["policy"]), run) if given["policy"] else None
    named = opt.split(given.get("models"))
    if policy and (given["threshold"] is not None or (given["calibration"] and not named)):
        raise UserError("A policy sets the threshold and the calibration. Give --policy or those flags, not both.")
    settings = AuditSettings.of_policy(policy) if policy else AuditSettings()
    chosen = (*named, *settings.models)
    settings = replace(
        settings,
        models=tuple(dict.fromkeys(filter(None, (*chosen, given.get("baseline"))))) if chosen else (),
        threshold=settings.threshold if given["threshold"] is None else given["threshold"],
        calibration=given["calibration"],
        groups=opt.split(given.get("groups")) or None,
        intersections=tuple(map(opt.split, given.get("intersect") or ())),
        resamples=given.get("resamples", RESAMPLES),
    )
    return Audit(Evidence(run, on_validation=given.get("validation", False)), settings), policy


def summarise(metrics: pd.DataFrame, findings: pd.DataFrame) -> None:
    rows = []
    for model, table in metrics.groupby("model", sort=False):
        figures = {(row["group"], row["metric"]): row for _, row in table.iterrows()}
        shown = [figures.get(key) for key in ((ALL, "auc"), (WORST, "auc"), (ALL, "fpr"), (ALL, "fnr"))]
        cells = ["" if row is None else with_interval(row["value"], row["low"], row["high"]) for row in shown]
        rows.append([model, *cells, "" if shown[1] is None else shown[1]["note"]])
    show_table(["Model (95% intervals)", "AUC", "Worst group's AUC", "FPR", "FNR", "Worst group"], rows)
    gaps = findings[findings["kind"].isin(HARMS)]
    for _, finding in findings.drop(gaps.index[GAPS_SHOWN:]).iterrows():
        say(f"- {finding['model'] + ': ' if finding['model'] else ''}{finding['sentence']}")
    if len(gaps) > GAPS_SHOWN:
        say(f"- These are the largest {GAPS_SHOWN} of {len(gaps)} gaps. toxaudit audit lists them all in findings.csv.")
