"""toxaudit tune, toxaudit gate and toxaudit sample"""

from pathlib import Path
from typing import Annotated

import typer

from toxaudit.audit.audit import Audit, AuditSettings
from toxaudit.audit.comments import Changes
from toxaudit.audit.data import Evidence
from toxaudit.audit.operating_point import Policy, Traffic
from toxaudit.cli import options as opt
from toxaudit.cli.console import say, show_table
from toxaudit.data.scores import ScoreRequest
from toxaudit.data.tables import read_table
from toxaudit.data.writing import to_csv
from toxaudit.errors import UserError, validated
from toxaudit.files import write_file
from toxaudit.labelling.sampling import SampleRequest, label_sample
from toxaudit.policy import tuning
from toxaudit.policy.files import policy_json, read_policy
from toxaudit.policy.gate import gate as run_gate
from toxaudit.policy.limits import Limits
from toxaudit.report import gate_formats as gate_output
from toxaudit.report.summaries import daily_answer
from toxaudit.store.workspace import Workspace
from toxaudit.wording import percent, with_interval

GATE_EXITS = {"pass": 0, "fail": 1, "lacks evidence": 3}


def tune(
    run: opt.RunName,
    model: opt.Model,
    out: Annotated[Path, typer.Option(help="The policy file to write.")],
    max_fpr: Annotated[float | None, typer.Option(help="The most harmless comments flagged, overall.")] = None,
    max_group_fpr: Annotated[float | None, typer.Option(help="The same, in every group.")] = None,
    min_precision: Annotated[float | None, typer.Option(help="The least share of flags that are right.")] = None,
    review_share: Annotated[float | None, typer.Option(help="The most comments sent to review.")] = None,
    match: Annotated[str | None, typer.Option(help="Behave like this MODEL:THRESHOLD.")] = None,
    match_on: Annotated[tuning.MatchOn, typer.Option(help="flag_rate needs no labels.")] = "flag_rate",
    changes: Annotated[
        Path | None, typer.Option(help="With --match, a CSV of the comments decided differently.")
    ] = None,
    calibration: opt.CalibrationOption = None,
    policy: Annotated[Path | None, typer.Option(help="Start from this policy's calibration and traffic.")] = None,
    daily_volume: Annotated[float | None, typer.Option(help="Comments a day.")] = None,
    prevalence: Annotated[float | None, typer.Option(help="The share of real traffic that is toxic.")] = None,
    seconds_per_review: Annotated[float | None, typer.Option(help="A reviewer's time for one comment.")] = None,
    home: opt.Home = None,
) -> None:
    """Find the threshold that catches the most abuse within your limits, or that matches another model."""
    evidence = Evidence(Workspace(home).open(run))
    audit = Audit(evidence, AuditSettings((model,), calibration=calibration))
    start = audit.policy(model)
    if policy:
        saved = read_policy(policy, evidence.run)
        start = saved if saved.model == model and not calibration else audit.policy(model, traffic=saved)
    flags = {"daily_volume": daily_volume, "prevalence": prevalence, "seconds_per_review": seconds_per_review}
    given = {key: value for key, value in flags.items() if value is not None}
    start = start.model_copy(update=validated(Traffic, given, "Traffic").model_dump(exclude_unset=True))
    limits = Limits(max_fpr, max_group_fpr, min_precision, review_share)
    if match and limits != Limits():
        raise UserError("--match sets the threshold by itself. Give it or the limits, not both.")
    tuned = _match(evidence, start, match, match_on, changes) if match else _limit(evidence, start, limits)
    if tuned.policy.daily_volume and evidence.labelled:
        say(daily_answer(audit.daily(tuned.policy)))
    for caveat in (*evidence.caveats, *audit.with_settings(threshold=tuned.policy.threshold).warnings(model)):
        say(caveat)
    # A policy that misses its limits never takes the name that a pipeline would deploy.
    path = out if tuned.met else out.parent / f"{out.stem}.nearest{out.suffix}"
    write_file(path, policy_json(tuned.policy, evidence.run))
    say(f"Wrote {path}")
    raise typer.Exit(0 if tuned.met else 1)


def _limit(evidence: Evidence, start: Policy, limits: Limits) -> tuning.Tuned:
    tuned = tuning.tune(evidence, start, limits)
    say("\n".join(tuned.sentences))
    rows = [
        [on, group, limit, with_interval(*figure), verdict, note]
        for on, group, limit, *figure, verdict, note in tuned.checks.to_numpy()
    ]
    show_table(["Limit on", "Group", "Limit", "On the rows checked", "Verdict", "Note"], rows)
    return tuned


def _match(evidence: Evidence, start: Policy, match: str, on: tuning.MatchOn, out: Path | None) -> tuning.Tuned:
    name, _, threshold = match.rpartition(":")
    try:
        settings = AuditSettings((name,), float(threshold))
    except ValueError:
        raise UserError(f"Give --match as MODEL:THRESHOLD, such as vendor:0.8, not '{match}'.") from None
    audit = Audit(evidence, settings)
    audit.check()
    old = audit.policy(name)
    tuned = tuning.match(evidence, start, old, on)
    changes = Changes(evidence, old, tuned.policy)
    say("\n".join([*tuned.sentences, changes.sentence]))
    shares = ("removed_before", "removed_after", "changed")
    rows = [
        [row["group"], row["n"], *(percent(row[share]) for share in shares)] for _, row in changes.by_group.iterrows()
    ]
    show_table(["Group", "Comments", "Removed before", "Removed after", "Decided differently"], rows)
    if out:
        write_file(out, to_csv(changes.comments(with_text=True)))
    return tuned


def gate(
    run: opt.RunName,
    rules: Annotated[Path, typer.Option(help="A TOML file of rules.")],
    markdown: Annotated[Path | None, typer.Option(help="Also write the table as Markdown.")] = None,
    junit: Annotated[Path | None, typer.Option(help="Also write JUnit XML.")] = None,
    home: opt.Home = None,
) -> None:
    """Hold a model to rules. Exits 0 on a pass, 1 on a failure and 3 for lack of evidence."""
    outcome = run_gate(Evidence(Workspace(home).open(run)), rules)
    show_table(gate_output.HEADER, gate_output.rows(outcome))
    say("\n".join([*outcome.caveats, outcome.summary]))
    for path, render in ((markdown, gate_output.markdown), (junit, gate_output.junit)):
        if path:
            write_file(path, render(outcome))
    raise typer.Exit(GATE_EXITS[outcome.verdict])


def sample(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="Scored comments, with no labels needed.")],
    scores: Annotated[str, typer.Option(help="The score column.")],
    size: Annotated[int, typer.Option(min=1, help="How many comments you can label.")],
    out: Annotated[Path, typer.Option(help="The CSV file to write.")],
    threshold: Annotated[float, typer.Option(help="The threshold that you use or expect to.")] = 0.5,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same sample.")] = 0,
    score_kind: opt.Kind = "probability",
    maximum: opt.Maximum = False,
    text_column: opt.TextColumn = None,
    label_column: opt.LabelColumn = None,
    toxic_values: opt.ToxicValues = None,
    split_column: opt.SplitColumn = None,
    weight_column: opt.WeightColumn = None,
    stratum_column: opt.StratumColumn = None,
    group_columns: opt.GroupColumns = None,
    terms: opt.Terms = None,
    id_column: opt.IdColumn = None,
    encoding: opt.Encoding = None,
    sheet: opt.Sheet = None,
    home: opt.Home = None,
) -> None:
    """Draw the comments to label, stratified by score and group, with their weights."""
    if out.exists() and out.samefile(file):
        raise UserError("--out is the input file, which would be lost. Give another name.")
    request = ScoreRequest(opt.split(scores), score_kind, maximum=maximum)
    table = read_table(file, encoding, sheet)
    drawn = label_sample(table, SampleRequest(request, size, threshold, seed, opt.columns_of(context), terms))
    write_file(out, to_csv(drawn))
    say(f"Wrote {len(drawn):,} of {len(table):,} comments, from {drawn['stratum'].nunique()} strata, to {out}.")
    say("Fill in the labels and keep every row, even those left unlabelled. Then import it with the same column flags.")
