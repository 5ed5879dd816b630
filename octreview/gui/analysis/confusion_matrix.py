"""This table shows a confusion matrix, and tints each cell by its share of the row."""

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
        for row, name in enumerate(classes):
            total = counts[row].sum()
            self.setHorizontalHeaderItem(row, _item(name, class_colour(name)))
            self.setVerticalHeaderItem(row, _item(f" {name} \n {total:,} ", class_colour(name)))
            for column, count in enumerate(counts[row]):
                share = shares[row, column]
                if total == 0:
                    text = "–"
                elif as_shares:
                    text = f"{share:.1%}"
                else:
                    text = f"{count:,}"
                self.setItem(row, column, self._cell(text, count, share, is_right=row == column))

    def _cell(self, text: str, count: int, share: float, is_right: bool) -> QTableWidgetItem:
        item = _item(text, QColor(TEXT if count else MUTED))
        font = self.font()
        font.setPointSizeF(font.pointSizeF() * 1.5)
        item.setFont(font)
        if count:  # even a single error must stand out from none
            tint = QColor(RIGHT_TINT if is_right else WRONG_TINT)
            tint.setAlphaF(0.3 + 0.7 * share)
            item.setBackground(tint)
        return item


def _item(text: str, colour: QColor) -> QTableWidgetItem:
    item = QTableWidgetItem(text)
    item.setForeground(colour)
    item.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
    return item
