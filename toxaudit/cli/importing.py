"""toxaudit import and toxaudit add"""

from pathlib import Path
from typing import Annotated

import typer

from toxaudit.cli import options as opt
from toxaudit.cli.console import Terminal
from toxaudit.data.joining import JoinBy
from toxaudit.data.scores import ScoreRequest
from toxaudit.data.tables import TableFile
from toxaudit.errors import UserError
from toxaudit.importing.pretrained import Checkpoint, add_checkpoint
from toxaudit.importing.tables import ImportRequest, ScoresFile, add_scores, add_terms, import_file
from toxaudit.store.workspace import Workspace, default_run_name
from toxaudit.text.terms import load_lexicon


def import_(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="CSV, TSV, Excel, Parquet, JSON or JSON Lines, gzipped or not.")],
    run: Annotated[str | None, typer.Option(help="The new run's name. Otherwise the file's.")] = None,
    scores: opt.Scores = None,
    score_kind: opt.Kind = "probability",
    maximum: opt.Maximum = False,
    name: opt.Name = None,
    toxic_output: opt.ToxicOutput = None,
    flagged_only: Annotated[
        bool, typer.Option("--flagged-only", help="The file holds only flagged or reported comments.")
    ] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Discard any run of that name.")] = False,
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
    """Make a run from a file of comments, labels and other people's scores."""
    request = ImportRequest(
        TableFile(file, encoding, sheet),
        default_run_name(file.name) if run is None else run,
        ScoreRequest(opt.split(scores), score_kind, name, maximum, toxic_output),
        opt.columns_of(context),
        terms,
        flagged_only,
        replace,
    )
    with Terminal() as terminal:
        made = import_file(Workspace(home), request, terminal)
        step = f"audit {made.name} --out audit, or toxaudit app" if made.models else f"add {made.name} --help"
        terminal.say(
            f"Run '{made.name}' is ready{'' if made.models else ', with no scores yet'}. Next: toxaudit {step}"
        )


def add(
    context: typer.Context,
    run: opt.RunName,
    scores_file: Annotated[Path | None, typer.Option(help="A table of scores, or a vendor's saved replies.")] = None,
    scores: opt.Scores = None,
    score_kind: opt.Kind = "probability",
    maximum: opt.Maximum = False,
    join: Annotated[JoinBy | None, typer.Option(help="Otherwise by id, then by exact text.")] = None,
    checkpoint: Annotated[str | None, typer.Option(help="A Hugging Face classifier: an id or a folder.")] = None,
    toxic_output: opt.ToxicOutput = None,
    multi_label: Annotated[
        bool, typer.Option("--multi-label", help="Its outputs are independent, though its config does not say so.")
    ] = False,
    name: opt.Name = None,
    replace: Annotated[bool, typer.Option("--replace", help="Replace a model of the same name.")] = False,
    terms: opt.Terms = None,
    id_column: opt.IdColumn = None,
    text_column: opt.TextColumn = None,
    label_column: opt.LabelColumn = None,
    encoding: opt.Encoding = None,
    sheet: opt.Sheet = None,
    home: opt.Home = None,
) -> None:
    """Add a model's scores, a Hugging Face classifier or groups to a run."""
    if sum(map(bool, (scores_file, checkpoint, terms))) != 1:
        raise UserError("Say what to add with one of --scores-file, --checkpoint and --terms.")
    workspace = Workspace(home)
    with Terminal() as terminal:
        if scores_file:
            request = ScoreRequest(opt.split(scores), score_kind, name, maximum, toxic_output)
            source = ScoresFile(TableFile(scores_file, encoding, sheet), request, opt.columns_of(context), join)
            add_scores(workspace, run, source, terminal, replace=replace)
        elif checkpoint:
            add_checkpoint(
                workspace, run, Checkpoint(checkpoint, name, toxic_output, multi_label), terminal, replace=replace
            )
        elif terms:
            add_terms(workspace, run, load_lexicon(terms), terminal)
        terminal.say(f"Run '{run}' is updated.")
