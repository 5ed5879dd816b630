"""The monitor follows the runs' folders from a background thread."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QObject, QTimer, Signal

from octreview.gui.common.background import Background
from octreview.jobs.watcher import Listed, Watcher

Result = TypeVar("Result")
POLL_WHILE_VISIBLE_MS = 500
POLL_WHILE_HIDDEN_MS = 3000


def _ignore(result: object) -> None:
    """Most changes show only in the next poll."""


class Monitor(QObject):
    changed = Signal()
    failed = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.watcher = Watcher()
        self.listed: list[Listed] = []
        self.problem = ""
        self._shown: frozenset[Path] = frozenset()
        self._pending_polls = 0
        self._background = Background(self)
        self._timer = QTimer(self, interval=POLL_WHILE_HIDDEN_MS)
        self._timer.timeout.connect(self._poll_unless_busy)
        self._timer.start()
        self._poll()

    def show(self, paths: frozenset[Path]) -> None:
        """Say which runs are on show, since only their whole histories are read."""
        if paths != self._shown:
            self._shown = paths
            self._poll()

    def set_visible(self, visible: bool) -> None:
        self._timer.setInterval(POLL_WHILE_VISIBLE_MS if visible else POLL_WHILE_HIDDEN_MS)

    def submit(self, work: Callable[[], Result], on_done: Callable[[Result], object] = _ignore) -> None:
        """Change the runs in the background, and then read them again."""
        if self._timer.isActive():
            self._background.run(work, on_done, self.failed.emit)
            self._poll()

    def stop(self) -> None:
        self._timer.stop()

    def join(self) -> None:
        self.stop()
        self._background.join()

    def _poll_unless_busy(self) -> None:
        if not self._pending_polls:
            self._poll()

    def _poll(self) -> None:
        if self._timer.isActive():
            self._pending_polls += 1
            self._background.run(partial(self.watcher.look, self._shown), self._on_polled, self._on_poll_failed)

    def _on_poll_failed(self, problem: str) -> None:
        self._on_polled((self.listed, problem))

    def _on_polled(self, result: tuple[list[Listed], str]) -> None:
        self._pending_polls -= 1
        self.listed, self.problem = result
        self.changed.emit()
