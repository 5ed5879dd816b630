"""From a key press to a record on disk, and only then to the next scan."""

import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from PySide6.QtCore import QObject, Signal

from octreview.gui.browser.scan_list import ScanList
from octreview.gui.common.background import Background
from octreview.gui.review.current_scan import CurrentScan
from octreview.reports.figures import counted
from octreview.review.project.record import FLAG, NOTE, Record, now
from octreview.review.session import Session
from octreview.scans.folder import Reading

# A key that comes after this long a wait is someone pressing again, not grading a scan they have yet to see.
IMPATIENT_AFTER_S = 0.4


@dataclass(frozen=True)
class Change:
    index: int
    before: Record
    after: Record


Step = list[Change]  # what one undo takes back


class Grader(QObject):
    said = Signal(str)
    failed = Signal(str)

    def __init__(self, session: Session, scans: ScanList, current: CurrentScan, background: Background) -> None:
        super().__init__()
        self._session, self._scans, self._current, self._background = session, scans, current, background
        self._done: list[Step] = []
        self._undone: list[Step] = []
        self._keys: deque[Callable[[], None]] = deque()  # meant for whichever scan is then on screen
        self._edits: deque[Callable[[], None]] = deque()  # each for a scan that it names, so never dropped
        self._saving = self._moving = False
        self._busy_since = 0.0
        current.changed.connect(self._proceed)
        scans.current_changed.connect(self._on_selection)

    @property
    def can_undo(self) -> bool:
        return bool(self._done)

    @property
    def unsaved(self) -> bool:
        return self._saving or bool(self._edits)

    @property
    def idle(self) -> bool:
        return not self.unsaved and self._current.settled

    def grade(self, grade: str) -> None:
        """An empty grade clears the scan's, and stays on it."""
        self._ask(partial(self._grade, grade))

    def grade_many(self, indices: Sequence[int], grade: str) -> None:
        self._ask(partial(self._grade_many, indices, grade))

    def annotate(self, index: int, reading: Reading, kind: str, value: str) -> None:
        def save() -> None:
            if step := self._changes({index: reading}, kind, value):
                self._save(step, partial(self.said.emit, f"{'Saved' if value else 'Removed'} the {kind.split()[0]}."))

        self._edits.append(save)
        self._proceed()

    def toggle_flag(self) -> None:
        def toggle() -> None:
            index, reading = self._current.index, self._current.reading
            if index is not None and reading and not reading.problem:
                flagged = self._session.entries[index].work.value(self._session.role.reader, FLAG)
                self.annotate(index, reading, FLAG, "" if flagged else "yes")

        self._ask(toggle)

    def undo(self) -> None:
        self._ask(partial(self._revert, self._done, self._undone, "Undone."))

    def redo(self) -> None:
        self._ask(partial(self._revert, self._undone, self._done, "Redone."))

    def _ask(self, action: Callable[[], None]) -> None:
        if not self.idle and time.monotonic() - self._busy_since > IMPATIENT_AFTER_S:
            self.said.emit("The disk is slow, so that key was ignored.")
            return
        self._keys.append(action)
        self._proceed()

    def _proceed(self) -> None:
        while not (self._saving or self._moving) and (self._edits or (self._keys and self.idle)):
            (self._edits or self._keys).popleft()()

    def _changes(self, readings: Mapping[int, Reading], kind: str, value: str) -> Step:
        step = []
        for index, reading in readings.items():
            after = self._session.new_record(index, reading, kind, value, self._scans.controls.words())
            before = self._session.entries[index].work.record(after.reader, kind) or replace(after, value="")
            if before.value != value:
                step.append(Change(index, before, after))
        return step

    def _grade(self, grade: str) -> None:
        index, reading = self._current.index, self._current.reading
        if index is None or reading is None or reading.problem:
            self._keys.clear()
            self.said.emit("There is no scan on screen to grade.")
        elif step := self._changes({index: reading}, self._session.role.kind, grade):
            self._save(step, partial(self._move_on, [index], grade))
        elif grade:  # as it was: the first record stands, with whether it was blind
            self._moving = True
            self._move_on([index], grade)
            self._moving = False

    def _grade_many(self, indices: Sequence[int], grade: str) -> None:
        session = self._session
        scans = [session.entries[index].scan for index in indices]

        def save(readings: list[Reading]) -> None:
            self._saving = False
            sound = {
                index: reading
                for index, reading in zip(indices, readings, strict=True)
                if not reading.problem and session.entries[index].digest in ("", reading.digest)
            }
            step = self._changes(sound, session.role.kind, grade)
            self._save(step, partial(self._move_on, list(sound), grade, len(indices) - len(sound)))

        self._saving, self._busy_since = True, time.monotonic()
        self._background.run(
            partial(session.folder.identify, scans, session.cache), save, self._on_failure, self._scans
        )

    def _move_on(self, graded: list[int], grade: str, left_out: int = 0) -> None:
        if len(graded) == 1 and not left_out:
            message = f"Saved {grade}." if grade else "Grade cleared."
        else:
            message = f"Saved {grade} for" if grade else "Cleared"
            message += (
                f" {counted(len(graded), 'scan')}" + f"; {left_out:,} unreadable or changed" * bool(left_out) + "."
            )
        # A slice beside the worklist's scan stays on screen, since that scan has yet to be read.
        if grade and self._scans.current in graded and self._scans.current == self._scans.neighbour(0):
            last = max(self._scans.table.row_of(index) or 0 for index in graded)
            if not self._scans.step(last - self._scans.row + 1):
                self._keys.clear()
                message += " End of the list."
            elif len(graded) == 1 and not left_out:
                message = f"Saved {grade} for the previous scan."
        self.said.emit(message)

    def _revert(self, source: list[Step], target: list[Step], message: str) -> None:
        if not source:
            return
        # An adjudication that is put back may be someone else's, but putting it back is this reader's act.
        reader = self._session.role.reader
        step = [
            Change(each.index, each.after, replace(each.before, time=now(), reader=reader))
            for each in source[-1]
            if self._session.entries[each.index].work.value(reader, each.after.kind) == each.after.value
        ]
        if not step:
            source.pop()
            self.said.emit("Left as it is: it has since been changed elsewhere.")
            return

        def reverted() -> None:
            source.pop()
            target.append(step)
            self._scans.select(step[0].index)
            self.said.emit(message)

        self._write(step, reverted)

    def _save(self, step: Step, on_saved: Callable[[], object]) -> None:
        def saved() -> None:
            if step:
                self._done.append(step)
                self._undone.clear()
            on_saved()

        self._write(step, saved)

    def _write(self, step: Step, on_saved: Callable[[], None]) -> None:
        def saved(_: None) -> None:
            self._saving, self._moving = False, True
            for change in step:
                self._session.note_saved(change.index, change.after)
            on_saved()
            self._moving = False
            self._proceed()

        self._saving, self._busy_since = True, time.monotonic()
        add = partial(self._session.project.add, *(change.after for change in step))
        typed = "".join(f"\n\nYour note was: {each.after.value}" for each in step if each.after.kind == NOTE)
        self._background.run(add, saved, lambda message: self._on_failure(message + typed), self._scans)

    def _on_failure(self, message: str) -> None:
        self._saving = False
        self._keys.clear()
        self.said.emit("Not saved.")
        self.failed.emit(message)
        self._proceed()

    def _on_selection(self) -> None:
        if not self._moving:  # the reader went elsewhere, so waiting keys were meant for other scans
            self._busy_since = time.monotonic()
            self.said.emit("Keys pressed before the scan showed were ignored." if self._keys else "")
            self._keys.clear()
