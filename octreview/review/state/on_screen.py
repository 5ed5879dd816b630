"""The current scan is read in the background, and the next one and the slices around it ahead of time."""

from functools import partial

from octreview.review.open_folder.session import Session
from octreview.review.state.plumbing import Event, Runner
from octreview.scans.folder import Reading

FIRST_REACH = 1  # slices to either side, until the reader starts to scroll through the volume
KEPT_BYTES = 96 * 2**20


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
        self._volume: list[int] = []
        self._is_scrolling = False
        self._kept: dict[int, Reading] = {}
        self._failed: set[int] = set()  # they are not read ahead again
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
        self._is_scrolling = index in self._volume
        if self.index is not None and len(self._volume) < 2:
            self._kept.pop(self.index, None)  # a lone scan is read anew at each visit, in case its file has changed
        self._volume = [] if index is None else self._session.groups.series_around(index)
        self._wanted, self._upcoming = index, upcoming
        self._failed = set()
        self._forget_all_but({index, upcoming, *self._slices_to_keep()})
        if index is None:
            self._put_on_screen(None, None)
        elif index in self._kept:
            self._put_on_screen(index, self._kept[index])
        self._load_what_is_missing()

    def close(self) -> None:
        """Stop reading ahead."""
        self._upcoming = None
        self._volume = []

    def _slices_to_keep(self) -> list[int]:
        """Return the slices around the wanted one, nearest first, as far as they fit into memory."""
        if len(self._volume) < 2 or self._wanted not in self._volume:
            return []
        reach = FIRST_REACH
        if self._is_scrolling and self.reading and self.reading.pixels is not None and self.reading.native is not None:
            slice_bytes = self.reading.pixels.nbytes + self.reading.native.nbytes
            reach = max(FIRST_REACH, KEPT_BYTES // slice_bytes // 2)
        middle = self._volume.index(self._wanted)
        numbers = range(max(0, middle - reach), min(len(self._volume), middle + reach + 1))
        return [self._volume[number] for number in sorted(numbers, key=lambda number: (abs(number - middle), -number))]

    def _forget_all_but(self, indices: set[int | None]) -> None:
        """A reading also goes once its file is known to have changed, or when it is left after failing."""
        entries = self._session.entries
        self._kept = {
            index: reading
            for index, reading in self._kept.items()
            if index in indices
            and entries[index].digest in ("", reading.digest)
            and reading.scan == entries[index].scan
            and not (reading.problem and index == self.index)
        }

    def _next_to_read(self) -> int | None:
        if not self.settled:
            return self._wanted
        ahead = [self._upcoming, *self._slices_to_keep()]
        if self._is_scrolling:
            ahead = [*ahead[1:], self._upcoming]
        unread = (index for index in ahead if index not in self._kept and index not in self._failed)
        return next((index for index in unread if index not in (None, self.index)), None)

    def _load_what_is_missing(self) -> None:
        """One scan is read at a time, so that holding an arrow key skips scans instead of queueing them."""
        index = None if self._loading else self._next_to_read()
        if index is None:
            return
        self._loading = True
        read = partial(self._session.read, self._session.entries[index].scan)
        self._runner.run(read, partial(self._on_read, index), partial(self._on_failure, index))

    def _on_read(self, index: int, reading: Reading) -> None:
        self._loading = False
        self._kept[index] = reading
        if index == self._wanted:
            self._put_on_screen(index, reading)
        self._load_what_is_missing()

    def _on_failure(self, index: int, message: str) -> None:
        """Such a failure says nothing about the file, so what is known of the file stays."""
        self._loading = False
        if index == self._wanted:
            self.index = index
            self.reading = Reading(self._session.entries[index].scan, problem=message)
            self.failure = message
            self.changed.emit()
        self._failed.add(index)
        self._load_what_is_missing()

    def _put_on_screen(self, index: int | None, reading: Reading | None) -> None:
        self.index, self.reading = index, reading
        self.failure = ""
        if index is not None and reading is not None:
            self._session.note_reading(index, reading)
        self.changed.emit()
