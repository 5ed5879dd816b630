"""The grader takes a key press to a record on disk, and only then to the next scan."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from octreview.review.open_folder.session import Session
from octreview.review.project.record import AMENDMENT, FLAG, SIGN_OFF, Topic
from octreview.review.state.on_screen import OnScreen
from octreview.review.state.plumbing import Event, Runner
from octreview.review.state.recorder import Edit, Recorder, Step
from octreview.review.state.scan_list import ScanList
from octreview.scans.folder import Reading

# A key that comes after this long a wait is someone pressing again, not grading a scan they have yet to see.
IMPATIENT_AFTER_S = 0.4
LOCKED = "This visit is signed. Ctrl+Enter amends it."
Action = Callable[[], object]


def _do_nothing() -> None:
    pass


@dataclass(frozen=True)
class _Command:
    run: Action
    on_dropped: Action = _do_nothing


class Grader:
    """It carries out the reader's commands one at a time, and holds them while it waits for a file or a name."""

    def __init__(
        self, session: Session, scans: ScanList, on_screen: OnScreen, recorder: Recorder, saving: Runner
    ) -> None:
        self.said = Event()  # with a line for the reader, or an empty one
        self.failed = Event()  # with why something was not saved
        self.reader_needed = Event()  # the answer is `resume` or `drop_waiting`
        self.locked = Event()  # with the index of a scan at which a sign-off has refused a change
        self.reverted = Event()  # with the topic that has been undone or redone
        self._session = session
        self._scans = scans
        self._on_screen = on_screen
        self._recorder = recorder
        self._saving_runner = saving
        self._keys: deque[_Command] = deque()  # meant for whichever scan is then on screen
        self._edits: deque[_Command] = deque()  # each for a scan that it names, so never dropped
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

    def in_turn(self, action: Action) -> None:
        """Carry out a key's command once the scan that it is meant for is on screen, and all before it is saved."""
        self._queue_key(action)

    def save_now(self, edits: Sequence[Edit], on_saved: Action, on_refused: Action = _do_nothing) -> None:
        """Save for a command that has its turn. The keys that wait are kept if `on_saved` goes to another scan."""
        self._store(edits, on_saved, on_refused)

    def identify_now(self, indices: Sequence[int], then: Callable[[dict[int, Reading]], object]) -> None:
        """Identify scans for a command that has its turn. `then` gets those that are readable and unchanged."""

        def identified(readings: list[Reading]) -> None:
            self._saving = False
            pairs = zip(indices, readings, strict=True)
            then({index: reading for index, reading in pairs if self._is_unchanged(index, reading)})
            self._proceed()

        self._start_saving()
        scans = [self._session.entries[index].scan for index in indices]
        self._saving_runner.run(partial(self._session.identify, scans), identified, self._on_failure)

    def drop_keys(self, message: str) -> None:
        self._keys.clear()
        self.said.emit(message)

    def annotate(self, index: int, reading: Reading, topic: Topic, value: str) -> None:
        """Set a flag, a note or a mark. An empty value removes it."""
        self.once_reader_is_known(partial(self._annotate, index, reading, topic, value))

    def store(
        self, edits: Sequence[Edit], message: str = "", on_saved: Action = _do_nothing, on_refused: Action = _do_nothing
    ) -> None:
        """Save the edits together, as one step to undo, and say `message`. Exactly one of the callbacks follows.

        They are refused if the visit is signed, the reader gives no name, or the project cannot be written.
        """

        def saved() -> None:
            if message:
                self.said.emit(message)
            on_saved()

        self._edits.append(_Command(partial(self._store, edits, saved, on_refused), on_refused))
        self._proceed()

    def amend(self, index: int, reason: str, on_saved: Action = _do_nothing) -> None:
        """Take back the reader's sign-off of this scan's visit. The history keeps the reason."""
        if not reason.strip():
            self.said.emit("An amendment needs a reason.")
            return
        edits = [Edit(index, AMENDMENT, reason.strip()), Edit(index, SIGN_OFF, "")]
        self.once_reader_is_known(partial(self._identify_and_save, edits, on_saved, _do_nothing))

    def toggle_flag(self) -> None:
        self._queue_key(self._toggle_flag)

    def undo(self) -> None:
        if self._session.role.confirmed:  # or there is nothing to undo, and no reason to ask who is reading
            self._queue_key(partial(self._revert, self._recorder.done, self._recorder.undone, "Undone."))

    def redo(self) -> None:
        if self._session.role.confirmed:
            self._queue_key(partial(self._revert, self._recorder.undone, self._recorder.done, "Redone."))

    def once_reader_is_known(self, action: Callable[[], object]) -> None:
        self._edits.append(_Command(action))
        self._proceed()

    def resume(self) -> None:
        """Carry out the commands that were waiting for the reader's name."""
        self._awaiting_reader = False
        self._proceed()

    def drop_waiting(self, message: str) -> bool:
        """Forget the commands that were waiting for the reader's name, and return whether there were any."""
        were_waiting = bool(self._keys or self._edits)
        dropped = list(self._edits)
        self._keys.clear()
        self._edits.clear()
        self._awaiting_reader = False
        for command in dropped:
            command.on_dropped()
        if were_waiting:
            self.said.emit(message)
        return were_waiting

    def _queue_key(self, action: Action) -> None:
        if not self.idle and time.monotonic() - self._busy_since > IMPATIENT_AFTER_S:
            self.said.emit("The disk is slow, so that key was ignored.")
            return
        self._keys.append(_Command(action))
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
                waiting.popleft().run()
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

    def _annotate(self, index: int, reading: Reading, topic: Topic, value: str) -> None:
        if value != self._session.entries[index].work.value(self._session.role.reader, topic):
            verb = "Saved" if value else "Removed"
            say = partial(self.said.emit, f"{verb} the {topic.kind}.")
            self._store([Edit(index, topic, value, reading)], say, _do_nothing)

    def _store(self, edits: Sequence[Edit], on_saved: Action, on_refused: Action) -> None:
        for edit in edits:
            if self._session.work.is_locked(edit.index, edit.topic):
                self._refuse_as_locked(edit.index)
                on_refused()
                return
        self._identify_and_save(edits, on_saved, on_refused)

    def _refuse_as_locked(self, index: int) -> None:
        self._keys.clear()
        self.said.emit(LOCKED)
        self.locked.emit(index)

    def _identify_and_save(self, edits: Sequence[Edit], on_saved: Action, on_refused: Action) -> None:
        session = self._session
        indices = self._recorder.unidentified(edits)
        on_failure = partial(self._on_failure, then=on_refused)
        if not all(session.work.filed_under(edit.index, edit.topic) for edit in edits):
            on_failure("No scan of this visit can be read.")
            return
        if not indices:
            self._save(self._recorder.changes(edits, {}), on_saved, on_refused)
            return

        def save(readings: list[Reading]) -> None:
            for index, reading in zip(indices, readings, strict=True):
                if reading.problem:
                    session.note_reading(index, reading)
                elif not self._is_unchanged(index, reading):
                    on_failure("A file of this visit has changed. Press F5, and look at it again.")
                    return
            if self._recorder.unidentified(edits) == indices and not any(reading.problem for reading in readings):
                identified = dict(zip(indices, readings, strict=True))
                self._save(self._recorder.changes(edits, identified), on_saved, on_refused)
            elif self._recorder.unidentified(edits) == indices:
                on_failure("This scan cannot be read.")
            else:  # another scan takes the place of one that cannot be read
                self._identify_and_save(edits, on_saved, on_refused)

        self._start_saving()
        scans = [session.entries[index].scan for index in indices]
        self._saving_runner.run(partial(session.identify, scans), save, on_failure)

    def _is_unchanged(self, index: int, reading: Reading) -> bool:
        return not reading.problem and self._session.entries[index].digest in ("", reading.digest)

    def _toggle_flag(self) -> None:
        if shown := self._on_screen.scan:
            index, reading = shown
            is_flagged = self._session.entries[index].work.value(self._session.role.reader, FLAG)
            self._annotate(index, reading, FLAG, "" if is_flagged else "yes")

    def _revert(self, source: list[Step], target: list[Step], message: str) -> None:
        """Take back the last step of `source`. What that writes goes onto `target`, to be taken back in turn."""
        if not source:
            return
        for change in source[-1]:
            if self._session.work.is_locked(change.index, change.after.topic):
                self._refuse_as_locked(change.made_at)
                return
        step = self._recorder.reversal(source[-1])
        if not step:
            source.pop()
            self.said.emit("Left as it is: it has since been changed elsewhere.")
            return

        def reverted(written: Step) -> None:
            source.pop()
            target.append(written)
            self._scans.go_to(written[0].made_at)
            self.reverted.emit(written[0].after.topic)
            self.said.emit(message)

        self._write(step, reverted, _do_nothing)

    def _save(self, step: Step, on_saved: Action, on_refused: Action) -> None:
        def saved(written: Step) -> None:
            # Only an amendment lifts a signature, and only signing again ends an amendment.
            undoable = [change for change in written if change.after.topic not in (SIGN_OFF, AMENDMENT)]
            if undoable:
                self._recorder.done.append(undoable)
                self._recorder.undone.clear()
            on_saved()

        self._write(step, saved, on_refused)

    def _write(self, step: Step, on_saved: Callable[[Step], None], on_refused: Action) -> None:
        def saved(written: Step) -> None:
            self._saving = False
            self._while_moving_on(partial(on_saved, written))
            self._proceed()

        if step:
            self._start_saving()
            self._recorder.write(step, saved, partial(self._on_failure, then=on_refused))
        else:
            saved(step)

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

    def _on_failure(self, message: str, then: Action = _do_nothing) -> None:
        self._saving = False
        self._keys.clear()
        self.said.emit("Not saved.")
        then()
        self.failed.emit(message)
        self._proceed()
