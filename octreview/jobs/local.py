"""A local attempt trains a run in a child process of this computer."""

import multiprocessing
import signal
import time
from contextlib import suppress
from pathlib import Path

from octreview.jobs.worker import LESS_MEMORY, in_child_process
from octreview.training.runs.run_folder import RunFolder

# A run looks for a cancel between its steps, but one step of scikit-learn can take minutes.
CANCEL_GRACE_S = 10
KILLED = -9  # SIGKILL, which Windows does not define


def last_line(log: Path) -> str:
    with suppress(OSError, IndexError):
        return log.read_text("utf-8", "replace").strip().splitlines()[-1]
    return ""


class LocalAttempt:
    def __init__(self, run: RunFolder, device: str) -> None:
        self.device = device
        self._run = run
        self._deadline: float | None = None
        # Forking is unsafe beside threads and CUDA, and Windows has only this method.
        context = multiprocessing.get_context("spawn")
        self._process = context.Process(target=in_child_process, args=(run.path, device))
        self._process.start()

    def ending(self) -> str | None:
        """Return None while it runs. Then return why it ended, or "" if the run has recorded that itself."""
        code = self._process.exitcode
        if code is None:
            return None
        if code == 0:
            return ""
        if code == KILLED:
            return f"The system ended the run, as it does when memory runs out. {LESS_MEMORY}"
        how = self._describe_crash(code)
        return f"The training process crashed ({how}). errors.log in the run's folder has what it last wrote."

    def _describe_crash(self, exit_code: int) -> str | None:
        if -signal.NSIG < exit_code < 0:
            return signal.strsignal(-exit_code)
        return last_line(self._run.errors) or f"code {exit_code}"

    def cancel(self) -> None:
        if self._deadline is None:
            self._deadline = time.monotonic() + CANCEL_GRACE_S
        if time.monotonic() >= self._deadline:
            self.release()

    def release(self) -> None:
        """Kill the process. That is safe at any moment, since the run resumes from its last checkpoint."""
        self._process.kill()
        self._process.join()
