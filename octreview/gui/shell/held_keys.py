"""A held key must not grade, or undo, one scan after another."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent

MOVING_KEYS = (Qt.Key.Key_Left, Qt.Key.Key_Right, Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_Period, Qt.Key.Key_Comma)
ZOOM_KEYS = (Qt.Key.Key_Plus, Qt.Key.Key_Equal, Qt.Key.Key_Minus)
LEVEL_KEYS = (Qt.Key.Key_W, Qt.Key.Key_S, Qt.Key.Key_E, Qt.Key.Key_Q)
REPEATABLE = MOVING_KEYS + ZOOM_KEYS + LEVEL_KEYS
SAME_INSTANT_MS = 2


class HeldKeys(QObject):
    """Under this event filter for the native window, a held key triggers its shortcut once.

    X11 repeats a key as a release and a press at the same instant. Under load Qt fails to mark those as repeats,
    so their times are compared here.
    """

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._released_key = 0
        self._released_at = 0  # a synthetic event has no time

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QKeyEvent):
            return False
        if event.type() == QEvent.Type.KeyRelease:
            self._released_key = event.key()
            self._released_at = event.timestamp()
        elif event.type() == QEvent.Type.ShortcutOverride and event.key() not in REPEATABLE and self._is_repeat(event):
            event.accept()  # delivered as plain typing, not as a shortcut
            return True
        return False

    def _is_repeat(self, event: QKeyEvent) -> bool:
        if event.isAutoRepeat():
            return True
        if event.key() != self._released_key or not self._released_at:
            return False
        return event.timestamp() - self._released_at <= SAME_INSTANT_MS
