"""The grader takes a key press to a record on disk, and only then to the next scan."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial

from octreview.review.project.record import FLAG, Topic
from octreview.review.session import Session
from octreview.review.state.on_screen import OnScreen
from octreview.review.state.plumbing import Event, Runner
from octreview.review.state.recorder import Recorder, Step
from octreview.review.state.scan_list import ScanList
from octreview.scans.folder import Reading
from octreview.support.text import counted

# A key that comes after this long a wait is someone pressing again, not grading a scan they have yet to see.
IMPATIENT_AFTER_S = 0.4
Action = Callable[[], object]


class Grader:
    """It carries out the reader's commands one at a time, and holds them while it waits for a file or a name."""

    def __init__(
        self, session: Session, scans: ScanList, on_screen: OnScreen, recorder: Recorder, saving: Runner
    ) -> None:
        self.said = Event()  # with a line for the reader, or an empty one
        self.failed = Event()  # with why something was not saved
        self.reader_needed = Event()  # the answer is `resume` or `drop_waiting`
        self._session = session
        self._scans = scans
        self._on_screen = on_screen
        self._recorder = recorder
        self._saving_runner = saving
        self._keys: deque[Action] = deque()  # meant for whichever scan is then on screen
        self._edits: deque[Action] = deque()  # each for a scan that it names, so never dropped
        self._saving = False
        self._moving_on = False
        self._awaiting_reader = False
        self._busy_since = 0.0
        on_screen.changed.connect(self._proceed)
        scans.current_changed.connect(self._on_other_scan)

    @property
    def can_undo(self) -> bool:
        return bool(self._recorder.done)

    @property
    def unsaved(self) -> bool:
        return self._saving or bool(self._edits)

    @property
    def idle(self) -> bool:
        return not self.unsaved and self._on_screen.settled

    def grade(self, grade: str) -> None:
        """Grade the scan on screen and move on. An empty grade clears the scan's, and stays on it."""
        self._queue_key(partial(self._grade, grade))

    def grade_many(self, indices: Sequence[int], grade: str) -> None:
        self._queue_key(partial(self._grade_many, indices, grade))

    def annotate(self, index: int, reading: Reading, topic: Topic, value: str) -> None:
        """Set a flag, a note or a mark. An empty value removes it."""
        self._edits.append(partial(self._annotate, index, reading, topic, value))
        self._proceed()

    def toggle_flag(self) -> None:
        self._queue_key(self._toggle_flag)

    def undo(self) -> None:
        if self._session.role.confirmed:  # or there is nothing to undo, and no reason to ask who is reading
            self._queue_key(partial(self._revert, self._recorder.done, self._recorder.undone, "Undone."))

    def redo(self) -> None:
        if self._session.role.confirmed:
            self._queue_key(partial(self._revert, self._recorder.undone, self._recorder.done, "Redone."))

    def once_reader_is_known(self, action: Callable[[], object]) -> None:
        self._edits.append(action)
        self._proceed()

    def resume(self) -> None:
        """Carry out the commands that were waiting for the reader's name."""
        self._awaiting_reader = False
        self._proceed()

    def drop_waiting(self, message: str) -> bool:
        """Forget the commands that were waiting for the reader's name, and return whether there were any."""
        were_waiting = bool(self._keys or self._edits)
        self._keys.clear()
        self._edits.clear()
        self._awaiting_reader = False
        if were_waiting:
            self.said.emit(message)
        return were_waiting

    def _queue_key(self, action: Action) -> None:
        if not self.idle and time.monotonic() - self._busy_since > IMPATIENT_AFTER_S:
            self.said.emit("The disk is slow, so that key was ignored.")
            return
        self._keys.append(action)
        self._proceed()

    def _proceed(self) -> None:
        while not (self._saving or self._moving_on or self._awaiting_reader):
            if self._edits:
                waiting = self._edits
            elif self._keys and self.idle:
                waiting = self._keys
            else:
                return
            if self._session.role.confirmed:
                action = waiting.popleft()
                action()
            else:
                self._awaiting_reader = True
                self.reader_needed.emit()

    def _on_other_scan(self) -> None:
        if self._moving_on:
            return
        # The reader went elsewhere, so any waiting keys were meant for other scans.
        self._busy_since = time.monotonic()
        had_keys = bool(self._keys)
        self._keys.clear()
        self.said.emit("Keys pressed before the scan showed were ignored." if had_keys else "")

    def _grade(self, grade: str) -> None:
        index, reading = self._on_screen.index, self._on_screen.reading
        if index is None or reading is None or reading.problem:
            self._keys.clear()
            self.said.emit("There is no scan on screen to grade.")
            return
        step = self._recorder.changes({index: reading}, self._session.role.topic, grade)
        if step:
            self._save(step, partial(self._move_on, [index], grade))
        elif grade:
            self._while_moving_on(partial(self._move_on, [index], grade))

    def _grade_many(self, indices: Sequence[int], grade: str) -> None:
        session = self._session

        def save(readings: list[Reading]) -> None:
            unchanged = {
                index: reading
                for index, reading in zip(indices, readings, strict=True)
                if not reading.problem and session.entries[index].digest in ("", reading.digest)
            }
            step = self._recorder.changes(unchanged, session.role.topic, grade)
            self._save(step, partial(self._move_on, list(unchanged), grade, len(indices) - len(unchanged)))

        self._start_saving()
        scans = [session.entries[index].scan for index in indices]
        self._saving_runner.run(partial(session.identify, scans), save, self._on_failure)

    def _annotate(self, index: int, reading: Reading, topic: Topic, value: str) -> None:
        step = self._recorder.changes({index: reading}, topic, value)
        if step:
            verb = "Saved" if value else "Removed"
            self._save(step, partial(self.said.emit, f"{verb} the {topic.kind}."))

    def _toggle_flag(self) -> None:
        if shown := self._on_screen.scan:
            index, reading = shown
            is_flagged = self._session.entries[index].work.value(self._session.role.reader, FLAG)
            self._annotate(index, reading, FLAG, "" if is_flagged else "yes")

    def _move_on(self, graded: list[int], grade: str, left_out: int = 0) -> None:
        scans = self._scans
        message = _saved_message(len(graded), grade, left_out)
        # A slice beside the worklist's scan stays on screen, since that scan has yet to be read.
        if grade and scans.current in graded and scans.current == scans.cursor:
            next_row = max(scans.rows.row_of(index) or 0 for index in graded) + 1
            if next_row < len(scans.rows.indices):
                scans.go_to_row(next_row)
                if len(graded) == 1 and not left_out:
                    message = f"Saved {grade} for the previous scan."
            else:
                self._keys.clear()
                message += " End of the list."
        self.said.emit(message)

    def _revert(self, source: list[Step], target: list[Step], message: str) -> None:
        """Take back the last step of `source`. What that writes goes onto `target`, to be taken back in turn."""
        if not source:
            return
        step = self._recorder.reversal(source[-1])
        if not step:
            source.pop()
            self.said.emit("Left as it is: it has since been changed elsewhere.")
            return

        def reverted(written: Step) -> None:
            source.pop()
            target.append(written)
            self._scans.go_to(written[0].index)
            self.said.emit(message)

        self._write(step, reverted)

    def _save(self, step: Step, then: Callable[[], object]) -> None:
        def saved(written: Step) -> None:
            if written:
                self._recorder.done.append(written)
                self._recorder.undone.clear()
            then()

        self._write(step, saved)

    def _write(self, step: Step, on_saved: Callable[[Step], None]) -> None:
        def saved(written: Step) -> None:
            self._saving = False
            self._while_moving_on(partial(on_saved, written))
            self._proceed()

        self._start_saving()
        self._recorder.write(step, saved, self._on_failure)

    def _start_saving(self) -> None:
        self._saving = True
        self._busy_since = time.monotonic()

    def _while_moving_on(self, action: Action) -> None:
        """A change of scan that a command makes itself does not drop the keys that are waiting."""
        self._moving_on = True
        try:
            action()
        finally:  # or one fault in a view would hold back every later grade
            self._moving_on = False

    def _on_failure(self, message: str) -> None:
        self._saving = False
        self._keys.clear()
        self.said.emit("Not saved.")
        self.failed.emit(message)
        self._proceed()


def _saved_message(graded: int, grade: str, left_out: int) -> str:
    if graded == 1 and not left_out:
        return f"Saved {grade}." if grade else "Grade cleared."
    message = f"Saved {grade} for {counted(graded, 'scan')}" if grade else f"Cleared {counted(graded, 'scan')}"
    if left_out:
        message += f"; {left_out:,} unreadable or changed"
    return f"{message}."
