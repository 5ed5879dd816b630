"""Marks as they look over a scan: lines and captions of one size at any zoom."""

from collections.abc import Callable

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from octreview.domain.geometry import Point
from octreview.gui.viewer.mark_editor import MarkEditor
from octreview.reports.colours import finding_colour_code
from octreview.reports.figures import joined
from octreview.review.marks import Mark

OnScreen = Callable[[Point], QPointF]
HANDLE, CROSSHAIR = 3.5, 9


def paint_marks(painter: QPainter, editor: MarkEditor, on_screen: OnScreen) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for reader, mark in editor.others:
        _paint(painter, mark, on_screen, joined(reader, mark.caption(editor.spacing), by=": "), dashed=True)
    for mark_id, mark in editor.own.items():
        _paint(painter, mark, on_screen, mark.caption(editor.spacing), handles=mark_id == editor.selected)
    if editor.tool and editor.draft:
        finding = "" if editor.tool == "caliper" else editor.finding
        draft = Mark.model_construct(shape=editor.tool, finding=finding, points=(*editor.draft, editor.cursor))
        _paint(painter, draft, on_screen, draft.caption(editor.spacing), handles=True)
    if editor.tool:
        centre = on_screen(editor.cursor)
        for colour, width in (("black", 3), ("white", 1)):
            painter.setPen(QPen(QColor(colour), width))
            for arm in (QPointF(CROSSHAIR, 0), QPointF(0, CROSSHAIR)):
                painter.drawLine(centre - arm, centre + arm)


def _paint(
    painter: QPainter, mark: Mark, on_screen: OnScreen, caption: str, dashed: bool = False, handles: bool = False
) -> None:
    colour, outline = QColor(finding_colour_code(mark.finding)), [on_screen(point) for point in mark.outline]
    painter.setBrush(Qt.BrushStyle.NoBrush)
    # A dark line underneath keeps it visible on bright layers.
    for pen in (
        QPen(QColor(0, 0, 0, 160), 3.5),
        QPen(colour, 1.5, Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine),
    ):
        painter.setPen(pen)
        painter.drawPolygon(QPolygonF(outline))
        for point in outline if mark.shape in ("point", "caliper") else ():
            painter.drawEllipse(point, HANDLE, HANDLE)
    for point in map(on_screen, mark.points if handles else ()):
        painter.fillRect(QRectF(point.x() - HANDLE, point.y() - HANDLE, 2 * HANDLE, 2 * HANDLE), colour)
    box = QRectF(painter.fontMetrics().boundingRect(caption)).adjusted(-3, 0, 3, 0)
    box.moveBottomLeft(QPolygonF(outline).boundingRect().topLeft() + QPointF(0, -5))
    painter.fillRect(box, QColor(0, 0, 0, 150))
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, caption)
