"""Keeping a held key from grading, or undoing, one scan after another."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent

REPEATABLE = (
    *(Qt.Key.Key_Left, Qt.Key.Key_Right, Qt.Key.Key_Up, Qt.Key.Key_Down),
    *(Qt.Key.Key_Plus, Qt.Key.Key_Equal, Qt.Key.Key_Minus, Qt.Key.Key_Period, Qt.Key.Key_Comma),
    *(Qt.Key.Key_W, Qt.Key.Key_S, Qt.Key.Key_E, Qt.Key.Key_Q),
)
SAME_INSTANT_MS = 2


class HeldKeys(QObject):
    """An event filter for the native window, under which a held key triggers its shortcut once.

    X11 repeats a key as a release and a press at the same instant. Under load Qt fails to mark those as repeats,
    so their times are compared here.
    """

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._released = (0, 0)  # key, time

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QKeyEvent):
            return False
        if event.type() == QEvent.Type.KeyRelease:
            self._released = (event.key(), event.timestamp())
        elif event.type() == QEvent.Type.ShortcutOverride and event.key() not in REPEATABLE:
            key, time = self._released
            if event.isAutoRepeat() or (key == event.key() and time and event.timestamp() - time <= SAME_INSTANT_MS):
                event.accept()  # delivered as plain typing, not as a shortcut
                return True
        return False
