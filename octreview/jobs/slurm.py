"""A run can be a Slurm job, submitted through submitit. Its folder must be on a disk that the nodes share."""

import math
import os
import re
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from octreview.errors import UserError
from octreview.jobs.worker import attempt
from octreview.models.pretrained import fetch_weights
from octreview.training.runs.run_folder import RunFolder, State

ASK_EVERY_S = 5
DEFAULTS = {"time": "1-00:00:00", "cpus-per-task": "4", "mem": "16G"}
TIME_FORMS = (
    r"(?P<minutes>\d{1,7})(:(?P<seconds>\d{1,7}))?",
    r"(?P<hours>\d{1,7}):(?P<minutes>\d{1,7}):(?P<seconds>\d{1,7})",
    r"(?P<days>\d{1,7})-(?P<hours>\d{1,7})(:(?P<minutes>\d{1,7})(:(?P<seconds>\d{1,7}))?)?",
)
ENDINGS = {
    "OUT_OF_MEMORY": "The job ran out of memory. Ask for more with the sbatch option mem.",
    "TIMEOUT": "The job reached its time limit. Resume it, or ask for more with the sbatch option time.",
    "CANCELLED": "The job was cancelled in Slurm.",
}
FINAL_STATES = {*ENDINGS, "COMPLETED", "FAILED", "NODE_FAIL", "BOOT_FAIL", "DEADLINE", "PREEMPTED", "GONE"}


def why_no_slurm() -> str:
    if not find_spec("submitit"):
        return "Slurm needs the extra `cluster`: pip install 'octreview[cluster]'."
    if not shutil.which("sbatch"):
        return "There is no sbatch here. Run this on the cluster's login node."
    return ""


def require_slurm() -> None:
    if problem := why_no_slurm():
        raise UserError(problem)


def check_slurm(run: RunFolder) -> None:
    """Refuse to resume a cluster's unfinished run on a computer that cannot reach Slurm."""
    if run.state().phase != "finished" and run.job.sbatch is not None:
        require_slurm()


@dataclass(frozen=True)
class OnNode:
    """This is what submitit calls on the node."""

    path: Path
    has_time_limit: bool = True

    def __call__(self) -> None:
        run = RunFolder(self.path)
        if not self.has_time_limit:
            # submitit's handler of this warning needs a time limit. Slurm still requeues a job that it pre-empts.
            signal.signal(signal.SIGUSR2, signal.SIG_IGN)
        # Torch would otherwise start a thread for every core of a node that does not fence its jobs in.
        os.environ.setdefault("OMP_NUM_THREADS", os.environ.get("SLURM_CPUS_PER_TASK", "1"))
        with suppress(UserError):  # it is in the run's state
            attempt(run, run.job.device, slurm_job=os.environ["SLURM_JOB_ID"])

    def checkpoint(self) -> Any:
        """submitit calls this to requeue a job that is pre-empted or out of time."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)


class SlurmAttempt:
    device = "slurm"

    def __init__(self, run: RunFolder) -> None:
        """Submit the run, unless Slurm already has it."""
        self._id = run.state().slurm_job or _submit(run)
        self._start_time = time.monotonic()
        self._cancelled = False

    def ending(self) -> str | None:
        """Return None while it is queued or runs. Then return why it ended, in case the run could not say so."""
        asked, states = _job_states(int(time.monotonic() / ASK_EVERY_S))
        if states is None or asked < self._start_time:
            return None
        state = states.get(self._id, "GONE")
        if state not in FINAL_STATES:
            return None
        return ENDINGS.get(state, f"Slurm job {self._id} ended ({state}). The folder slurm in the run has its output.")

    def cancel(self) -> None:
        if not self._cancelled:
            self._cancelled = subprocess.run(["scancel", self._id], capture_output=True).returncode == 0

    def release(self) -> None:
        """The job goes on without us, and the next supervisor finds it by its number."""


def _submit(run: RunFolder) -> str:
    check_slurm(run)
    import submitit

    if run.recipe.needs_imagenet:
        fetch_weights(run.recipe.network.backbone)  # nodes often have no network
    job = run.job
    options = dict(DEFAULTS)
    if job.device != "cpu":
        options["gres"] = "gpu:1"
    options.update(job.sbatch or {})
    minutes = minutes_of(options.pop("time"))
    # Options that are spelt as submitit spells its own replace those. The time is passed apart, or it would assume
    # five minutes: as the limit where none is given, and to tell a job that is pre-empted from one out of time.
    others = {key.replace("-", "_"): value for key, value in options.items() if value}
    executor = submitit.SlurmExecutor(run.path / "slurm")
    executor.update_parameters(job_name="octreview", time=minutes, additional_parameters=others)
    try:
        number = executor.submit(OnNode(run.path, has_time_limit=bool(minutes))).job_id
    except submitit.core.utils.FailedJobError as error:
        raise UserError(f"Slurm refused the job: {' '.join(str(error).split())}") from error
    if run.state().phase in ("waiting", "interrupted"):
        run.set_state(State(phase="waiting", slurm_job=number))
    return number


def minutes_of(limit: str) -> int | None:
    """Read a time limit in any of sbatch's forms. As in Slurm, 0 is no limit; None leaves it to the partition."""
    if not limit:
        return None
    if limit.upper() in ("UNLIMITED", "INFINITE"):
        return 0
    for form in TIME_FORMS:
        if match := re.fullmatch(form, limit):
            parts = {unit: int(digits) for unit, digits in match.groupdict().items() if digits}
            return math.ceil(timedelta(**parts) / timedelta(minutes=1))
    raise UserError(f"The sbatch option time is written as 90, 4:00:00 or 2-12:00:00; {limit!r} is not.")


@lru_cache(1)
def _job_states(period: int) -> tuple[float, dict[str, str] | None]:
    """Ask squeue once a period, and return the time with every job's state, or with None if Slurm does not answer.

    submitit would ask sacct, which needs an accounting database that not every cluster has.
    """
    asked = time.monotonic()
    answer = subprocess.run(["squeue", "--me", "--noheader", "--states=all", "--format=%i %T"], capture_output=True)
    if answer.returncode:
        return asked, None
    return asked, dict(line.split(maxsplit=1) for line in answer.stdout.decode().splitlines())
