"""This Sankey diagram shows scans flowing from their classes through the stages of experts."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPainterPath, QPaintEvent
from PySide6.QtWidgets import QToolTip, QWidget

from octreview.analysis.cohort import Subset
from octreview.analysis.routing import Routing
from octreview.evaluation.metrics import Integers
from octreview.gui.analysis.plot import subset_tip
from octreview.gui.common.theme import BASE, LEFT, MUTED, RIGHT, TEXT, class_colour
from octreview.reports.figures import shortened

NODE_WIDTH = 12
NODE_GAP = 16
BAND_ALPHA = 120


class _Shape(NamedTuple):
    """A node or a band, with the scans that a click on it lists."""

    outline: QPainterPath
    name: str
    mask: NDArray[np.bool_]


class _Layout(NamedTuple):
    """Column 0 has a node for each class, and column n one for each expert of stage n."""

    nodes: Integers  # (columns, scans): the node through which each scan passes
    lefts: list[float]  # of the columns
    tops: list[list[float]]  # of each column's nodes
    scan_height: float
    label_width: int


class Flow(QWidget):
    opened = Signal(Subset)

    def __init__(self) -> None:
        super().__init__()
        self._routing: Routing | None = None
        self._shapes: list[_Shape] = []  # as last painted; the topmost last
        self.setMouseTracking(True)
        self.setMinimumHeight(200)
        self.setAccessibleName("Flow through the experts")

    def show_routing(self, routing: Routing) -> None:
        self._routing = routing
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        self._shapes = []
        routing = self._routing
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillRect(self.rect(), QColor(BASE))
            if not (routing and routing.entries):
                return
            layout = self._lay_out(routing)
            for stage in range(1, len(layout.nodes)):
                self._paint_bands(painter, routing, layout, stage)
            for column in range(len(layout.nodes)):
                self._paint_heading(painter, routing, layout, column)
                self._paint_nodes(painter, routing, layout, column)

    def _lay_out(self, routing: Routing) -> _Layout:
        nodes = np.column_stack([routing.class_indices, routing.paths]).T
        label_width = self.fontMetrics().horizontalAdvance("ABNORMAL 00,000")
        lefts = np.linspace(label_width, self.width() - 0.7 * label_width, len(nodes)).tolist()
        top_margin = self.fontMetrics().height() + 6
        bottom_margin = 8
        most_gaps = max(len(np.unique(column)) for column in nodes) - 1
        scan_height = (self.height() - top_margin - bottom_margin - NODE_GAP * most_gaps) / len(routing.entries)
        tops = []
        for column in nodes:
            sizes = np.bincount(column)
            scans_above = sizes.cumsum() - sizes
            gaps_above = (sizes > 0).cumsum() - 1
            tops.append((top_margin + scan_height * scans_above + NODE_GAP * gaps_above).tolist())
        return _Layout(nodes, lefts, tops, scan_height, label_width)

    def _paint_bands(self, painter: QPainter, routing: Routing, layout: _Layout, stage: int) -> None:
        """Paint the bands that lead to a stage: one for each class, from each node to each expert."""
        next_leaving = layout.tops[stage - 1].copy()
        next_arriving = layout.tops[stage].copy()
        steps = (routing.class_indices, layout.nodes[stage - 1], layout.nodes[stage])
        grid = [step.max() + 1 for step in steps]
        band_numbers = np.ravel_multi_index(steps, grid)
        for number in np.unique(band_numbers):
            class_index, start, end = np.unravel_index(number, grid)
            mask = band_numbers == number
            thickness = layout.scan_height * mask.sum()
            band = _band(
                QPointF(layout.lefts[stage - 1] + NODE_WIDTH, next_leaving[start]),
                QPointF(layout.lefts[stage], next_arriving[end]),
                thickness,
            )
            next_leaving[start] += thickness
            next_arriving[end] += thickness
            name = routing.classes[class_index]
            colour = class_colour(name)
            colour.setAlpha(BAND_ALPHA)
            painter.fillPath(band, colour)
            if stage > 1:
                name += f" from expert {start + 1}"
            self._shapes.append(_Shape(band, f"{name} to stage {stage}, expert {end + 1}", mask))

    def _paint_heading(self, painter: QPainter, routing: Routing, layout: _Layout, column: int) -> None:
        if column > 0:
            heading = f"Stage {column}"
        elif routing.wrong is None:
            heading = "Call"
        else:
            heading = "Class"
        area = QRectF(layout.lefts[column] - 50, 2, 100 + NODE_WIDTH, self.fontMetrics().height())
        painter.setPen(QColor(MUTED))
        painter.drawText(area, Qt.AlignmentFlag.AlignCenter, heading)

    def _paint_nodes(self, painter: QPainter, routing: Routing, layout: _Layout, column: int) -> None:
        line_height = self.fontMetrics().height()
        painter.setPen(QColor(TEXT))
        for node in np.unique(layout.nodes[column]):
            mask = layout.nodes[column] == node
            count = mask.sum()
            box = QRectF(
                layout.lefts[column], layout.tops[column][node], NODE_WIDTH, max(2, layout.scan_height * count)
            )
            outline = QPainterPath()
            outline.addRect(box)
            label_area = QRectF(0, box.center().y() - line_height / 2, layout.label_width - 6, line_height)
            if column == 0:
                name = routing.classes[node]
                painter.fillPath(outline, class_colour(name))
                painter.drawText(label_area, RIGHT, f"{shortened(name, 8)} {count:,}")
            else:
                name = f"Stage {column}, expert {node + 1}"
                painter.fillPath(outline, QColor(MUTED))
                label_area.moveLeft(box.right() + 4)
                painter.drawText(label_area, LEFT, f"E{node + 1}: {count:,}")
            self._shapes.append(_Shape(outline, name, mask))

    def _subset_at(self, point: QPointF) -> Subset | None:
        for shape in reversed(self._shapes):
            if self._routing and shape.outline.contains(point):
                return self._routing.subset(shape.name, shape.mask)
        return None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        subset = self._subset_at(event.position())
        self.setCursor(Qt.CursorShape.PointingHandCursor if subset else Qt.CursorShape.ArrowCursor)
        QToolTip.showText(event.globalPosition().toPoint(), subset_tip(subset) if subset else "", self)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if subset := self._subset_at(event.position()):
            self.opened.emit(subset)


def _band(start: QPointF, end: QPointF, thickness: float) -> QPainterPath:
    """Return an S-shaped band whose upper edge runs from `start` to `end`."""
    middle = (start.x() + end.x()) / 2
    first_bend = QPointF(middle, start.y())
    second_bend = QPointF(middle, end.y())
    down = QPointF(0, thickness)
    band = QPainterPath(start)
    band.cubicTo(first_bend, second_bend, end)
    band.lineTo(end + down)
    band.cubicTo(second_bend + down, first_bend + down, start + down)
    return band
