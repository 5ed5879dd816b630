"""This table shows a confusion matrix, and tints each cell by its share of the row."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHeaderView, QTableWidgetItem

from octreview.analysis.matrices import Matrix
from octreview.domain.prediction import UNFAMILIAR
from octreview.evaluation.metrics import ratio
from octreview.gui.analysis.cell_table import CellTable
from octreview.gui.common.theme import MUTED, TEXT, class_colour

RIGHT_TINT, WRONG_TINT, UNSCORED_TINT = "#4a6fb5", "#b5602f", "#5d6470"


class ConfusionMatrix(CellTable):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Confusion matrix")
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)

    def show_matrix(self, matrix: Matrix, as_shares: bool) -> None:
        counts = matrix.full_counts
        self.setRowCount(len(matrix.labels))
        self.setColumnCount(len(matrix.columns))
        for column, name in enumerate(matrix.columns):
            colour = class_colour(name) if name in matrix.classes else QColor(TEXT)
            self.setHorizontalHeaderItem(column, _item(name, colour))
        shares = ratio(counts, counts.sum(1, keepdims=True))
        for row, name in enumerate(matrix.labels):
            total = counts[row].sum()
            self.setVerticalHeaderItem(row, _item(f" {name} \n {total:,} ", class_colour(name)))
            for column, count in enumerate(counts[row]):
                share = shares[row, column]
                if total == 0:
                    text = "–"
                elif as_shares:
                    text = f"{share:.1%}"
                else:
                    text = f"{count:,}"
                self.setItem(row, column, self._cell(text, count, share, _tint(matrix, row, column)))

    def _cell(self, text: str, count: int, share: float, colour: str) -> QTableWidgetItem:
        item = _item(text, QColor(TEXT if count else MUTED))
        font = self.font()
        font.setPointSizeF(font.pointSizeF() * 1.5)
        item.setFont(font)
        if count:  # even a single error must stand out from none
            tint = QColor(colour)
            tint.setAlphaF(0.3 + 0.7 * share)
            item.setBackground(tint)
        return item


def _tint(matrix: Matrix, row: int, column: int) -> str:
    if matrix.labels[row] not in matrix.classes or matrix.columns[column] == UNFAMILIAR:
        return UNSCORED_TINT
    return RIGHT_TINT if row == column else WRONG_TINT


def _item(text: str, colour: QColor) -> QTableWidgetItem:
    item = QTableWidgetItem(text)
    item.setForeground(colour)
    item.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
    return item
