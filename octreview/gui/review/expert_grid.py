"""A grid shows the MoE's three stages of four experts."""

from collections.abc import Sequence
from itertools import pairwise, product

from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from octreview.gui.common.theme import ACCENT, BASE, LEFT, MUTED, RAISED
from octreview.models.experts import EXPERTS, STAGES
from octreview.reports.figures import probability


class ExpertGrid(QWidget):
    """It shows a probability for each stage and expert. Each stage's largest is marked, and joined to the next."""

    def __init__(self, kernels: Sequence[tuple[int, int]]) -> None:
        super().__init__()
        self._row_names = ["Expert, kernel"]
        for number, (size, dilation) in enumerate(kernels, 1):
            name = f"{number}  {size}×{size}"
            self._row_names.append(f"{name}, dilation {dilation}" if dilation > 1 else name)
        self.values: NDArray | None = None
        self.setFixedHeight((EXPERTS + 1) * (self.fontMetrics().height() + 3))

    def show_values(self, values: NDArray | None) -> None:
        self.values = values
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        path = [] if self.values is None else list(enumerate(self.values.argmax(1).tolist()))
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._paint_headings(painter)
            for stage, expert in product(range(STAGES), range(EXPERTS)):
                self._paint_cell(painter, stage, expert, chosen=(stage, expert) in path)
            painter.setPen(QPen(QColor(ACCENT), 2))
            for start, end in pairwise(self._cell(stage, expert) for stage, expert in path):
                painter.drawLine(QPointF(start.right(), start.center().y()), QPointF(end.left(), end.center().y()))

    def _paint_headings(self, painter: QPainter) -> None:
        painter.setPen(QColor(MUTED))
        for row, name in enumerate(self._row_names):
            first_column = self._area(0, row)
            painter.drawText(QRectF(0, first_column.top(), first_column.left(), first_column.height()), LEFT, name)
        for stage in range(STAGES):
            painter.drawText(self._area(stage, 0), Qt.AlignmentFlag.AlignCenter, f"Stage {stage + 1}")

    def _paint_cell(self, painter: QPainter, stage: int, expert: int, chosen: bool) -> None:
        cell = self._cell(stage, expert)
        painter.fillRect(cell, QColor(ACCENT if chosen else RAISED))
        if self.values is not None:
            painter.setPen(QColor(BASE if chosen else MUTED))
            painter.drawText(cell, Qt.AlignmentFlag.AlignCenter, probability(self.values[stage, expert]))

    def _cell(self, stage: int, expert: int) -> QRectF:
        return self._area(stage, expert + 1).adjusted(4, 1, -4, -1)

    def _area(self, stage: int, row: int) -> QRectF:
        """Row 0 holds the headings."""
        names_width = max(map(self.fontMetrics().horizontalAdvance, self._row_names)) + 2
        width = (self.width() - names_width) / STAGES
        height = self.height() / (EXPERTS + 1)
        return QRectF(names_width + stage * width, row * height, width, height)
