"""Scans flowing from their classes through the three stages of experts."""

from html import escape

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPainterPath, QPaintEvent
from PySide6.QtWidgets import QToolTip, QWidget

from octreview.analysis.cohort import Subset
from octreview.analysis.routing import Routing
from octreview.gui.common.theme import BASE, LEFT, MUTED, RIGHT, TEXT, class_colour
from octreview.reports.figures import counted, shortened

NODE, GAP, BAND_ALPHA = 12, 16, 120


class Flow(QWidget):
    opened = Signal(Subset)

    def __init__(self) -> None:
        super().__init__()
        self._routing: Routing | None = None
        self.shapes: list[tuple[QPainterPath, str, np.ndarray]] = []  # as last painted; the topmost last
        self.setMouseTracking(True)
        self.setMinimumHeight(200)
        self.setAccessibleName("Flow through the experts")

    def show_routing(self, routing: Routing) -> None:
        self._routing = routing
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillRect(self.rect(), QColor(BASE))
            self.shapes = []
            if self._routing and self._routing.entries:
                self._paint(painter, self._routing)

    def _paint(self, painter: QPainter, routing: Routing) -> None:
        columns, line = np.column_stack([routing.sources, routing.paths]).T, self.fontMetrics().height()
        margin = self.fontMetrics().horizontalAdvance("ABNORMAL 00,000")
        lefts = np.linspace(margin, self.width() - margin * 0.7, len(columns))
        unit = (
            self.height() - line - 14 - GAP * (max(len(set(each)) for each in columns.tolist()) - 1)
        ) / columns.shape[1]
        tops = []
        for column in columns:
            sizes = np.bincount(column)
            tops.append(line + 6 + unit * (sizes.cumsum() - sizes) + GAP * ((sizes > 0).cumsum() - 1))
        for step in range(len(columns) - 1):
            leaving, arriving = tops[step].copy(), tops[step + 1].copy()
            codes = (routing.sources * 1000 + columns[step]) * 1000 + columns[step + 1]
            for code in np.unique(codes):
                source, start, end, which = code // 10**6, code // 1000 % 1000, code % 1000, codes == code
                band = _band(
                    QPointF(lefts[step] + NODE, leaving[start]),
                    QPointF(lefts[step + 1], arriving[end]),
                    unit * which.sum(),
                )
                leaving[start], arriving[end] = leaving[start] + unit * which.sum(), arriving[end] + unit * which.sum()
                colour = class_colour(routing.classes[source])
                colour.setAlpha(BAND_ALPHA)
                painter.fillPath(band, colour)
                whence = f" from expert {start + 1}" * bool(step)
                self.shapes.append(
                    (band, f"{routing.classes[source]}{whence} to stage {step + 1}, expert {end + 1}", which)
                )
        for step, column in enumerate(columns):
            painter.setPen(QColor(MUTED))
            heading = f"Stage {step}" if step else "Call" if routing.wrong is None else "Class"
            painter.drawText(QRectF(lefts[step] - 50, 2, 100 + NODE, line), Qt.AlignmentFlag.AlignCenter, heading)
            for value in np.unique(column):
                which, node = column == value, QPainterPath()
                node.addRect(box := QRectF(lefts[step], tops[step][value], NODE, max(2, unit * which.sum())))
                painter.fillPath(node, QColor(MUTED) if step else class_colour(routing.classes[value]))
                painter.setPen(QColor(TEXT))
                beside = QRectF(box.right() + 4 if step else 0, box.center().y() - line / 2, margin - 6, line)
                name = f"E{value + 1}:" if step else shortened(routing.classes[value], 8)
                painter.drawText(beside, LEFT if step else RIGHT, f"{name} {which.sum():,}")
                self.shapes.append(
                    (node, f"Stage {step}, expert {value + 1}" if step else routing.classes[value], which)
                )

    def _subset_at(self, event: QMouseEvent) -> Subset | None:
        hits = (each for each in reversed(self.shapes) if each[0].contains(event.position()))
        return self._routing.subset(*hit[1:]) if self._routing and (hit := next(hits, None)) else None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        subset = self._subset_at(event)
        self.setCursor(Qt.CursorShape.PointingHandCursor if subset else Qt.CursorShape.ArrowCursor)
        text = f"<p>{escape(subset.name)}: {counted(len(subset.entries), 'scan')}</p>" if subset else ""
        QToolTip.showText(event.globalPosition().toPoint(), text, self)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if subset := self._subset_at(event):
            self.opened.emit(subset)


def _band(start: QPointF, end: QPointF, thickness: float) -> QPainterPath:
    middle, down = (start.x() + end.x()) / 2, QPointF(0, thickness)
    bends = QPointF(middle, start.y()), QPointF(middle, end.y())
    band = QPainterPath(start)
    band.cubicTo(*bends, end)
    band.lineTo(end + down)
    band.cubicTo(bends[1] + down, bends[0] + down, start + down)
    return band
