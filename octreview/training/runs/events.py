"""A run's log: one JSON object a line, appended as things happen so that another process can follow it."""

import json
import time
from collections.abc import Callable
from typing import Any

from octreview.errors import UserError
from octreview.support.parallel import Progress
from octreview.training.runs.run_folder import RunFolder

PROGRESS_EVERY_S = 0.5


class Cancelled(UserError):
    def __init__(self) -> None:
        super().__init__("The run was cancelled.")


class RunLog:
    """Also hears the user's wish to stop or cancel, since every step of a run reports here."""

    def __init__(self, run: RunFolder, progress: Progress, say: Callable[[str], object]) -> None:
        self.run, self.stopped_early = run, False
        self._progress, self._say = progress, say
        self._start, self._due = time.monotonic(), 0.0
        self._task, self._task_start = "", (0.0, 0)  # when it was first reported, and how much was done by then
        if run.events.exists() and not run.events.read_bytes().endswith(b"\n"):
            self._append("")  # a kill or a full disk cut the last line short

    def event(self, kind: str, **fields: Any) -> None:
        self._append(json.dumps({"event": kind, "seconds": round(time.monotonic() - self._start, 2), **fields}))

    def _append(self, line: str) -> None:
        with self.run.events.open("a", encoding="utf-8") as file:
            file.write(line + "\n")

    def note(self, text: str) -> None:
        """A sentence for whoever watches the run."""
        self.event("note", text=text)
        self._say(text)

    def progress(self, task: str, done: int, total: int, scans_a_step: int = 0) -> None:
        """Raises `Cancelled` once the user has asked for that."""
        self._progress(task, done, total)
        now = time.monotonic()
        if task != self._task or done < self._task_start[1] or not done:
            self._task, self._task_start, self._due = task, (now, done), now
        if now < self._due and done < total:
            return
        self._due = now + PROGRESS_EVERY_S
        steps, seconds = done - self._task_start[1], now - self._task_start[0]
        pace = {}
        if steps and seconds:
            pace["seconds_left"] = round((total - done) * seconds / steps)
            pace["scans_a_second"] = round(steps * scans_a_step / seconds)
        self.event("progress", task=task, done=done, total=total, **pace)
        if self.run.wish() == "cancel":
            raise Cancelled

    def scan_progress(self, task: str, done: int, total: int) -> None:
        self.progress(task, done, total, scans_a_step=1)

    def stop_wished(self) -> bool:
        """For a step that will end early if so."""
        self.stopped_early |= self.run.wish() == "stop"
        return self.stopped_early
