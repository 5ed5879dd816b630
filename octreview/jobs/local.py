"""A run in a child process of this computer."""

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
        self.device, self._run = device, run
        self._deadline: float | None = None
        # Forking is unsafe beside threads and CUDA, and Windows has only this method.
        context = multiprocessing.get_context("spawn")
        self._process = context.Process(target=in_child_process, args=(run.path, device))
        self._process.start()

    def ending(self) -> str | None:
        """None while it runs; then why it ended, or nothing if the run has recorded that itself."""
        if not (code := self._process.exitcode):
            return None if code is None else ""
        if code == KILLED:
            return f"The system ended the run, as it does when memory runs out. {LESS_MEMORY}"
        how = signal.strsignal(-code) if -signal.NSIG < code < 0 else last_line(self._run.errors) or f"code {code}"
        return f"The training process crashed ({how}). errors.log in the run's folder has what it last wrote."

    def cancel(self) -> None:
        self._deadline = self._deadline or time.monotonic() + CANCEL_GRACE_S
        if time.monotonic() >= self._deadline:
            self.let_go()

    def let_go(self) -> None:
        """A run may be killed at any moment, and resumes from its last checkpoint."""
        self._process.kill()
        self._process.join()
