"""A run's log has one JSON object a line. It is appended to as things happen, so another process can follow it."""

import json
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from octreview.errors import UserError
from octreview.support.parallel import Progress
from octreview.training.runs.run_folder import RunFolder

PROGRESS_EVERY_S = 0.5


class Cancelled(UserError):
    def __init__(self) -> None:
        super().__init__("The run was cancelled.")


class _FirstReport(NamedTuple):
    task: str
    time: float
    done: int


class RunLog:
    """Every step of a run reports here, so this is also where the user's request to stop or cancel is noticed."""

    def __init__(self, run: RunFolder, progress: Progress, say: Callable[[str], object] | None) -> None:
        self.run = run
        self.stopped_early = False
        self._progress = progress
        self._say = say
        self._start_time = time.monotonic()
        self._next_progress_time = 0.0
        self._first_report = _FirstReport("", 0.0, 0)  # of the current task, whose speed is measured from it
        if run.events.exists() and not run.events.read_bytes().endswith(b"\n"):
            self._append("")  # a kill or a full disk cut the last line short

    def event(self, kind: str, **fields: Any) -> None:
        seconds = round(time.monotonic() - self._start_time, 2)
        self._append(json.dumps({"event": kind, "seconds": seconds, **fields}))

    def _append(self, line: str) -> None:
        with self.run.events.open("a", encoding="utf-8") as file:
            file.write(line + "\n")

    def note(self, text: str) -> None:
        """Log a sentence for whoever watches the run."""
        self.event("note", text=text)
        if self._say:
            self._say(text)

    def progress(self, task: str, done: int, total: int, scans_per_step: int = 0) -> None:
        """Report progress, and raise `Cancelled` once the user has asked for that."""
        self._progress(task, done, total)
        now = time.monotonic()
        if task != self._first_report.task or done < self._first_report.done or done == 0:
            self._first_report = _FirstReport(task, now, done)
        elif now < self._next_progress_time and done < total:
            return
        self._next_progress_time = now + PROGRESS_EVERY_S
        steps = done - self._first_report.done
        seconds = now - self._first_report.time
        speed = {}
        if steps and seconds:
            speed["seconds_left"] = round((total - done) * seconds / steps)
            speed["scans_a_second"] = round(steps * scans_per_step / seconds)
        self.event("progress", task=task, done=done, total=total, **speed)
        if self.run.requested_end() == "cancel":
            raise Cancelled

    def scan_progress(self, task: str, done: int, total: int) -> None:
        self.progress(task, done, total, scans_per_step=1)

    def should_stop(self) -> bool:
        """Only a step that will then end early may ask, because a yes marks the run as stopped early."""
        if self.run.requested_end() == "stop":
            self.stopped_early = True
        return self.stopped_early
