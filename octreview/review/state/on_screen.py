"""The current scan is read in the background, and the one after it ahead of time."""

from functools import partial

from octreview.review.session import Session
from octreview.review.state.plumbing import Event, Runner
from octreview.scans.folder import Reading


class OnScreen:
    """`index` and `reading` describe what is on screen, which trails the current scan while a file loads."""

    def __init__(self, session: Session, runner: Runner) -> None:
        self.changed = Event()
        self.index: int | None = None
        self.reading: Reading | None = None
        self.failure = ""  # why nothing at all could be read
        self._session, self._runner = session, runner
        self._wanted: int | None = None
        self._upcoming: int | None = None
        self._read_ahead: dict[int, Reading] = {}
        self._loading = False

    @property
    def settled(self) -> bool:
        return self.index == self._wanted

    @property
    def scan(self) -> tuple[int, Reading] | None:
        """Return the index and the reading, unless the file is unreadable or has changed since it was shown.

        What is known of other pixels must not stand beside these.
        """
        if self.index is None or self.reading is None or self.reading.problem:
            return None
        if self._session.entries[self.index].digest != self.reading.digest:
            return None
        return self.index, self.reading

    def show(self, index: int | None, upcoming: int | None) -> None:
        self._wanted, self._upcoming = index, upcoming
        if index is None:
            self._put_on_screen(None, None)
        elif index in self._read_ahead:
            self._put_on_screen(index, self._read_ahead.pop(index))
        self._load_what_is_missing()

    def _load_what_is_missing(self) -> None:
        """One scan is read at a time, so that holding an arrow key skips scans instead of queueing them."""
        index = self._upcoming if self.settled else self._wanted
        if self._loading or index is None or index in self._read_ahead:
            return
        self._loading = True
        read = partial(self._session.read, self._session.entries[index].scan)
        self._runner.run(read, partial(self._on_read, index), partial(self._on_failure, index))

    def _on_read(self, index: int, reading: Reading) -> None:
        self._loading = False
        self._read_ahead = {}
        if index == self._wanted:
            self._put_on_screen(index, reading)
        elif index == self._upcoming:
            self._read_ahead[index] = reading
        self._load_what_is_missing()

    def _on_failure(self, index: int, message: str) -> None:
        """Such a failure says nothing about the file, so what is known of the file stays."""
        self._loading = False
        if index == self._wanted:
            self.index = index
            self.reading = Reading(self._session.entries[index].scan, problem=message)
            self.failure = message
            self.changed.emit()
        if index == self._upcoming:
            self._upcoming = None
        self._load_what_is_missing()

    def _put_on_screen(self, index: int | None, reading: Reading | None) -> None:
        self.index, self.reading = index, reading
        self.failure = ""
        if index is not None and reading is not None:
            self._session.note_reading(index, reading)
        self.changed.emit()
