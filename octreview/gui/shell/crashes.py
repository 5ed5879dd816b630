"""The user is told of any error that nothing else caught."""

import sys
import threading

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QWidget

from octreview.gui.common.dialogs import tell
from octreview.support import crash_log

REASSURANCE = "Work that was shown as saved is on disk. If the window misbehaves, close it and start it again."


class CrashNotices(QObject):
    _logged = Signal(str, str)

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window = window
        self._told: set[str] = set()
        self._logged.connect(self._tell, Qt.ConnectionType.QueuedConnection)
        crash_log.listeners.append(self._logged.emit)
        sys.excepthook = lambda kind, error, trace: crash_log.log_unexpected(error)
        threading.excepthook = _log_thread_failure

    def _tell(self, message: str, trace: str) -> None:
        if trace not in self._told:  # a fault in a timer or in painting comes again many times a second
            self._told.add(trace)
            tell(self._window, "Something went wrong", f"{message}\n\n{REASSURANCE}")


def _log_thread_failure(failure: threading.ExceptHookArgs) -> None:
    if failure.exc_value:
        crash_log.log_unexpected(failure.exc_value)
