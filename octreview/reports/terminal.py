"""Tables on standard output; progress and notices on standard error."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import rich.progress
from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.table import Column, Table

from octreview.reports.figures import Rows, counted
from octreview.scans.corrections import ListingNotes
from octreview.support.parallel import Progress

LOG_EVERY_S = 10


def say(message: str) -> None:
    print(message, file=sys.stderr)


def say_findings(findings: ListingNotes) -> None:
    for line in [*(f"Labels and patients come from {name}." for name in findings.tables), *findings.warnings]:
        say(line)
    if skipped := sum(own.count for own in findings.skipped.values()):
        say(f"Skipped as no B-scan: {counted(skipped, 'item')}; `octreview scan` says why.")


def say_left_out(count: int) -> None:
    if count:
        say(f"Left out {counted(count, 'scan')} with no label or unreadable; `octreview scan` lists them.")


def print_table(rows: Rows) -> None:
    first, *rest = rows[0]
    table = Table(first, *(Column(name, justify="right") for name in rest), box=SIMPLE_HEAD)
    for row in rows[1:]:
        table.add_row(*row)
    # As wide as it needs: a figure cut short would be worse than a wrapped line.
    Console(markup=False, emoji=False, width=500).print(table)


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """A bar in a terminal; in a log file, a line now and then."""
    if not sys.stderr.isatty():
        due = time.monotonic() + LOG_EVERY_S

        def log(task: str, done: int, total: int) -> None:
            nonlocal due
            if time.monotonic() >= due:
                due = time.monotonic() + LOG_EVERY_S
                say(f"{task}: {done:,} of {total:,}")

        yield log
        return
    columns = (*rich.progress.Progress.get_default_columns(), rich.progress.MofNCompleteColumn())
    with rich.progress.Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as bars:
        tasks: dict[str, rich.progress.TaskID] = {}

        def draw(task: str, done: int, total: int) -> None:
            if task not in tasks:
                tasks[task] = bars.add_task(task)
            bars.update(tasks[task], completed=done, total=total, visible=done < total)

        yield draw
