"""Following the runs' folders from a background thread."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QObject, QTimer, Signal

from octreview.gui.common.background import Background
from octreview.jobs.watcher import Listed, Watcher

Result = TypeVar("Result")
LOOK_EVERY_MS, OUT_OF_SIGHT_MS = 500, 3000


class Monitor(QObject):
    changed = Signal()
    failed = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.watcher = Watcher()
        self.listed: list[Listed] = []
        self.problem = ""
        self._shown: frozenset[Path] = frozenset()
        self._looks = 0  # on their way
        self._background = Background(self)
        self._timer = QTimer(self, interval=OUT_OF_SIGHT_MS)
        self._timer.timeout.connect(lambda: None if self._looks else self._look())
        self._timer.start()
        self._look()

    def show(self, paths: frozenset[Path]) -> None:
        """Only these runs' whole histories are read."""
        if paths != self._shown:
            self._shown = paths
            self._look()

    def set_in_sight(self, in_sight: bool) -> None:
        self._timer.setInterval(LOOK_EVERY_MS if in_sight else OUT_OF_SIGHT_MS)

    def order(self, work: Callable[[], Result], on_done: Callable[[Result], object] = lambda result: None) -> None:
        if self._timer.isActive():
            self._background.run(work, on_done, self.failed.emit)
            self._look()

    def stop(self) -> None:
        self._timer.stop()

    def join(self) -> None:
        self.stop()
        self._background.join()

    def _look(self) -> None:
        if self._timer.isActive():
            self._looks += 1
            look = partial(self.watcher.look, self._shown)
            self._background.run(look, self._on_looked, lambda problem: self._on_looked((self.listed, problem)))

    def _on_looked(self, seen: tuple[list[Listed], str]) -> None:
        self._looks -= 1
        self.listed, self.problem = seen
        self.changed.emit()
