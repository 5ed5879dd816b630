"""Telling the user of an error that nothing else caught."""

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
        self._window, self._told = window, set[str]()
        self._logged.connect(self._tell, Qt.ConnectionType.QueuedConnection)
        crash_log.listeners.append(self._logged.emit)
        sys.excepthook = lambda kind, error, trace: crash_log.log_unexpected(error)
        threading.excepthook = lambda failure: failure.exc_value and crash_log.log_unexpected(failure.exc_value)

    def _tell(self, message: str, trace: str) -> None:
        if trace not in self._told:  # a fault in a timer or in painting comes again many times a second
            self._told.add(trace)
            tell(self._window, "Something went wrong", f"{message}\n\n{REASSURANCE}")
