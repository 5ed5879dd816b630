"""From a key press to a grade on disk, and only then to the next scan."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from PySide6.QtCore import QObject, Signal

from octreview.gui.background import Background
from octreview.gui.current_scan import CurrentScan
from octreview.gui.scan_list import ScanList
from octreview.review.project import Grade, now
from octreview.review.session import Session

# A key that comes after this long a wait is someone pressing again, not grading a scan they have yet to see.
IMPATIENT_AFTER_S = 0.4


@dataclass(frozen=True)
class Change:
    index: int
    record: Grade
    before: str


class Grader(QObject):
    said = Signal(str)
    failed = Signal(str)

    def __init__(self, session: Session, scans: ScanList, current: CurrentScan, background: Background) -> None:
        super().__init__()
        self._session, self._scans, self._current, self._background = session, scans, current, background
        self._done: list[Change] = []
        self._queued: deque[Callable[[], None]] = deque()
        self._saving = self._moving = False
        self._busy_since = 0.0
        current.changed.connect(self._proceed)
        scans.current_changed.connect(self._on_selection)

    @property
    def can_undo(self) -> bool:
        return bool(self._done)

    @property
    def idle(self) -> bool:
        return not self._saving and self._current.settled

    def grade(self, grade: str) -> None:
        """An empty grade clears the scan's, and stays on it."""
        self._ask(partial(self._grade, grade))

    def undo(self) -> None:
        self._ask(self._undo)

    def _ask(self, action: Callable[[], None]) -> None:
        if not self.idle and time.monotonic() - self._busy_since > IMPATIENT_AFTER_S:
            self.said.emit("The disk is slow, so that key was ignored.")
            return
        self._queued.append(action)
        self._proceed()

    def _proceed(self) -> None:
        while self._queued and self.idle and not self._moving:
            self._queued.popleft()()

    def _grade(self, grade: str) -> None:
        index, reading = self._current.index, self._current.reading
        if index is None or reading is None or reading.problem:
            self._queued.clear()
            self.said.emit("There is no scan on screen to grade.")
        elif grade or self._session.entries[index].grade:
            change = Change(index, self._session.new_grade(index, reading, grade), self._session.entries[index].grade)
            self._save(change.record, partial(self._on_graded, change))

    def _undo(self) -> None:
        if self._done:
            change = self._done[-1]
            record = replace(change.record, grade=change.before, time=now())
            self._save(record, partial(self._on_undone, change.index, record))

    def _save(self, record: Grade, on_saved: Callable[[], None]) -> None:
        def saved(_: None) -> None:
            self._saving, self._moving = False, True
            on_saved()
            self._moving = False
            self._proceed()

        self._saving, self._busy_since = True, time.monotonic()
        self._background.run(partial(self._session.project.add, record), saved, self._on_failure, self._scans)

    def _on_graded(self, change: Change) -> None:
        self._done.append(change)
        self._session.note_saved(change.index, change.record)
        message = f"Saved {change.record.grade}." if change.record.grade else "Grade cleared."
        if change.record.grade and self._scans.current == change.index:
            if self._scans.step(1):
                message = f"Saved {change.record.grade} for the previous scan."
            else:
                self._queued.clear()
                message += " End of the list."
        self.said.emit(message)

    def _on_undone(self, index: int, record: Grade) -> None:
        self._done.pop()
        self._session.note_saved(index, record)
        self._scans.select(index)
        self.said.emit("Undone.")

    def _on_failure(self, message: str) -> None:
        self._saving = False
        self._queued.clear()
        self.said.emit("Not saved.")
        self.failed.emit(message)

    def _on_selection(self) -> None:
        if not self._moving:  # the reader went elsewhere, so waiting keys were meant for other scans
            self._busy_since = time.monotonic()
            self.said.emit("Keys pressed before the scan showed were ignored." if self._queued else "")
            self._queued.clear()
