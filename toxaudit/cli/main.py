"""The command line. A user's mistake exits 2 with one message."""

import errno
import io
import sys
from collections.abc import Sequence

import typer
from safetensors import SafetensorError

from toxaudit.cli import audit, explain, importing, policy, runs, score, train
from toxaudit.cli.console import say
from toxaudit.errors import UserError

app = typer.Typer(
    help="See who a toxicity classifier hurts, how often, and how sure that is.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
)
app.command()(train.train)
app.command("import")(importing.import_)
app.command()(importing.add)
app.command()(audit.audit)
app.command()(explain.probe)
app.command()(explain.errors)
app.command()(explain.suite)
app.command()(policy.tune)
app.command()(policy.gate)
app.command()(policy.sample)
app.command()(score.score)
app.command()(audit.report)
app.command()(runs.runs)
app.command()(runs.export)
app.command("app", context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(runs.dashboard)


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every terminal can show every comment
    try:
        app(arguments, prog_name="toxaudit")
    except (UserError, OSError, SafetensorError) as error:
        full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or "No space left" in str(error)
        advice = " The disk is full. Finished work is safe: free some space and run the same command again." * full
        say(f"Error: {error}{advice}", style="red", stderr=True)
        sys.exit(2)
