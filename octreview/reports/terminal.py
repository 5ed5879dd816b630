"""Tables go to standard output, and progress and notices to standard error."""

import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import rich.progress
from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.table import Column, Table

from octreview.reports.figures import Rows
from octreview.scans.corrections import ListingNotes
from octreview.support.parallel import Progress
from octreview.support.text import counted

LOG_EVERY_S = 10


def say(message: str) -> None:
    print(message, file=sys.stderr)


def say_findings(findings: ListingNotes) -> None:
    for name in findings.tables:
        say(f"Labels and patients come from {name}.")
    for warning in findings.warnings:
        say(warning)
    if skipped := sum(kind.count for kind in findings.skipped.values()):
        say(f"Skipped as no B-scan: {counted(skipped, 'item')}; `octreview scan` says why.")


def say_left_out(count: int) -> None:
    if count:
        say(f"Left out {counted(count, 'scan')} with no label or unreadable; `octreview scan` lists them.")


def say_written(out: Path, statuses: Counter[str], rows: str = "") -> None:
    """Say how many rows of a table are not ok. `rows` counts them in words, if they are not scans."""
    summary = rows or counted(statuses.total(), "scan")
    others = ", ".join(f"{count:,} {status}" for status, count in sorted(statuses.items()) if status != "ok")
    if others:
        summary += f", {others} (see the status column)"
    say(f"Wrote {out}: {summary}.")


def print_table(rows: Rows) -> None:
    _console().print(_table(rows))


def table_text(rows: Rows) -> str:
    console = _console(force_terminal=False)
    with console.capture() as capture:
        console.print(_table(rows))
    return "\n".join(line.rstrip() for line in capture.get().splitlines())


def _table(rows: Rows) -> Table:
    """A row of one cell is a heading for those below it."""
    header, *body = rows
    number_columns = [Column(name, justify="right") for name in header[1:]]
    table = Table(header[0], *number_columns, box=SIMPLE_HEAD)
    indent = ""
    for first, *cells in body:
        table.add_row(indent + first if cells else first, *cells)
        if not cells:
            indent = "  "
    return table


def _console(force_terminal: bool | None = None) -> Console:
    # As wide as it needs: a figure cut short would be worse than a wrapped line.
    return Console(markup=False, emoji=False, width=500, force_terminal=force_terminal, force_jupyter=False)


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """Show progress as a bar in a terminal, and as a line now and then in a log file."""
    if sys.stderr.isatty():
        with _progress_bars() as draw:
            yield draw
    else:
        yield _progress_log()


def _progress_log() -> Progress:
    due = time.monotonic() + LOG_EVERY_S

    def log(task: str, done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + LOG_EVERY_S
            say(f"{task}: {done:,} of {total:,}")

    return log


@contextmanager
def _progress_bars() -> Iterator[Progress]:
    columns = (*rich.progress.Progress.get_default_columns(), rich.progress.MofNCompleteColumn())
    with rich.progress.Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as bars:
        tasks: dict[str, rich.progress.TaskID] = {}

        def draw(task: str, done: int, total: int) -> None:
            if task not in tasks:
                tasks[task] = bars.add_task(task)
            bars.update(tasks[task], completed=done, total=total, visible=done < total)

        yield draw
