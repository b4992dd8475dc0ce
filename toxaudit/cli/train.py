"""toxaudit train"""

import os
from typing import Annotated, Any

import typer

from toxaudit.audit.audit import Audit, AuditSettings
from toxaudit.audit.data import Evidence
from toxaudit.cli import options as opt
from toxaudit.cli.audit import summarise
from toxaudit.cli.console import Terminal, say
from toxaudit.store.workspace import Workspace
from toxaudit.text.cleaning import Cleaning
from toxaudit.text.subjectivity import SubjectivitySource
from toxaudit.training import train as workflow
from toxaudit.training.methods import method_names
from toxaudit.training.settings import Settings


def _setting(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Training (each overrides the recipe)", show_default=False)


def train(
    context: typer.Context,
    data: Annotated[str | None, typer.Option(help="A file, 'jigsaw' or 'stormfront'. Otherwise the demo.")] = None,
    run: Annotated[str | None, typer.Option(help="The run's name. Otherwise the data's.")] = None,
    recipe: Annotated[str | None, typer.Option(help="calibration-study, ss-bert or a TOML file.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Use a seeded sample of this many rows.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Discard the run if it holds other rows.")] = False,
    methods: Annotated[str | None, _setting(f"Any of {', '.join(method_names())}; or all.")] = None,
    encoder: Annotated[str | None, _setting("A Hugging Face id or a folder. Otherwise by hardware.")] = None,
    seeds: Annotated[int | None, _setting("Train each model this many times.")] = None,
    tag: Annotated[str | None, _setting("Ends the models' names, to keep them beside others of their method.")] = None,
    epochs: Annotated[int | None, _setting("Passes over the training rows.")] = None,
    batch_size: Annotated[int | None, _setting("Comments a step.")] = None,
    learning_rate: Annotated[float | None, _setting("Otherwise 1e-4 for small encoders, 2e-5 for large.")] = None,
    max_tokens: Annotated[int | None, _setting("Where a long comment is cut.")] = None,
    cleaning: Annotated[Cleaning | None, _setting("What is removed before a model reads a comment.")] = None,
    calibration: opt.CalibrationOption = None,
    model_terms: Annotated[
        str | None, _setting("The models' own identity terms: 'paper', 'default' or a file.")
    ] = None,
    subjectivity: Annotated[SubjectivitySource | None, _setting("The lexicon for ss and so.")] = None,
    mask_terms: Annotated[bool | None, _setting("Hide identity terms from the subjectivity score.")] = None,
    text_column: opt.TextColumn = None,
    label_column: opt.LabelColumn = None,
    toxic_values: opt.ToxicValues = None,
    group_columns: opt.GroupColumns = None,
    terms: opt.Terms = None,
    id_column: opt.IdColumn = None,
    split_column: opt.SplitColumn = None,
    weight_column: opt.WeightColumn = None,
    stratum_column: opt.StratumColumn = None,
    encoding: opt.Encoding = None,
    sheet: opt.Sheet = None,
    home: opt.Home = None,
) -> None:
    """Train and cache models. The same command again resumes, or does nothing."""
    settings = {key: value for key, value in context.params.items() if key in Settings.model_fields}
    settings["methods"] = None if methods is None else opt.split(methods)
    request = workflow.TrainRequest(
        data, run, recipe, settings, opt.columns_of(context), terms, encoding, sheet, limit, replace
    )
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        _train(Workspace(home), request)
        return
    from toxaudit.training.distributed import Team

    with Team.joined() as team:
        if team.leads:
            say(f"Training on {team.size} processes, which share each batch.")
            _train(Workspace(home), request)
        else:
            team.assist()


def _train(workspace: Workspace, request: workflow.TrainRequest) -> None:
    with Terminal() as terminal:
        trained = workflow.train(workspace, request, terminal)
    evidence = Evidence(trained)
    if len(evidence.test_rows):
        audit = Audit(evidence, AuditSettings(resamples=0))
        summarise(audit.metrics(["auc", "fpr", "fnr"]), audit.findings())
    say(f"Run '{trained.name}' is ready. Next: toxaudit app, or toxaudit audit {trained.name} --out audit")
