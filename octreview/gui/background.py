"""Running a function off the GUI thread and hearing back on it."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal
from shiboken6 import isValid

from octreview.errors import UserError, cause_of

Result = TypeVar("Result")


def message_of(error: BaseException) -> str:
    return str(error) if isinstance(error, UserError) else f"Unexpected {type(error).__name__}: {cause_of(error)}"


class Background(QObject):
    """One thread, so tasks end in the order they were given."""

    _ended = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._pool = ThreadPoolExecutor(1, thread_name_prefix="octreview-task")
        self._ended.connect(self._call, Qt.ConnectionType.QueuedConnection)
        self._joined = False

    def run(
        self,
        work: Callable[[], Result],
        on_done: Callable[[Result], object],
        on_error: Callable[[str], object],
        listener: QObject | None = None,
    ) -> None:
        """Neither callback runs if `listener` has been deleted meanwhile."""

        def deliver(future: Future) -> None:
            if not self._joined and isValid(listener):
                _report(future, on_done, on_error)

        if not self._joined:
            self._pool.submit(work).add_done_callback(lambda future: self._ended.emit(partial(deliver, future)))

    def join(self) -> None:
        """Let every task finish, unheard."""
        self._joined = True
        self._pool.shutdown()

    def _call(self, action: Callable[[], None]) -> None:
        action()


def _report(future: Future, on_done: Callable[[Any], object], on_error: Callable[[str], object]) -> None:
    if (error := future.exception()) is None:
        on_done(future.result())
        return
    if not isinstance(error, UserError):
        logging.getLogger(__name__).error("A background task failed", exc_info=error)
    on_error(message_of(error))
