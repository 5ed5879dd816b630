"""Marks are painted over the scan, with lines and captions of one size at any zoom."""

from collections.abc import Callable

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from octreview.domain.geometry import Point
from octreview.gui.viewer.mark_editor import MarkEditor
from octreview.gui.viewer.mask_image import finding_colour
from octreview.review.marks import Mark
from octreview.support.text import joined

OnScreen = Callable[[Point], QPointF]
HANDLE = 3.5  # half a handle's side, in screen pixels
CROSSHAIR = 9  # the length of each arm


def paint_marks(painter: QPainter, editor: MarkEditor, on_screen: OnScreen) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for reader, mark in editor.others:
        _paint(painter, mark, on_screen, joined(reader, mark.caption(editor.spacing), by=": "), dashed=True)
    for mark_id, mark in editor.own.items():
        _paint(painter, mark, on_screen, mark.caption(editor.spacing), handles=mark_id == editor.selected)
    if editor.tool and editor.draft:
        finding = editor.finding_in_hand
        draft = Mark.model_construct(shape=editor.tool, finding=finding, points=(*editor.draft, editor.cursor))
        _paint(painter, draft, on_screen, draft.caption(editor.spacing), handles=True)
    if editor.tool:
        paint_crosshair(painter, on_screen(editor.cursor))


def paint_crosshair(painter: QPainter, centre: QPointF) -> None:
    for colour, width in (("black", 3), ("white", 1)):
        painter.setPen(QPen(QColor(colour), width))
        for arm in (QPointF(CROSSHAIR, 0), QPointF(0, CROSSHAIR)):
            painter.drawLine(centre - arm, centre + arm)


def _paint(
    painter: QPainter, mark: Mark, on_screen: OnScreen, caption: str, dashed: bool = False, handles: bool = False
) -> None:
    colour = QColor(finding_colour(mark.finding))
    outline = [on_screen(point) for point in mark.outline]
    shadow_pen = QPen(QColor(0, 0, 0, 160), 3.5)  # it keeps the line visible on bright layers
    line_pen = QPen(colour, 1.5, Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for pen in (shadow_pen, line_pen):
        painter.setPen(pen)
        painter.drawPolygon(QPolygonF(outline))
        if mark.shape in ("point", "caliper"):
            for point in outline:
                painter.drawEllipse(point, HANDLE, HANDLE)
    if handles:
        for point in map(on_screen, mark.points):
            painter.fillRect(QRectF(point.x() - HANDLE, point.y() - HANDLE, 2 * HANDLE, 2 * HANDLE), colour)
    box = QRectF(painter.fontMetrics().boundingRect(caption)).adjusted(-3, 0, 3, 0)
    box.moveBottomLeft(QPolygonF(outline).boundingRect().topLeft() + QPointF(0, -5))
    painter.fillRect(box, QColor(0, 0, 0, 150))
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, caption)
