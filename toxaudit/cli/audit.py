"""toxaudit audit"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer

from toxaudit.audit.calibration import CalibrationName
from toxaudit.audit.findings import HARMS
from toxaudit.audit.policy import Policy
from toxaudit.audit.sample import ALL, WORST
from toxaudit.audit.table import RESAMPLES
from toxaudit.cli import options as opt
from toxaudit.cli.console import say, show_table, with_interval
from toxaudit.errors import UserError
from toxaudit.store.run import Run
from toxaudit.store.workspace import Workspace
from toxaudit.workflows.audit import Audit, AuditSettings, write_tables
from toxaudit.workflows.evidence import Evidence
from toxaudit.workflows.policies import read_policy

GAPS_SHOWN = 8


def audit(
    run: opt.RunName,
    out: Annotated[Path, typer.Option(help="The folder for the CSV files.")],
    threshold: opt.Threshold = None,
    calibration: opt.CalibrationOption = None,
    policy: opt.PolicyFile = None,
    resamples: opt.Resamples = RESAMPLES,
    baseline: opt.Baseline = None,
    models: Annotated[str | None, typer.Option(help="Only these models, separated by commas.")] = None,
    intersect: Annotated[
        list[str] | None, typer.Option(help="Also audit an intersection: black,female.")
    ] = None,
    home: opt.Home = None,
) -> None:
    """Write every figure, with its 95% interval, as CSV files."""
    opened = Workspace(home).open(run)
    settings, loaded = settings_of(opened, threshold, calibration, policy, opt.split(models), baseline)
    settings = replace(settings, resamples=resamples, intersections=tuple(map(opt.split, intersect or ())))
    tables = Audit(Evidence(opened), settings).tables(baseline, loaded)
    write_tables(tables, out)
    summarise(tables["metrics.csv"], tables["findings.csv"])
    say(f"Wrote {', '.join(tables)} to {out}")


def settings_of(
    run: Run,
    threshold: float | None,
    calibration: CalibrationName | None,
    policy_file: Path | None,
    models: tuple[str, ...] = (),
    baseline: str | None = None,
) -> tuple[AuditSettings, Policy | None]:
    policy = read_policy(policy_file, run) if policy_file else None
    if policy and (threshold is not None or calibration):
        raise UserError(
            "A policy sets the threshold and the calibration. Give --policy or those flags, not both."
        )
    flags = AuditSettings(threshold=0.5 if threshold is None else threshold, calibration=calibration)
    settings = AuditSettings.of_policy(policy) if policy else flags
    if chosen := (*settings.models, *models):
        settings = replace(settings, models=tuple(dict.fromkeys(filter(None, (*chosen, baseline)))))
    return settings, policy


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
        say(f"- And {len(gaps) - GAPS_SHOWN} smaller gaps, which toxaudit audit lists in findings.csv.")
