"""The command line. A user's mistake exits 2 with one message."""

import errno
import io
import sys
from collections.abc import Callable, Sequence

import typer
from safetensors import SafetensorError

from toxaudit.cli import audit, compare, explain, gate, importing, monitor, runs, sample, score, train, tune
from toxaudit.cli.console import say
from toxaudit.cli.groups import with_option_groups
from toxaudit.errors import UserError

app = typer.Typer(
    help="See who a toxicity classifier hurts, how often, and how sure that is.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
)
COMMANDS: dict[str, Callable[..., None]] = {
    "train": train.train,
    "import": importing.import_,
    "add": importing.add,
    "audit": audit.audit,
    "compare": compare.compare,
    "monitor": monitor.monitor,
    "probe": explain.probe,
    "errors": explain.errors,
    "suite": explain.suite,
    "tune": tune.tune,
    "gate": gate.gate,
    "sample": sample.sample,
    "score": score.score,
    "report": audit.report,
    "runs": runs.runs,
    "export": runs.export,
}
for name, command in COMMANDS.items():
    app.command(name)(with_option_groups(command))
app.command("app", context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(runs.dashboard)


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every terminal can show every comment
    try:
        app(arguments, prog_name="toxaudit")
    except (UserError, OSError, SafetensorError) as error:
        message = f"Error: {error}"
        # safetensors gives no errno, only the system's words.
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or "No space left" in str(error):
            message += " The disk is full. Finished work is safe: free some space and run the same command again."
        say(message, style="red", stderr=True)
        sys.exit(2)
