"""Work runs off the GUI thread, and its result comes back on that thread."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from PySide6.QtCore import QObject, Qt, Signal
from shiboken6 import isValid

from octreview.support.crash_log import as_user_error
from octreview.support.parallel import window_first

Result = TypeVar("Result")


class Background(QObject):
    """It has one thread, so tasks end in the order in which they were given."""

    _ended = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._pool = ThreadPoolExecutor(1, thread_name_prefix="octreview-task")
        self._ended.connect(self._call, Qt.ConnectionType.QueuedConnection)
        self._joined = False

    def run(
        self,
        work: Callable[[], Result],
        on_done: Callable[[Result], object] | None = None,
        on_error: Callable[[str], object] | None = None,
        listener: QObject | None = None,
    ) -> None:
        """Neither callback runs if `listener` has been deleted meanwhile."""

        def deliver(callback: Callable[[], object]) -> None:
            if not self._joined and isValid(listener):
                callback()

        def attempt() -> None:
            try:
                result = work()
            except Exception as error:
                message = str(as_user_error(error))
                if on_error:
                    self._ended.emit(partial(deliver, partial(on_error, message)))
            else:
                if on_done:
                    self._ended.emit(partial(deliver, partial(on_done, result)))

        if not self._joined:
            self._pool.submit(attempt)

    def join(self) -> None:
        """Let every task finish, without its callback."""
        self._joined = True
        self._pool.shutdown()

    def _call(self, action: Callable[[], None]) -> None:
        with window_first():
            action()


class BoundBackground:
    """It runs work for one listener, and calls back only for as long as that exists."""

    def __init__(self, background: Background, listener: QObject) -> None:
        self._background, self._listener = background, listener

    def run(
        self,
        work: Callable[[], Result],
        on_done: Callable[[Result], object] | None = None,
        on_error: Callable[[str], object] | None = None,
    ) -> None:
        self._background.run(work, on_done, on_error, self._listener)
