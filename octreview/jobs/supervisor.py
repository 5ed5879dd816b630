"""The supervisor starts runs as devices come free, and records the end of those that could not do so themselves."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache

from octreview.errors import UserError
from octreview.jobs.local import LocalAttempt
from octreview.jobs.slurm import SlurmAttempt
from octreview.training.runs.run_folder import RunFolder, State

POLL_EVERY_S = 0.25
Attempt = LocalAttempt | SlurmAttempt


def supervise(list_runs: Callable[[], Sequence[RunFolder]], on_poll: Callable[[], object] | None = None) -> None:
    """Return once none of the listed runs is pending. Raise if not even a failure can be written, since that run
    would otherwise start again for ever."""
    attempts: dict[RunFolder, Attempt] = {}
    try:
        while True:
            _check_on(attempts)
            waiting = [run for run in list_runs() if run not in attempts and is_pending(run)]
            if on_poll:
                on_poll()
            if not waiting and not attempts:
                return
            for run in waiting:
                busy_devices = {attempt.device for attempt in attempts.values()}
                try:
                    if started := _start(run, busy_devices):
                        attempts[run] = started
                except UserError as error:
                    _record_end(run, str(error))
            time.sleep(POLL_EVERY_S)
    finally:
        for attempt in attempts.values():
            attempt.release()


def _check_on(attempts: dict[RunFolder, Attempt]) -> None:
    """Remove the attempts that have ended, and pass on any request to cancel."""
    for run, attempt in list(attempts.items()):
        ending = attempt.ending()
        if ending is not None:
            del attempts[run]
            _record_end(run, ending)
        elif run.requested_end() == "cancel":
            attempt.cancel()


def is_pending(run: RunFolder) -> bool:
    with suppress(UserError):  # deleted or damaged, which its watcher reports
        return run.state().pending
    return False


def _start(run: RunFolder, busy: set[str]) -> Attempt | None:
    state, job = run.state(), run.job
    if _is_trained_by_another_process(state):
        return None
    if run.requested_end() == "cancel" and not state.slurm_job:
        run.set_state(State(phase="cancelled"))
        return None
    if state.slurm_job or job.sbatch is not None:
        return SlurmAttempt(run)
    device = next((device for device in devices_for(job.device) if device not in busy), None)
    return LocalAttempt(run, device) if device else None


@cache
def devices_for(name: str) -> list[str]:
    """Return the devices that a job may get. Each takes one run at a time."""
    if name not in ("auto", "cuda"):
        return [name]
    from octreview.inference.devices import available_devices

    available = available_devices()
    if gpus := [device for device in available if device.startswith("cuda")]:
        return gpus
    # Without a usable card, the run is left to choose its device, and to say why it is not the GPU.
    return [available[0] if name == "auto" else name]


def _record_end(run: RunFolder, cause: str) -> None:
    if not cause or not is_pending(run) or _is_trained_by_another_process(run.state()):
        return
    if run.requested_end() == "cancel":
        run.set_state(State(phase="cancelled"))
    else:
        run.set_state(State(phase="failed", cause=cause))


def _is_trained_by_another_process(state: State) -> bool:
    return state.phase == "running" and not state.slurm_job
