"""Enter signs a visit, except in a widget that has a use of its own for it."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QAbstractSpinBox, QApplication, QComboBox, QLineEdit, QPlainTextEdit, QTextEdit, QWidget

ENTER_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter)
TAKE_ENTER = (QLineEdit, QAbstractSpinBox, QComboBox, QPlainTextEdit, QTextEdit)


class EnterStaysInFields(QObject):
    """Qt offers a key to the focused widget and its parents before it takes that key for a shortcut."""

    def __init__(self, window: QWidget, owner: QObject) -> None:
        super().__init__(owner)
        window.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.ShortcutOverride or not isinstance(event, QKeyEvent):
            return False
        has_control = bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier)
        if event.key() in ENTER_KEYS and not has_control and isinstance(QApplication.focusWidget(), TAKE_ENTER):
            event.accept()
            return True
        return False
