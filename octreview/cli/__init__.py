"""The `octreview` command. Each command imports what it needs, so that none pays for torch or Qt unasked."""

import io
import sys
from collections.abc import Sequence
from difflib import get_close_matches
from importlib.metadata import version
from pathlib import Path

import typer

from octreview.cli import check, readers, report, scans, scores, training, window
from octreview.errors import UserError
from octreview.reports.terminal import say
from octreview.support.crash_log import as_user_error

app = typer.Typer(
    help="Classify, review and grade retinal OCT. `octreview [PATH]` opens the window.",
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("open")(window.open_window)
for function in (
    *(scans.scan, scans.predict, scans.split, training.train, training.adapt, training.study, training.resume),
    *(scores.evaluate, scores.compare, readers.grades, readers.agreement, report.report, check.check),
):
    app.command()(function)


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a class name may not fit the terminal's encoding
    words = list(sys.argv[1:] if arguments is None else arguments)
    command = typer.main.get_group(app)
    try:
        if words == ["--version"]:
            print(f"octreview {version('octreview')}")
            return 0
        if not words or words[0] not in (*command.commands, "-h", "--help"):
            if words and not Path(words[0]).exists() and (meant := get_close_matches(words[0], command.commands, 1)):
                raise UserError(f"{words[0]} is neither a command nor a folder. Did you mean `{meant[0]}`?")
            words.insert(0, "open")
        return command.main(words, "octreview", standalone_mode=False) or 0
    except typer.TyperException as error:
        message, status = f"{error.format_message().rstrip('.')}. See `octreview {words[0]} --help`.", 2
    except Exception as error:
        message, status = str(as_user_error(error)), 1
    say(f"octreview: {message}")
    return status
