"""Probabilities are drawn as labelled bars."""

from collections.abc import Mapping

from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from octreview.gui.common.theme import LEFT, MUTED, RAISED, RIGHT, TEXT, class_colour
from octreview.reports.figures import probability


class ProbabilityBars(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.values: Mapping[str, float | None] = {}
        self._chosen = ""

    def show_values(self, values: Mapping[str, float | None], chosen: str = "") -> None:
        """None keeps a class's row while its value is unknown, so that the panel does not jump."""
        self.values = values
        self._chosen = chosen
        self.setFixedHeight(len(values) * (self.fontMetrics().height() + 2))
        known = (f"{name} {probability(value)}" for name, value in values.items() if value is not None)
        self.setAccessibleName(", ".join(known))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        text_width = self.fontMetrics().horizontalAdvance
        widest_name = max(map(text_width, ["ABNORMAL", *self.values]))  # so that the bars of all panels line up
        name_width = min(self.width() / 2, widest_name + 8)
        bar_width = self.width() - name_width - text_width(">99%") - 8
        with QPainter(self) as painter:
            for index, (name, value) in enumerate(self.values.items()):
                height = self.height() / len(self.values)
                row = QRectF(0, index * height, self.width(), height)
                painter.setPen(QColor(TEXT if name == self._chosen else MUTED))
                painter.drawText(QRectF(0, row.top(), name_width, height), LEFT, name)
                bar = QRectF(name_width, row.center().y() - 5, bar_width, 10)
                painter.fillRect(bar, QColor(RAISED))
                if value is not None:
                    bar.setWidth(value * bar_width)
                    painter.fillRect(bar, class_colour(name))
                    painter.drawText(row, RIGHT, probability(value))
