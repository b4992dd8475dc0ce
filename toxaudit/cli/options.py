"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from toxaudit.data.columns import Columns
from toxaudit.metrics.calibration import CalibrationName, ScoreKind


def _column(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Columns (the usual names need no flag)", show_default=False)


Home = Annotated[Path | None, typer.Option(help="The folder of runs. Otherwise TOXAUDIT_HOME, then ./runs.")]
RunName = Annotated[str, typer.Argument(metavar="RUN", help="The run's name.")]
Model = Annotated[str, typer.Option(help="The model's name.")]
Threshold = Annotated[float | None, typer.Option(help="Flag at this score or above.", show_default="0.5")]
CalibrationOption = Annotated[CalibrationName | None, typer.Option(help="Otherwise each model's own.")]
PolicyFile = Annotated[Path | None, typer.Option(help="A policy file, which sets model, calibration and threshold.")]
Resamples = Annotated[int, typer.Option(min=0, max=100_000, help="For the bootstrap. 0 keeps only closed forms.")]
Models = Annotated[str | None, typer.Option(help="Only these models, separated by commas.")]
Groups = Annotated[str | None, typer.Option(help="Only these groups, separated by commas.")]
Intersect = Annotated[list[str] | None, typer.Option(help="Also audit an intersection: black,female.")]
Baseline = Annotated[str | None, typer.Option(help="Compare every other model with this one.")]

Scores = Annotated[str | None, typer.Option(help="Score columns, separated by commas. Each becomes a model.")]
Kind = Annotated[ScoreKind, typer.Option(help="What the scores are.")]
Name = Annotated[str | None, typer.Option(help="The model's name, when there is one model.")]
Maximum = Annotated[bool, typer.Option("--max", help="Combine the score columns into one model, by their maximum.")]
ToxicOutput = Annotated[str | None, typer.Option(help="The classifier's label that means toxic.")]

TextColumn = Annotated[str | None, _column("The comment.")]
LabelColumn = Annotated[str | None, _column("The truth. A number is toxic at 0.5 or more.")]
ToxicValues = Annotated[str | None, _column("The labels that mean toxic. Every other label is harmless.")]
GroupColumns = Annotated[str | None, _column("Yes/no, fraction, category or list columns.")]
Terms = Annotated[str | None, _column("Add groups from identity terms: a file, 'default' or 'paper'.")]
IdColumn = Annotated[str | None, _column("The comment's id.")]
SplitColumn = Annotated[str | None, _column("train, validation or test.")]
WeightColumn = Annotated[str | None, _column("How many comments each row stands for.")]
StratumColumn = Annotated[str | None, _column("The stratum that each row was drawn from.")]
Encoding = Annotated[str | None, _column("The file's encoding, if not UTF-8, UTF-16 or Windows-1252.")]
Sheet = Annotated[str | None, _column("The sheet of a workbook that has several.")]


def split(names: str | None) -> tuple[str, ...]:
    return tuple(name.strip() for name in (names or "").split(",") if name.strip())


def columns_of(context: typer.Context) -> Columns:
    """Whichever column flags the command takes."""
    given = context.params
    roles = {role: given.get(f"{role}_column") for role in ("text", "label", "id", "split", "weight", "stratum")}
    return Columns(toxic_values=split(given.get("toxic_values")), groups=split(given.get("group_columns")), **roles)
