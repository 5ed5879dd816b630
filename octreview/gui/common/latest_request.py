"""Background work of which only the newest request matters."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Signal

from octreview.gui.common.background import Background


class LatestRequest(QObject):
    """One piece at a time, so that holding an arrow key skips scans instead of queueing them."""

    arrived = Signal()

    def __init__(self, background: Background, kept: int, parent: QObject) -> None:
        super().__init__(parent)
        self.wanted: Hashable = None
        self._background, self._kept, self._busy = background, kept, False
        self._work: Callable[[], Any] = lambda: None
        self._results: OrderedDict[Hashable, Any] = OrderedDict()

    def get(self, key: Hashable, work: Callable[[], Any]) -> Any:
        """The result, or the message of its failure; None until `arrived`."""
        self.wanted, self._work = key, work
        if key in self._results:
            self._results.move_to_end(key)
        elif not self._busy:
            self._busy = True
            self._background.run(work, partial(self._keep, key), partial(self._keep, key), self)
        return self._results.get(key)

    def _keep(self, key: Hashable, result: Any) -> None:
        self._busy = False
        if result is not None:  # None is work that gave up because it was no longer wanted
            self._results[key] = result
        while len(self._results) > self._kept:
            self._results.popitem(last=False)
        self.arrived.emit()
