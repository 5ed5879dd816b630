"""An attempt trains a run until it ends, and records in its folder how it ended."""

import faulthandler
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from octreview.errors import UserError, cause_of, is_out_of_any_memory, is_out_of_memory
from octreview.jobs.starter_comparison import compare_with_starter
from octreview.reports.figures import Rows
from octreview.support.crash_log import log_unexpected
from octreview.support.parallel import Progress, no_progress
from octreview.training.runs.events import Cancelled, RunLog
from octreview.training.runs.labels import label_changes
from octreview.training.runs.run_folder import RunFolder, State

if TYPE_CHECKING:
    from octreview.training.run import Finished

LESS_MEMORY = "Close other programs and resume, or train again with a smaller schedule.batch_size."
NICENESS = 10


def attempt(
    run: RunFolder,
    device: str,
    progress: Progress = no_progress,
    say: Callable[[str], object] | None = None,
    slurm_job: str = "",
) -> tuple["Finished", list[Rows]]:
    """Return the result, with the tables of a cross-validation. Any failure comes out as a `UserError`."""
    with run.locked():
        state = run.state()
        if not state.pending:
            raise UserError(f"{run.path} is already {state.phase}.")
        try:
            run.set_state(State(phase="running", slurm_job=slurm_job))
            finished, tables = _train_and_report(RunLog(run, progress, say), device)
        except Cancelled:
            run.set_state(State(phase="cancelled"))
            raise
        except Exception as error:
            if not run.resumable:  # its state would make a new folder, in the way of putting the old one back
                raise UserError(f"The run's folder {run.path} is gone. Put it back, and then resume.") from error
            cause = _cause(error, run)
            with suppress(UserError):
                run.set_state(State(phase="failed", cause=cause))
            raise UserError(cause) from error
        run.set_state(State(phase="finished"))
    return finished, tables


def _train_and_report(log: RunLog, device: str) -> tuple["Finished", list[Rows]]:
    log.progress("Starting", 0, 0)  # before the slow imports
    from octreview.reports.studies.cross_validation import write_report
    from octreview.training.run import train

    finished = train(log, device)
    # A study's tables say this once for all its runs.
    label_notice = "" if log.run.job.in_study else label_changes([log.run]).notice
    if label_notice:
        log.event("labels", notice=label_notice)
        log.note(label_notice)
    if finished.model:
        if not finished.model.card.is_segmenter:
            compare_with_starter(finished.model, log, device)
        return finished, []
    return finished, write_report(log.run, finished.fold_predictions, finished.patients_may_overlap, label_notice)


def _cause(error: Exception, run: RunFolder) -> str:
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename or run.path}: {cause_of(error)}."
    if is_out_of_any_memory(error):
        return f"The {'GPU' if is_out_of_memory(error) else 'computer'} ran out of memory. {LESS_MEMORY}"
    return log_unexpected(error)


def in_child_process(path: Path, device: str) -> None:
    """Train at low priority, with standard error in the run's folder, and never outlive the supervisor."""
    run = RunFolder(path)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the supervisor's to handle
    threading.Thread(target=_end_with_parent, daemon=True).start()
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")  # threads that spin would take the cores from prediction
    if hasattr(os, "nice"):
        os.nice(NICENESS)
    with run.errors.open("ab") as errors:
        os.dup2(errors.fileno(), 2)
    faulthandler.enable()
    try:
        attempt(run, device)
    except UserError as error:
        if run.state().pending:
            sys.exit(str(error))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
