"""This is the `octreview` command. Each subcommand imports what it needs, so none loads torch or Qt in vain."""

import atexit
import gc
import io
import sys
from collections.abc import Sequence
from difflib import get_close_matches
from importlib.metadata import version
from pathlib import Path

import typer

from octreview.cli import (
    check,
    measure,
    models,
    outlines,
    readers,
    report,
    scans,
    scores,
    training,
    triage,
    validate,
    window,
)
from octreview.errors import UserError
from octreview.reports.terminal import say
from octreview.support.crash_log import as_user_error

app = typer.Typer(
    help="Classify, review and grade retinal OCT. `octreview [PATH]` opens the window.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # its tables cut option names short in 80 columns
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("open", short_help=window.open_window.__doc__)(window.open_window)
COMMANDS = (
    scans.scan,
    scans.predict,
    measure.measure,
    triage.triage,
    scans.split,
    training.train,
    training.adapt,
    training.study,
    training.resume,
    models.import_model,
    models.export_model,
    scores.evaluate,
    scores.compare,
    validate.validate,
    readers.form,
    readers.grades,
    readers.agreement,
    outlines.outlines,
    report.report,
    check.check,
)
for function in COMMANDS:
    app.command(short_help=function.__doc__)(function)  # or the list of commands would cut it short
USAGE_ERROR = 2  # an exit status
atexit.register(gc.freeze)  # or Python would search all of torch for garbage as it ends


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. Any error is one line, without a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a class name may not fit the terminal's encoding
    words = list(sys.argv[1:] if arguments is None else arguments)
    command = typer.main.get_group(app)
    try:
        if words == ["--version"]:
            print(f"octreview {version('octreview')}")
            return 0
        words = _with_command(words, list(command.commands))
        return command.main(words, "octreview", standalone_mode=False) or 0
    except typer.TyperException as error:
        say(f"octreview: {error.format_message().rstrip('.')}. See `octreview {words[0]} --help`.")
        return USAGE_ERROR
    except Exception as error:
        say(f"octreview: {as_user_error(error)}")
        return 1


def _with_command(words: list[str], commands: list[str]) -> list[str]:
    """Put `open` before arguments that name no command, unless they look like a mistyped one."""
    if not words:
        return ["open"]
    first = words[0]
    if first in (*commands, "-h", "--help"):
        return words
    similar = get_close_matches(first, commands, n=1)
    if similar and not Path(first).exists():
        raise UserError(f"{first} is neither a command nor a folder. Did you mean `{similar[0]}`?")
    return ["open", *words]
