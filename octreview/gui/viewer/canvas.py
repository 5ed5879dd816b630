"""The canvas takes the mouse, the wheel and the pen, and paints all that lies over the scan."""

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPointingDevice, QSinglePointEvent, QTabletEvent, QWheelEvent
from PySide6.QtWidgets import QGraphicsView

from octreview.domain.geometry import Point
from octreview.gui.viewer.annotations import Annotations
from octreview.gui.viewer.mark_editor import MarkEditor
from octreview.gui.viewer.mark_painting import paint_marks
from octreview.gui.viewer.outline_painting import OutlinePainter
from octreview.gui.viewer.tool import Pointer, Tool

WHEEL_NOTCH = 120
FEWEST_PIXELS_IN_VIEW = 16  # of the scan, along either axis
REACH = 8  # screen pixels within which a click takes hold of a mark
DRAG_FOR_FULL_RANGE = 400  # screen pixels of a right drag
NO_PEN = (1, False)


class Canvas(pg.GraphicsView):
    """It takes the mouse. Its view coordinates are the scan's pixels, whatever the scan's aspect on screen."""

    slice_asked = Signal(int)
    fit_asked = Signal()
    pointed = Signal(object)  # the column under the pointer, or None
    levelled = Signal(float, float)  # brighter, more contrast

    def __init__(self) -> None:
        self._pen: tuple[float, bool] = NO_PEN  # its pressure, and whether it is turned round
        self.box = pg.ViewBox(lockAspect=True, invertY=True, enableMenu=False, defaultPadding=0)
        super().__init__(background="black")
        self.editor = MarkEditor(self)
        self.outlines = OutlinePainter()
        self.annotations = Annotations()
        self.tools: list[Tool] = []
        self.in_volume = False
        self._wheel = 0  # the turn so far that has not made a whole notch
        self._levelling: QPointF | None = None  # where the mouse last was in a right drag
        self.box.setLimits(minXRange=FEWEST_PIXELS_IN_VIEW, minYRange=FEWEST_PIXELS_IN_VIEW)
        self.setCentralItem(self.box)
        self.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.FullViewportUpdate)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setAcceptDrops(False)  # so that a dropped folder reaches the window
        self.editor.changed.connect(self.viewport().update)

    def on_screen(self, point: Point) -> QPointF:
        return self.box.mapViewToScene(QPointF(*point))

    def point_from_outside(self, column: float | None) -> None:
        """Mark the column that the pointer stands for while it is on the localizer."""
        if column != self.annotations.column:
            self.annotations.column = column
            self.outlines.pointer = None if column is None else QPointF(column, 0)
            self.viewport().update()

    def _pointer(self, event: QSinglePointEvent) -> Pointer:
        place = self.box.mapSceneToView(self.viewportTransform().inverted()[0].map(event.position()))
        across, down = self.box.viewPixelSize()
        point, reach = (place.x(), place.y()), (REACH * across, REACH * down)
        return Pointer(point, reach, event.button(), event.buttons(), event.modifiers(), *self._pen)

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:
        self.box.updateMatrix()
        to_screen = self.box.childGroup.sceneTransform()
        self.annotations.paint(painter, to_screen, self.box.sceneBoundingRect())
        self.outlines.paint(painter, to_screen, self.box.sceneBoundingRect())
        for tool in self.tools:
            painter.save()
            tool.paint(painter, to_screen)
            painter.restore()
        paint_marks(painter, self.editor, self.on_screen)

    def viewportEvent(self, event: QEvent) -> bool:
        """Qt sends a pen's event again as the mouse's, but without its pressure."""
        if isinstance(event, QTabletEvent):
            is_eraser = event.pointerType() == QPointingDevice.PointerType.Eraser
            self._pen = (event.pressure(), is_eraser) if event.buttons() else NO_PEN
        return super().viewportEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        pointer = self._pointer(event)
        if any(tool.press(pointer) for tool in self.tools):
            return
        if event.button() == Qt.MouseButton.RightButton:
            self._levelling = event.position()
        elif event.button() != Qt.MouseButton.LeftButton or not self.editor.press(pointer.point, pointer.reach):
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._levelling is not None:
            moved = (event.position() - self._levelling) / DRAG_FOR_FULL_RANGE
            self._levelling = event.position()
            self.levelled.emit(-moved.y(), moved.x())
            return
        pointer = self._pointer(event)
        if any(tool.move(pointer) for tool in self.tools):
            self._point_at(None)
            return
        self.editor.move(pointer.point)
        self._point_at(None if self.editor.tool or event.buttons() else QPointF(*pointer.point))
        super().mouseMoveEvent(event)

    def leaveEvent(self, event: QEvent) -> None:
        for tool in self.tools:
            tool.leave()
        self._point_at(None)
        super().leaveEvent(event)

    def _point_at(self, point: QPointF | None) -> None:
        self.pointed.emit(None if point is None else point.x())
        self.outlines.pointer = point
        if self.outlines.outlined.outline:
            self.viewport().update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        pointer = self._pointer(event)
        if event.button() == Qt.MouseButton.RightButton:
            self._levelling = None
        if any(tool.release(pointer) for tool in self.tools) or event.button() == Qt.MouseButton.RightButton:
            return
        if event.button() != Qt.MouseButton.LeftButton or not self.editor.release(pointer.point, pointer.reach):
            super().mouseReleaseEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        pointer = self._pointer(event)
        if any(tool.double_click(pointer) for tool in self.tools):
            return
        if self.editor.tool:
            self.editor.finish()
        elif event.button() == Qt.MouseButton.LeftButton:
            self.fit_asked.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        pointer = self._pointer(event)
        if any(tool.wheel(pointer, event.angleDelta().y() / WHEEL_NOTCH) for tool in self.tools):
            return
        if not self.in_volume or event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            super().wheelEvent(event)
            return
        self._wheel += event.angleDelta().y()  # a touchpad sends a notch in many small parts
        if steps := int(self._wheel / WHEEL_NOTCH):
            self._wheel -= steps * WHEEL_NOTCH
            self.slice_asked.emit(-steps)
