"""toxaudit import and toxaudit add"""

import dataclasses
from pathlib import Path
from typing import Annotated

import typer

from toxaudit.audit.thresholds import EVERY
from toxaudit.cli import options as opt
from toxaudit.cli.console import Terminal, say
from toxaudit.cli.file_options import ColumnFlags, FileFlags, JoinFlags, ScoreFlags
from toxaudit.cli.live_options import LiveFlags
from toxaudit.data.joining import JoinBy
from toxaudit.errors import UserError
from toxaudit.importing.appending import append_file
from toxaudit.importing.live import add_live
from toxaudit.importing.pretrained import PretrainedModel, add_pretrained
from toxaudit.importing.tables import ImportRequest, ScoresFile, add_scores, add_terms, import_file
from toxaudit.importing.thresholds import store_thresholds
from toxaudit.store.workspace import Workspace, default_run_name
from toxaudit.text.terms import load_lexicon


def import_(
    file: Annotated[Path, typer.Argument(help="CSV, TSV, Excel, Parquet, JSON or JSON Lines, gzipped or not.")],
    scores: ScoreFlags,
    columns: ColumnFlags,
    reading: FileFlags,
    run: Annotated[str | None, typer.Option(help="The new run's name. Otherwise the file's.")] = None,
    flagged_only: Annotated[
        bool, typer.Option("--flagged-only", help="The file holds only flagged or reported comments.")
    ] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Discard any run of that name.")] = False,
    append: Annotated[
        bool, typer.Option("--append", help="Add these rows, or their labels, to the run. Its flags are remembered.")
    ] = False,
    home: opt.Home = None,
) -> None:
    request = ImportRequest(
        reading.at(file),
        default_run_name(file.name) if run is None else run,
        scores.request,
        columns.columns,
        columns.terms,
        flagged_only,
        replace,
        thresholds=scores.thresholds,
    )
    with Terminal() as terminal:
        made = (append_file if append else import_file)(Workspace(home), request, terminal)
    if made.models and made.manifest.timezone and append:
        say(f"Run '{made.name}' is ready. Next: toxaudit monitor {made.name} --out trends")
    elif made.models:
        say(f"Run '{made.name}' is ready. Next: toxaudit audit {made.name} --out audit, or toxaudit app")
    else:
        say(f"Run '{made.name}' is ready, with no scores yet. Next: toxaudit add {made.name} --help")


def add(
    target: opt.RunFlags,
    scores: ScoreFlags,
    columns: JoinFlags,
    reading: FileFlags,
    live: LiveFlags,
    scores_file: Annotated[Path | None, typer.Option(help="A table of scores, or a vendor's saved replies.")] = None,
    join: Annotated[JoinBy | None, typer.Option(help="Otherwise by id, then by exact text.")] = None,
    checkpoint: Annotated[str | None, typer.Option(help="A Hugging Face classifier: an id or a folder.")] = None,
    multi_label: Annotated[
        bool, typer.Option("--multi-label", help="Its outputs are independent, though its config does not say so.")
    ] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Replace a model of the same name.")] = False,
    toxic_values: Annotated[str | None, typer.Option(help="The same as --toxic-output.")] = None,
) -> None:
    workspace, run, terms = Workspace(target.home), target.run, columns.terms
    scores = dataclasses.replace(scores, toxic_output=scores.toxic_output or toxic_values)
    called = live.request(scores)
    given = sum(map(bool, (scores_file, checkpoint, called, terms)))
    if given > 1 or not (given or scores.threshold):
        raise UserError(
            "Say what to add with one of --scores-file, --checkpoint, --function, --endpoint and --terms, "
            "or --threshold alone."
        )
    with Terminal() as terminal:
        if scores_file:
            source = ScoresFile(reading.at(scores_file), scores.request, columns.columns, join, scores.thresholds)
            add_scores(workspace, run, source, terminal, replace=replace)
        elif called:
            add_live(workspace, run, called, terminal, replace=replace)
        elif checkpoint:
            model = PretrainedModel(checkpoint, scores.name, scores.toxic_output, multi_label, scores.thresholds)
            add_pretrained(workspace, run, model, terminal, replace=replace)
        else:
            if thresholds := scores.thresholds:
                if scores.name and EVERY in thresholds:
                    thresholds[scores.name] = thresholds.pop(EVERY)
                store_thresholds(workspace, run, thresholds, terminal)
            if terms:
                add_terms(workspace, run, load_lexicon(terms), terminal)
        terminal.say(f"Run '{run}' is updated.")
