"""In this table, a click or Enter chooses a cell."""

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QTableWidget

from octreview.gui.common.theme import ACCENT


def keeps_sideways_key(event: QEvent) -> bool:
    """Claim the left and right arrows for the widget that has the focus. Elsewhere they move between scans."""
    is_sideways_key = isinstance(event, QKeyEvent) and event.key() in (Qt.Key.Key_Left, Qt.Key.Key_Right)
    if is_sideways_key and event.type() == QEvent.Type.ShortcutOverride:
        event.accept()
        return True
    return False


class CellTable(QTableWidget):
    chosen = Signal(int, int)  # the row and the column

    def __init__(self) -> None:
        super().__init__()
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setSelectionMode(QTableWidget.SelectionMode.NoSelection)
        self.setTabKeyNavigation(False)
        self.setCornerButtonEnabled(False)
        self.setWordWrap(False)
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.setSectionsClickable(False)
        self.cellClicked.connect(self.chosen)

    def event(self, event: QEvent) -> bool:
        return keeps_sideways_key(event) or super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self.hasFocus():  # a style sheet's border would take the cell's colour away
            with QPainter(self.viewport()) as painter:
                painter.setPen(QPen(QColor(ACCENT), 2))
                painter.drawRect(self.visualRect(self.currentIndex()).adjusted(1, 1, -1, -1))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space) and self.currentRow() >= 0:
            self.chosen.emit(self.currentRow(), self.currentColumn())
        else:
            super().keyPressEvent(event)
