"""A run as a Slurm job, submitted through submitit. The run's folder must be on a disk that the nodes share."""

import os
import shutil
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from octreview.errors import UserError
from octreview.jobs.worker import attempt
from octreview.models.pretrained import fetch_weights
from octreview.training.run_folder import RunFolder, State

ASK_EVERY_S = 5
DEFAULTS = {"time": "1-00:00:00", "cpus-per-task": "4", "mem": "16G"}
ENDINGS = {
    "OUT_OF_MEMORY": "The job ran out of memory. Ask for more with the sbatch option mem.",
    "TIMEOUT": "The job reached its time limit. Resume it, or ask for more with the sbatch option time.",
    "CANCELLED": "The job was cancelled in Slurm.",
}
OVER = {*ENDINGS, "COMPLETED", "FAILED", "NODE_FAIL", "BOOT_FAIL", "DEADLINE", "PREEMPTED", "GONE"}


def why_no_slurm() -> str:
    if not find_spec("submitit"):
        return "Slurm needs the extra `cluster`: pip install 'octreview[cluster]'."
    return "" if shutil.which("sbatch") else "There is no sbatch here. Run this on the cluster's login node."


def check_slurm(run: RunFolder) -> None:
    """Refuses to take up a cluster's unfinished run on a computer that cannot reach Slurm."""
    if run.state().phase != "finished" and run.job.sbatch is not None and (problem := why_no_slurm()):
        raise UserError(problem)


@dataclass(frozen=True)
class OnNode:
    path: Path

    def __call__(self) -> None:
        run = RunFolder(self.path)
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
        self._since, self._cancelled = time.monotonic(), False

    def ending(self) -> str | None:
        """None while it is queued or runs; then why it ended, for a run that could not say so itself."""
        asked, states = _states(int(time.monotonic() / ASK_EVERY_S))
        if states is None or asked < self._since or (state := states.get(self._id, "GONE")) not in OVER:
            return None
        return ENDINGS.get(state, f"Slurm job {self._id} ended ({state}). The folder slurm in the run has its output.")

    def cancel(self) -> None:
        if not self._cancelled:
            self._cancelled = subprocess.run(["scancel", self._id], capture_output=True).returncode == 0

    def let_go(self) -> None:
        """The job goes on without us, and the next supervisor finds it by its number."""


def _submit(run: RunFolder) -> str:
    check_slurm(run)
    import submitit

    if run.recipe.needs_imagenet:
        fetch_weights(run.recipe.network.backbone)  # nodes often have no network
    job = run.job
    options = DEFAULTS | ({} if job.device == "cpu" else {"gres": "gpu:1"}) | (job.sbatch or {})
    executor = submitit.SlurmExecutor(run.path / "slurm")
    # These options come last in the script, where they win over submitit's own defaults.
    executor.update_parameters(job_name="octreview", additional_parameters={k: v for k, v in options.items() if v})
    try:
        number = executor.submit(OnNode(run.path)).job_id
    except submitit.core.utils.FailedJobError as error:
        raise UserError(f"Slurm refused the job: {' '.join(str(error).split())}") from error
    if run.state().phase in ("waiting", "interrupted"):
        run.set_state(State(phase="waiting", slurm_job=number))
    return number


@lru_cache(1)
def _states(period: int) -> tuple[float, dict[str, str] | None]:
    """One question a period for all jobs; None if Slurm does not answer. submitit would ask sacct, which needs an
    accounting database that not every cluster has."""
    asked = time.monotonic()
    answer = subprocess.run(["squeue", "--me", "--noheader", "--states=all", "--format=%i %T"], capture_output=True)
    lines = answer.stdout.decode().splitlines()
    return asked, None if answer.returncode else dict(line.split(maxsplit=1) for line in lines)
