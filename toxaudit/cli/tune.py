"""toxaudit tune"""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

import typer

from toxaudit.audit.audit import Audit
from toxaudit.audit.comments import Changes
from toxaudit.cli import options as opt
from toxaudit.cli.console import say, show_table
from toxaudit.data.writing import to_csv
from toxaudit.errors import UserError
from toxaudit.files import write_file
from toxaudit.policy import tuning
from toxaudit.policy.files import Policy
from toxaudit.policy.impact import daily
from toxaudit.policy.limits import Limits
from toxaudit.policy.resolve import Request, resolve, resolve_start
from toxaudit.report.summaries import daily_answer
from toxaudit.wording import percent, with_interval


@dataclass(frozen=True)
class LimitFlags:
    max_fpr: Annotated[float | None, typer.Option(help="The most harmless comments flagged, overall.")] = None
    max_group_fpr: Annotated[float | None, typer.Option(help="The same, in every group.")] = None
    min_precision: Annotated[float | None, typer.Option(help="The least share of flags that are right.")] = None
    review_share: Annotated[float | None, typer.Option(help="The most comments sent to review.")] = None


@dataclass(frozen=True)
class MatchFlags:
    match: Annotated[str | None, typer.Option(help="Behave like this MODEL:THRESHOLD.")] = None
    match_on: Annotated[tuning.MatchOn, typer.Option(help="flag_rate needs no labels.")] = "flag_rate"
    changes: Annotated[Path | None, typer.Option(help="With --match, a CSV of the comments decided differently.")] = (
        None
    )


def tune(
    run: opt.RunFlags,
    model: opt.Model,
    out: Annotated[Path, typer.Option(help="The policy file to write.")],
    limit_flags: LimitFlags,
    matching: MatchFlags,
    traffic: opt.TrafficFlags,
    calibration: opt.CalibrationOption = None,
    policy: Annotated[Path | None, typer.Option(help="Start from this policy's calibration and traffic.")] = None,
) -> None:
    """Find the threshold that catches the most abuse within your limits, or that matches another model."""
    audit = resolve_start(run.open(), model, calibration, opt.policy_in(policy), asdict(traffic))
    limits = Limits(**asdict(limit_flags))
    if matching.match and limits != Limits():
        raise UserError("--match sets the threshold by itself. Give it or the limits, not both.")
    tuned = _match(audit, matching) if matching.match else _limit(audit, limits)
    if audit.traffic.daily_volume and audit.data.labelled:
        say(daily_answer(daily(audit, tuned.point)))
    for caveat in (*audit.data.caveats, *audit.warnings(tuned.point)):
        say(caveat)
    # A policy that misses its limits never takes the name that a pipeline would deploy.
    path = out if tuned.met else out.parent / f"{out.stem}.nearest{out.suffix}"
    Policy.of(audit.run, tuned.point, audit.traffic).save(path)
    say(f"Wrote {path}")
    raise typer.Exit(0 if tuned.met else 1)


def _limit(audit: Audit, limits: Limits) -> tuning.Tuned:
    tuned = tuning.tune(audit, audit.points[0], limits)
    say("\n".join([tuned.verdict, tuning.describe(tuned.point, audit.run), tuned.effect, *tuned.notes]))
    rows = [
        [
            row["limit_on"],
            row["group"],
            row["limit"],
            with_interval(*row[["value", "low", "high"]]),
            *row[["verdict", "note"]],
        ]
        for _, row in tuned.checks.iterrows()
    ]
    show_table(["Limit on", "Group", "Limit", "On the rows checked", "Verdict", "Note"], rows)
    return tuned


def _match(audit: Audit, flags: MatchFlags) -> tuning.Tuned:
    name, _, threshold = str(flags.match).rpartition(":")
    try:
        request = Request([name], float(threshold))
    except ValueError:
        raise UserError(f"Give --match as MODEL:THRESHOLD, such as vendor:0.8, not '{flags.match}'.") from None
    audit.data.require_rows()
    (old,) = resolve(audit.data, request).points
    tuned = tuning.match(audit, audit.points[0], old, flags.match_on)
    changes = Changes(audit.data, old, tuned.point)
    say("\n".join([tuning.describe(tuned.point, audit.run), tuned.effect, *tuned.notes, changes.sentence]))
    shares = ("removed_before", "removed_after", "changed")
    rows = [
        [row["group"], row["n"], *(percent(row[share]) for share in shares)] for _, row in changes.by_group.iterrows()
    ]
    show_table(["Group", "Comments", "Removed before", "Removed after", "Decided differently"], rows)
    if flags.changes:
        write_file(flags.changes, to_csv(changes.comments(with_text=True)))
    return tuned
