"""This picture of MCSP's first cycle shows which block of each class goes into each stage."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from octreview.gui.common.theme import BASE, LEFT, MUTED, class_colour
from octreview.reports.figures import shortened

MOST_STAGES = 12
CENTRED = Qt.AlignmentFlag.AlignCenter


class SchedulePicture(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.blocks: dict[str, list[int]] = {}

    def show_blocks(self, sizes_by_class: dict[str, list[int]]) -> None:
        self.blocks = sizes_by_class
        self.setFixedHeight((len(self.blocks) + 1) * (self.fontMetrics().height() + 8))
        self.setAccessibleName("; ".join(f"{name}: blocks of {sizes}" for name, sizes in self.blocks.items()))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.blocks:
            return
        stages = max(map(len, self.blocks.values()))
        shown = min(stages, MOST_STAGES)
        headings = [str(stage + 1) for stage in range(shown)]
        if stages > shown:
            headings.append(f"…{stages}")
        margin = 10 + max(self.fontMetrics().horizontalAdvance(shortened(name)) for name in ("Stage", *self.blocks))
        width = (self.width() - margin) / len(headings)
        height = self.height() / (len(self.blocks) + 1)
        with QPainter(self) as painter:
            painter.setPen(QColor(MUTED))
            painter.drawText(QRectF(0, 0, margin, height), LEFT, "Stage")
            for stage, heading in enumerate(headings):
                painter.drawText(QRectF(margin + stage * width, 0, width, height), CENTRED, heading)
            for row, (name, sizes) in enumerate(self.blocks.items(), 1):
                painter.setPen(class_colour(name))
                painter.drawText(QRectF(0, row * height, margin, height), LEFT, shortened(name))
                for stage in range(shown):
                    cell = QRectF(margin + stage * width, row * height, width, height).adjusted(2, 2, -2, -2)
                    size = sizes[stage % len(sizes)]
                    _draw_block(painter, cell, size, class_colour(name), is_repeat=stage >= len(sizes))


def _draw_block(painter: QPainter, cell: QRectF, size: int, colour: QColor, is_repeat: bool) -> None:
    if is_repeat:
        painter.setPen(colour)
        painter.drawRect(cell.adjusted(0, 0, -1, -1))
    else:
        painter.fillRect(cell, colour)
        painter.setPen(QColor(BASE))
    painter.drawText(cell, CENTRED, f"{size:,}")
