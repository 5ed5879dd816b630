"""Reading the selected scan off the GUI thread, and the one after it ahead of time."""

from functools import partial

from PySide6.QtCore import QObject, Signal

from octreview.domain.scan import Scan
from octreview.gui.common.background import Background
from octreview.review.session import Session
from octreview.scans.folder import Reading


class CurrentScan(QObject):
    """`index` and `reading` describe what is on screen, which trails the selection while a file loads."""

    changed = Signal()

    def __init__(self, session: Session, background: Background) -> None:
        super().__init__()
        self.index: int | None = None
        self.reading: Reading | None = None
        self.failure = ""  # why nothing at all could be read
        self._session, self._background = session, background
        self._wanted: int | None = None
        self._next: int | None = None
        self._ahead: dict[int, Reading] = {}
        self._loading = False

    @property
    def settled(self) -> bool:
        return self.index == self._wanted

    def show(self, index: int | None, upcoming: int | None) -> None:
        self._wanted, self._next = index, upcoming
        if index is None or index in self._ahead:
            self._show(index, None if index is None else self._ahead.pop(index))
        self._load_what_is_missing()

    def _load_what_is_missing(self) -> None:
        """One read at a time, so that holding an arrow key skips scans instead of queueing them."""
        index = self._next if self.settled else self._wanted
        if self._loading or index is None or index in self._ahead:
            return
        self._loading = True
        scan = self._session.entries[index].scan
        self._background.run(
            partial(self._session.read, scan),
            partial(self._on_read, index),
            partial(self._on_failure, index, scan),
        )

    def _on_failure(self, index: int, scan: Scan, message: str) -> None:
        """It says nothing about the file, so what is known of that stays."""
        self._loading = False
        if index == self._wanted:
            self.index, self.reading, self.failure = index, Reading(scan, problem=message), message
            self.changed.emit()
        if index == self._next:
            self._next = None
        self._load_what_is_missing()

    def _on_read(self, index: int, reading: Reading) -> None:
        self._loading = False
        if index == self._wanted:
            self._ahead = {}
            self._show(index, reading)
        else:
            self._ahead = {index: reading} if index == self._next else {}
        self._load_what_is_missing()

    def _show(self, index: int | None, reading: Reading | None) -> None:
        self.index, self.reading, self.failure = index, reading, ""
        if index is not None and reading is not None:
            self._session.note_reading(index, reading)
        self.changed.emit()
