"""The MoE's three stages of four experts."""

from collections.abc import Sequence
from itertools import pairwise

from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from octreview.gui.common.theme import ACCENT, BASE, LEFT, MUTED, RAISED
from octreview.models.experts import EXPERTS, STAGES
from octreview.reports.figures import probability


class ExpertGrid(QWidget):
    """A probability for each (stage, expert). Each stage's largest is marked and joined to the next."""

    def __init__(self, kernels: Sequence[tuple[int, int]]) -> None:
        super().__init__()
        self.kernels = kernels
        self.values: NDArray | None = None
        self.setFixedHeight((EXPERTS + 1) * (self.fontMetrics().height() + 5))

    def show_values(self, values: NDArray | None) -> None:
        self.values = values
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        names = [
            f"{number}  {size}×{size}" + (f", dilation {dilation}" if dilation > 1 else "")
            for number, (size, dilation) in enumerate(self.kernels, 1)
        ]
        names.insert(0, "Expert, kernel")
        names_width = max(map(self.fontMetrics().horizontalAdvance, names)) + 2
        step, height = (self.width() - names_width) / STAGES, self.height() / (EXPERTS + 1)
        centred = Qt.AlignmentFlag.AlignCenter

        def slot(stage: int, expert: int) -> QRectF:
            return QRectF(names_width + stage * step, (expert + 1) * height, step, height)

        def cell(stage: int, expert: int) -> QRectF:
            return slot(stage, expert).adjusted(7, 2, -7, -2)

        path = list(enumerate(self.values.argmax(1).tolist())) if self.values is not None else []
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(MUTED))
            for row, name in enumerate(names):
                painter.drawText(QRectF(0, row * height, names_width, height), LEFT, name)
            for stage in range(STAGES):
                painter.drawText(slot(stage, -1), centred, f"Stage {stage + 1}")
                for expert in range(EXPERTS):
                    chosen = (stage, expert) in path
                    painter.fillRect(cell(stage, expert), QColor(ACCENT if chosen else RAISED))
                    if self.values is not None:
                        painter.setPen(QColor(BASE if chosen else MUTED))
                        painter.drawText(cell(stage, expert), centred, probability(self.values[stage, expert]))
                        painter.setPen(QColor(MUTED))
            painter.setPen(QPen(QColor(ACCENT), 2))
            for start, end in pairwise(cell(*place) for place in path):
                painter.drawLine(QPointF(start.right(), start.center().y()), QPointF(end.left(), end.center().y()))
