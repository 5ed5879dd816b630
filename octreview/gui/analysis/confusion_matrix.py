"""A confusion matrix, tinted by each row's shares."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHeaderView, QTableWidgetItem

from octreview.evaluation.metrics import Integers, ratio
from octreview.gui.analysis.cell_table import CellTable
from octreview.gui.common.theme import MUTED, TEXT, class_colour

RIGHT_TINT, WRONG_TINT = "#4a6fb5", "#b5602f"


class ConfusionMatrix(CellTable):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Confusion matrix")
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)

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


def _item(text: str, colour: QColor) -> QTableWidgetItem:
    item = QTableWidgetItem(text)
    item.setForeground(colour)
    item.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
    return item
