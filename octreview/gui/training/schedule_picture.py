"""MCSP's first cycle: which block of each class goes into each stage."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from octreview.gui.common.theme import BASE, LEFT, MUTED, class_colour
from octreview.reports.figures import shortened
from octreview.training.data.mcsp import Plan

MOST_STAGES = 12


class SchedulePicture(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.blocks: dict[str, list[int]] = {}

    def show_plan(self, plan: Plan, classes: list[str]) -> None:
        self.blocks = {name: list(map(len, own)) for name, own in zip(classes, plan.blocks, strict=True)}
        self.setFixedHeight((len(classes) + 1) * (self.fontMetrics().height() + 8))
        self.setAccessibleName("; ".join(f"{name}: blocks of {sizes}" for name, sizes in self.blocks.items()))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.blocks:
            return
        width, centred = self.fontMetrics().horizontalAdvance, Qt.AlignmentFlag.AlignCenter
        stages = max(map(len, self.blocks.values()))
        shown = min(stages, MOST_STAGES)
        margin = max(width(shortened(name)) for name in ("Stage", *self.blocks)) + 10
        step, height = (self.width() - margin) / (shown + (stages > shown)), self.height() / (len(self.blocks) + 1)
        with QPainter(self) as painter:
            painter.setPen(QColor(MUTED))
            painter.drawText(QRectF(0, 0, margin, height), LEFT, "Stage")
            for stage, heading in enumerate([*map(str, range(1, shown + 1)), *[f"…{stages}"] * (stages > shown)]):
                painter.drawText(QRectF(margin + stage * step, 0, step, height), centred, heading)
            for line, (name, sizes) in enumerate(self.blocks.items(), 1):
                painter.setPen(class_colour(name))
                painter.drawText(QRectF(0, line * height, margin, height), LEFT, shortened(name))
                for stage in range(shown):
                    cell = QRectF(margin + stage * step, line * height, step, height).adjusted(2, 2, -2, -2)
                    if stage < len(sizes):
                        painter.fillRect(cell, class_colour(name))
                    else:
                        painter.setPen(class_colour(name))
                        painter.drawRect(cell.adjusted(0, 0, -1, -1))
                    painter.setPen(QColor(BASE) if stage < len(sizes) else class_colour(name))
                    painter.drawText(cell, centred, f"{sizes[stage % len(sizes)]:,}")
