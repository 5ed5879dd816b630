"""Running a function off the GUI thread and hearing back on it."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from PySide6.QtCore import QObject, Qt, Signal
from shiboken6 import isValid

from octreview.errors import UserError
from octreview.support.crash_log import as_user_error

Result = TypeVar("Result")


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
                if isinstance(outcome := future.result(), UserError):
                    on_error(str(outcome))
                else:
                    on_done(*outcome)

        if not self._joined:
            self._pool.submit(_attempt, work).add_done_callback(
                lambda future: self._ended.emit(partial(deliver, future))
            )

    def join(self) -> None:
        """Let every task finish, unheard."""
        self._joined = True
        self._pool.shutdown()

    def _call(self, action: Callable[[], None]) -> None:
        action()


def _attempt(work: Callable[[], Result]) -> tuple[Result] | UserError:
    try:
        return (work(),)
    except Exception as error:
        return as_user_error(error)
