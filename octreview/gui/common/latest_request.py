"""For some background work, only the newest request matters."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Signal

from octreview.gui.common.background import Background


class LatestRequest(QObject):
    """It runs one request at a time, so that holding an arrow key skips scans instead of queueing them.

    Its owner calls `get` again on each `arrived`. The last `kept` results are cached by their keys.
    """

    arrived = Signal()

    def __init__(self, background: Background, kept: int, parent: QObject) -> None:
        super().__init__(parent)
        self.wanted: Hashable = None
        self._background = background
        self._kept = kept
        self._busy = False
        self._results: OrderedDict[Hashable, Any] = OrderedDict()

    def get(self, key: Hashable, work: Callable[[], Any]) -> Any:
        """Return the work's result, the message of its failure, or None while it has yet to arrive."""
        self.wanted = key
        if key in self._results:
            self._results.move_to_end(key)
        elif not self._busy:
            self._busy = True
            keep = partial(self._keep, key)
            self._background.run(work, on_done=keep, on_error=keep, listener=self)
        return self._results.get(key)

    def _keep(self, key: Hashable, result: Any) -> None:
        self._busy = False
        if result is not None:  # None is work that gave up because it was no longer wanted
            self._results[key] = result
        while len(self._results) > self._kept:
            self._results.popitem(last=False)
        self.arrived.emit()
