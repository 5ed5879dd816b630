"""Starting runs as devices come free, and recording the end of those that could not do so themselves."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache

from octreview.errors import UserError
from octreview.jobs.local import LocalAttempt
from octreview.jobs.slurm import SlurmAttempt
from octreview.training.runs.run_folder import RunFolder, State

LOOK_EVERY_S = 0.25


def supervise(wanted: Callable[[], Sequence[RunFolder]], on_look: Callable[[], object] = lambda: None) -> None:
    """Returns once none of the runs that `wanted` gives is pending. Raises if not even a failure can be written,
    since that run would otherwise start again for ever."""
    attempts: dict[RunFolder, LocalAttempt | SlurmAttempt] = {}
    try:
        while True:
            for run, attempt in list(attempts.items()):
                if (ending := attempt.ending()) is not None:
                    del attempts[run]
                    _record_end(run, ending)
                elif run.wish() == "cancel":
                    attempt.cancel()
            waiting = [run for run in wanted() if run not in attempts and is_pending(run)]
            on_look()
            if not waiting and not attempts:
                return
            for run in waiting:
                try:
                    if started := _start(run, {attempt.device for attempt in attempts.values()}):
                        attempts[run] = started
                except UserError as error:
                    _record_end(run, str(error))
            time.sleep(LOOK_EVERY_S)
    finally:
        for attempt in attempts.values():
            attempt.let_go()


def is_pending(run: RunFolder) -> bool:
    with suppress(UserError):  # deleted or damaged, which its watcher reports
        return run.state().pending
    return False


def _start(run: RunFolder, busy: set[str]) -> LocalAttempt | SlurmAttempt | None:
    state, job = run.state(), run.job
    if state.phase == "running" and not state.slurm_job:
        return None  # in someone else's hands
    if run.wish() == "cancel" and not state.slurm_job:
        run.set_state(State(phase="cancelled"))
        return None
    if state.slurm_job or job.sbatch is not None:
        return SlurmAttempt(run)
    device = next((device for device in devices_for(job.device) if device not in busy), None)
    return LocalAttempt(run, device) if device else None


@cache
def devices_for(name: str) -> list[str]:
    """One run at a time has each."""
    if name not in ("auto", "cuda"):
        return [name]
    from octreview.inference.devices import available_devices

    available = available_devices()
    # Without a usable card, the run is left to choose its device, and to say why it is not the GPU.
    return [each for each in available if each.startswith("cuda")] or [available[0] if name == "auto" else name]


def _record_end(run: RunFolder, cause: str) -> None:
    if cause and is_pending(run) and ((state := run.state()).phase != "running" or state.slurm_job):
        run.set_state(State(phase="cancelled") if run.wish() == "cancel" else State(phase="failed", cause=cause))
