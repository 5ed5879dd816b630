"""A confusion matrix whose cells open with a click or Enter."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent
from PySide6.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem

from octreview.evaluation.metrics import Integers, ratio
from octreview.gui.theme import ACCENT, MUTED, TEXT, class_colour

RIGHT_TINT, WRONG_TINT = "#4a6fb5", "#b5602f"


class ConfusionMatrix(QTableWidget):
    opened = Signal(int, int)

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Confusion matrix")
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setSelectionMode(QTableWidget.SelectionMode.NoSelection)
        self.setTabKeyNavigation(False)
        self.setCornerButtonEnabled(False)
        self.setStyleSheet(f"QTableWidget::item:focus {{ border: 2px solid {ACCENT}; }}")
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
            header.setSectionsClickable(False)
        self.cellClicked.connect(self.opened)

    def show_counts(self, classes: Sequence[str], counts: Integers, as_shares: bool) -> None:
        self.setRowCount(len(classes))
        self.setColumnCount(len(classes))
        shares = ratio(counts, counts.sum(1, keepdims=True))
        font = self.font()
        font.setPointSizeF(font.pointSizeF() * 1.5)
        for row, name in enumerate(classes):
            self.setHorizontalHeaderItem(row, _item(name, class_colour(name)))
            self.setVerticalHeaderItem(row, _item(f" {name} \n {counts[row].sum():,} ", class_colour(name)))
            for column, count in enumerate(counts[row]):
                share = shares[row, column]
                text = "–" if not counts[row].any() else f"{share:.1%}" if as_shares else f"{count:,}"
                item = _item(text, QColor(TEXT if count else MUTED))
                item.setFont(font)
                if count:  # even a single error must stand out from none
                    tint = QColor(RIGHT_TINT if row == column else WRONG_TINT)
                    tint.setAlphaF(0.3 + 0.7 * share)
                    item.setBackground(tint)
                self.setItem(row, column, item)

    def event(self, event: QEvent) -> bool:
        sideways = isinstance(event, QKeyEvent) and event.key() in (Qt.Key.Key_Left, Qt.Key.Key_Right)
        if sideways and event.type() == QEvent.Type.ShortcutOverride:
            event.accept()  # here they move between cells, not between scans
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space) and self.currentRow() >= 0:
            self.opened.emit(self.currentRow(), self.currentColumn())
        else:
            super().keyPressEvent(event)


def _item(text: str, colour: QColor) -> QTableWidgetItem:
    item = QTableWidgetItem(text)
    item.setForeground(colour)
    item.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
    return item
