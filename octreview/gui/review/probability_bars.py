"""Probabilities are drawn as labelled bars, two to a row."""

import math
from collections.abc import Mapping

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from octreview.gui.common.theme import LEFT, MUTED, RAISED, RIGHT, TEXT, class_colour, make_small
from octreview.reports.figures import probability

COLUMNS = 2
BAR_HEIGHT = 3
GAP = 10


class ProbabilityBars(QWidget):
    def __init__(self) -> None:
        super().__init__()
        make_small(self)
        self.values: Mapping[str, float | None] = {}
        self._chosen = ""

    def show_values(self, values: Mapping[str, float | None], chosen: str = "") -> None:
        """None keeps a class's row while its value is unknown, so that the panel does not jump."""
        self.values = values
        self._chosen = chosen
        self.setFixedHeight(math.ceil(len(values) / COLUMNS) * self._row_height())
        known = (f"{name} {probability(value)}" for name, value in values.items() if value is not None)
        self.setAccessibleName(", ".join(known))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        width = (self.width() + GAP) / COLUMNS
        with QPainter(self) as painter:
            for number, (name, value) in enumerate(self.values.items()):
                row, column = divmod(number, COLUMNS)
                text = QRectF(column * width, row * self._row_height(), width - GAP, self.fontMetrics().height())
                self._paint_class(painter, name, value, text)

    def _row_height(self) -> int:
        return self.fontMetrics().height() + BAR_HEIGHT + 1

    def _paint_class(self, painter: QPainter, name: str, value: float | None, text: QRectF) -> None:
        metrics = self.fontMetrics()
        room = int(text.width()) - metrics.horizontalAdvance(" >99%")
        painter.setPen(QColor(TEXT if name == self._chosen else MUTED))
        painter.drawText(text, LEFT, metrics.elidedText(name, Qt.TextElideMode.ElideRight, room))
        bar = QRectF(text.left(), text.bottom(), text.width(), BAR_HEIGHT)
        painter.fillRect(bar, QColor(RAISED))
        if value is not None:
            bar.setWidth(value * text.width())
            painter.fillRect(bar, class_colour(name))
            painter.drawText(text, RIGHT, probability(value))
