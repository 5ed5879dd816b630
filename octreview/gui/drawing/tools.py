"""Each tool turns the pointer into an edit of the mask or of the lines. The arithmetic is in `review.drawing`."""

from dataclasses import dataclass, replace

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QTransform

from octreview.domain.geometry import Point
from octreview.domain.outline import ILM, LINES, FindingMask, LayerLines, MaskClass
from octreview.gui.viewer.mark_painting import paint_crosshair
from octreview.gui.viewer.mask_image import finding_colour
from octreview.gui.viewer.outline_painting import OutlinePainter
from octreview.gui.viewer.tool import Pointer
from octreview.reports.colours import LINE_COLOURS
from octreview.review.drawing.brush import Dab, paint_segment, pressed_radius
from octreview.review.drawing.lines import along_edge, dragged_to, nearest_line, redrawn, without_columns
from octreview.review.drawing.store import LINES as LINES_TOPIC
from octreview.review.drawing.store import MASK
from octreview.review.state.outline_editor import OutlineEditor, Place

JOIN_COLUMNS = 10  # within which a line that follows an edge rejoins its old course
POINT_RADIUS = 3  # screen pixels


@dataclass
class Settings:
    finding: MaskClass
    line: int = ILM
    brush_radius: float = 4  # rows
    line_reach: float = 30  # the columns to either side that follow a dragged line


class DrawingTool:
    """Its owner gives it the left button, once an edit is allowed."""

    topic = MASK
    hint = ""
    sizes: tuple[float, float] | None = None  # the least and the greatest, if the wheel sizes it

    def __init__(self, editor: OutlineEditor, outlines: OutlinePainter, settings: Settings) -> None:
        self._editor = editor
        self._outlines = outlines
        self._settings = settings

    @property
    def size(self) -> float:
        return 0

    @property
    def is_dragging(self) -> bool:
        return False

    def resize(self, size: float) -> None:
        """Only a tool with `sizes` has one."""

    def press(self, pointer: Pointer) -> None:
        raise NotImplementedError

    def move(self, pointer: Pointer) -> None:
        """The pointer has moved, with or without the button."""

    def release(self) -> None:
        self.finish()

    def finish(self) -> None:
        """Save what is in hand."""

    def cancel(self) -> bool:
        """Drop what is in hand, and return whether there was anything."""
        return False

    def paint_cursor(self, painter: QPainter, to_screen: QTransform, point: Point) -> None:
        paint_crosshair(painter, to_screen.map(QPointF(*point)))


@dataclass
class _Stroke:
    place: Place
    before: FindingMask
    mask: FindingMask  # its labels are painted in place
    label: int
    last: Dab


class Brush(DrawingTool):
    hint = "Drag to paint; with Shift, to erase. The wheel or [ ] sizes the brush, and Shift+wheel changes slice."
    sizes = (0.5, 80)
    _stroke: _Stroke | None = None

    @property
    def size(self) -> float:
        return self._settings.brush_radius

    @property
    def is_dragging(self) -> bool:
        return self._stroke is not None

    def resize(self, size: float) -> None:
        self._settings.brush_radius = size

    def press(self, pointer: Pointer) -> None:
        before = self._editor.mask
        mask = replace(before, labels=before.labels.copy())
        label = 0
        if not self._erases(pointer):
            mask = mask.covering(self._settings.finding)
            label = mask.label_of(self._settings.finding.name)
        self._stroke = _Stroke(self._editor.place, before, mask, label, self._dab(pointer))
        self._outlines.preview(mask)
        self.move(pointer)

    def move(self, pointer: Pointer) -> None:
        if stroke := self._stroke:
            dab = self._dab(pointer)
            self._outlines.update_mask(paint_segment(stroke.mask.labels, stroke.last, dab, stroke.label))
            stroke.last = dab

    def finish(self) -> None:
        stroke = self._stroke
        if stroke and (stroke.mask.labels != stroke.before.labels).any():
            self._editor.save(stroke.mask, "painted" if stroke.label else "erased", stroke.place)
        self.cancel()

    def cancel(self) -> bool:
        if self._stroke is None:
            return False
        self._stroke = None
        self._outlines.preview(None)
        return True

    def paint_cursor(self, painter: QPainter, to_screen: QTransform, point: Point) -> None:
        radius = self.size * to_screen.m22()
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for colour, width in (("black", 3), (self._colour, 1)):
            painter.setPen(QPen(QColor(colour), width))
            painter.drawEllipse(to_screen.map(QPointF(*point)), radius, radius)

    @property
    def _colour(self) -> str:
        return finding_colour(self._settings.finding.name)

    def _erases(self, pointer: Pointer) -> bool:
        return _wants_to_erase(pointer)

    def _dab(self, pointer: Pointer) -> Dab:
        across, down = pointer.reach
        return Dab(pointer.point, pressed_radius(self.size, pointer.pressure), across / down)


class Eraser(Brush):
    hint = "Drag to erase any finding. The wheel or [ ] sizes the eraser, and Shift+wheel changes slice."

    @property
    def _colour(self) -> str:
        return "white"

    def _erases(self, pointer: Pointer) -> bool:
        return True


class Fill(DrawingTool):
    hint = "Click a painted region, or a space that strokes and lines enclose. Shift+click erases a whole region."

    def press(self, pointer: Pointer) -> None:
        self._editor.fill(pointer.point, None if _wants_to_erase(pointer) else self._settings.finding)


class Cyst(DrawingTool):
    hint = "Click inside a cyst or a pocket of fluid. Shift+click erases a whole region."

    def press(self, pointer: Pointer) -> None:
        if _wants_to_erase(pointer):
            self._editor.fill(pointer.point, None)
        else:
            self._editor.select_cyst(pointer.point, self._settings.finding)


@dataclass
class _Drag:
    place: Place
    before: LayerLines
    start: Point
    erases: bool
    path: list[Point]
    lines: LayerLines | None = None  # until the pointer has moved


class LineDrag(DrawingTool):
    topic = LINES_TOPIC
    hint = "Pull a line, or trace its course. The wheel sets how much follows. Shift+drag removes the lines."
    sizes = (2, 400)
    _drag: _Drag | None = None

    @property
    def size(self) -> float:
        return self._settings.line_reach

    @property
    def is_dragging(self) -> bool:
        return self._drag is not None

    def resize(self, size: float) -> None:
        self._settings.line_reach = size

    def press(self, pointer: Pointer) -> None:
        lines = self._editor.lines
        self._settings.line = nearest_line(lines.heights, pointer.point, pointer.reach[1], self._settings.line)
        self._drag = _Drag(self._editor.place, lines, pointer.point, _wants_to_erase(pointer), [pointer.point])

    def move(self, pointer: Pointer) -> None:
        drag = self._drag
        if drag is None or (drag.lines is None and pointer.point == drag.start):
            return
        if drag.erases:
            drag.lines = without_columns(drag.before, drag.start[0], pointer.point[0])
        else:
            drag.path = dragged_to(drag.path, pointer.point)
            drag.lines = redrawn(drag.before, self._settings.line, drag.path, self.size)
        self._outlines.preview(drag.lines)

    def finish(self) -> None:
        drag = self._drag
        if drag and drag.lines:
            action = "removed in part" if drag.erases else f"{LINES[self._settings.line].upper()} dragged"
            self._editor.save(drag.lines, action, drag.place)
        self.cancel()

    def cancel(self) -> bool:
        if self._drag is None:
            return False
        self._drag = None
        self._outlines.preview(None)
        return True

    def paint_cursor(self, painter: QPainter, to_screen: QTransform, point: Point) -> None:
        super().paint_cursor(painter, to_screen, point)
        x, y = point
        painter.setPen(QPen(QColor(LINE_COLOURS[LINES[self._settings.line]]), 1, Qt.PenStyle.DotLine))
        painter.drawLine(to_screen.map(QLineF(x - self.size, y, x + self.size, y)))


class LinePoints(DrawingTool):
    """Each point after the first saves the stretch that leads to it."""

    topic = LINES_TOPIC
    hint = "Click along the line, which follows the edge; with Shift it runs straight. Enter ends it."
    _last: Point | None = None

    def press(self, pointer: Pointer) -> None:
        if self._last and self._last != pointer.point:
            action = f"{LINES[self._settings.line].upper()} placed"
            self._editor.save(self._lines_to(self._last, pointer), action)
            self._outlines.preview(None)
        self._last = pointer.point

    def move(self, pointer: Pointer) -> None:
        if self._last and self._editor.has_scan:
            self._outlines.preview(self._lines_to(self._last, pointer))

    def release(self) -> None:
        """The line goes on from the point."""

    def finish(self) -> None:
        self.cancel()

    def cancel(self) -> bool:
        if self._last is None:
            return False
        self._last = None
        self._outlines.preview(None)
        return True

    def paint_cursor(self, painter: QPainter, to_screen: QTransform, point: Point) -> None:
        super().paint_cursor(painter, to_screen, point)
        if self._last:
            handle = QRectF(0, 0, 2 * POINT_RADIUS, 2 * POINT_RADIUS)
            handle.moveCenter(to_screen.map(QPointF(*self._last)))
            painter.fillRect(handle, QColor(LINE_COLOURS[LINES[self._settings.line]]))

    def _lines_to(self, start: Point, pointer: Pointer) -> LayerLines:
        line = self._settings.line
        points = [start, pointer.point]
        if not pointer.modifiers & Qt.KeyboardModifier.ShiftModifier:
            points = along_edge(self._editor.pixels, line, start, pointer.point)
        return redrawn(self._editor.lines, line, points, JOIN_COLUMNS)


def _wants_to_erase(pointer: Pointer) -> bool:
    return pointer.is_eraser or bool(pointer.modifiers & Qt.KeyboardModifier.ShiftModifier)
