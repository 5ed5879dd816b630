"""The viewer shows one scan with zoom, pan, window and level, under outlines, an overlay and the readers' marks."""

from dataclasses import dataclass

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtCore import QEvent, QPointF, QRectF, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPointingDevice, QSinglePointEvent, QTabletEvent, QWheelEvent
from PySide6.QtWidgets import QGraphicsRectItem, QGraphicsView, QStackedWidget

from octreview.domain.geometry import Point
from octreview.gui.common.theme import ACCENT, class_colour, label
from octreview.gui.viewer.mark_editor import MarkEditor
from octreview.gui.viewer.mark_painting import paint_marks
from octreview.gui.viewer.outline_painting import OutlinePainter
from octreview.gui.viewer.tool import Pointer, Tool
from octreview.imaging.crop import Box
from octreview.review.outlined_scan import OutlinedScan
from octreview.scans.folder import Reading

ZOOM_STEP = 1.3
WHEEL_NOTCH = 120
FEWEST_PIXELS_IN_VIEW = 16  # of the scan, along either axis
REACH = 8  # screen pixels within which a click takes hold of a mark
DRAG_FOR_FULL_RANGE = 400  # screen pixels of a right drag
NO_PEN = (1, False)
PAN_STEP = 1 / 8  # of the view
SMALL_PANEL = 0.25  # of the picture
WORTH_SHOWING = 0.9  # a region that keeps more of the picture has lost only a blank edge


def is_cropped(reading: Reading) -> bool:
    """Tell whether the models see so much less than the whole picture that the reader should know."""
    if reading.region is None or reading.pixels is None:
        return False
    return bool(reading.crop) or reading.pixels[reading.region.slices].size < WORTH_SHOWING * reading.pixels.size


def _part_to_fit(reading: Reading) -> QRectF:
    """This is the whole picture, unless that is a page on which the B-scan would be too small to read."""
    assert reading.pixels is not None
    height, width = reading.pixels.shape
    crop = reading.crop
    if crop and (reading.part or reading.pixels[crop.slices].size < SMALL_PANEL * reading.pixels.size):
        return _rectangle_of(crop)
    return QRectF(0, 0, width, height)


def _rectangle_of(box: Box) -> QRectF:
    return QRectF(QPointF(box.left, box.top), QPointF(box.right, box.bottom))


@dataclass
class Look:
    """These are the display settings. Level and window are shares of a file's range, so they suit any bit depth."""

    level: float = 0.5
    window: float = 1
    inverted: bool = False
    true_aspect: bool = False

    @property
    def has_shifted_levels(self) -> bool:
        return (self.level, self.window) != (Look.level, Look.window)

    def reset(self) -> None:
        vars(self).update(vars(Look()))

    def shift(self, brighter: float, more_contrast: float) -> None:
        self.level = min(1, max(0, self.level - brighter))
        self.window = min(4, max(0.01, self.window * 4**-more_contrast))

    def levels(self, black: float, white: float) -> tuple[float, float]:
        """Return the pixel values to show as black and as white, given those of the file."""
        low = black + (white - black) * (self.level - self.window / 2)
        high = black + (white - black) * (self.level + self.window / 2)
        return (high, low) if self.inverted else (low, high)


class Canvas(pg.GraphicsView):
    """It takes the mouse. Its view coordinates are the scan's pixels, whatever the scan's aspect on screen."""

    slice_asked = Signal(int)
    levelled = Signal(float, float)  # brighter, more contrast

    def __init__(self) -> None:
        self._pen: tuple[float, bool] = NO_PEN  # its pressure, and whether it is turned round
        self.box = pg.ViewBox(lockAspect=True, invertY=True, enableMenu=False, defaultPadding=0)
        super().__init__(background="black")
        self.editor = MarkEditor(self)
        self.outlines = OutlinePainter()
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

    def _pointer(self, event: QSinglePointEvent) -> Pointer:
        place = self.box.mapSceneToView(self.viewportTransform().inverted()[0].map(event.position()))
        across, down = self.box.viewPixelSize()
        point, reach = (place.x(), place.y()), (REACH * across, REACH * down)
        return Pointer(point, reach, event.button(), event.buttons(), event.modifiers(), *self._pen)

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:
        self.box.updateMatrix()
        to_screen = self.box.childGroup.sceneTransform()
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
            self.box.enableAutoRange()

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


class Viewer(QStackedWidget):
    """Zoom and position carry over to the next scan of the same size, which is how a volume is read."""

    area_changed = Signal()

    def __init__(self, look: Look) -> None:
        super().__init__()
        self._look = look
        self._reading: Reading | None = None
        self.canvas = Canvas()
        self.box, self.editor = self.canvas.box, self.canvas.editor
        self.image = pg.ImageItem(axisOrder="row-major")
        self.overlay = pg.ImageItem(axisOrder="row-major")
        self.box.addItem(self.image, ignoreBounds=True)
        self._fitted = QGraphicsRectItem()  # it is not drawn, and is what fitting fills the view with
        self._fitted.setPen(Qt.PenStyle.NoPen)
        self.box.addItem(self._fitted)
        self.box.addItem(self.overlay, ignoreBounds=True)
        self.region = QGraphicsRectItem()
        self.region.setPen(pg.mkPen(ACCENT, style=Qt.PenStyle.DashLine))
        self.box.addItem(self.region, ignoreBounds=True)
        self.message = label(role="muted", centred=True)
        self.message.setMargin(24)
        self.addWidget(self.canvas)
        self.addWidget(self.message)
        self.setMinimumSize(200, 160)
        self.box.sigRangeChanged.connect(lambda: self.area_changed.emit())

    @property
    def area(self) -> QRectF:
        """This is the part of the scan that is in view, in its pixels."""
        return self.box.viewRect()

    def show_area(self, area: QRectF) -> None:
        """Fill the view with that part of the scan, without a signal, so that two viewers can follow each other."""
        with QSignalBlocker(self):
            self.box.setAspectLocked(True, self._ratio_to_fill(area))
            self.box.setRange(area, padding=0)

    def _ratio_to_fill(self, area: QRectF) -> float:
        """Return the width over the height that a pixel has on screen when this area fills the view."""
        return (max(1, self.box.width()) / area.width()) / (max(1, self.box.height()) / area.height())

    def show_reading(self, reading: Reading) -> None:
        assert reading.native is not None
        self._reading = reading
        self.image.setImage(reading.native, levels=self._look.levels(*reading.levels))
        height, width = reading.native.shape
        self.editor.show_scan(width, height, reading.scan.spacing)
        self.overlay.hide()
        self.show_outline(OutlinedScan())
        self.region.setVisible(is_cropped(reading))
        if box := reading.region:
            self.region.setRect(_rectangle_of(box))
        self.apply_look()
        fitted = _part_to_fit(reading)
        if fitted != self._fitted.rect():
            self._fitted.setRect(fitted)
            self.fit()
        self.setCurrentWidget(self.canvas)

    def show_message(self, text: str) -> None:
        self.message.setText(text)
        self.setCurrentWidget(self.message)

    def apply_look(self) -> None:
        if self._reading is None:
            return
        self.image.setLevels(self._look.levels(*self._reading.levels))
        spacing = self._reading.scan.spacing
        ratio = spacing.across / spacing.down if spacing and self._look.true_aspect else 1
        self.box.setAspectLocked(True, ratio)

    def show_outline(self, outlined: OutlinedScan) -> None:
        self.canvas.outlines.show(outlined)
        self.canvas.viewport().update()

    def show_overlay(self, strength: NDArray | None, name: str = "", opacity: float = 0) -> None:
        """Tint the scan in the colour of the class with that name, the more opaque the greater the strength."""
        self.overlay.setVisible(strength is not None)
        if strength is None:
            return
        colour = class_colour(name)
        rgba = np.empty((*strength.shape, 4), np.uint8)
        rgba[..., :3] = colour.red(), colour.green(), colour.blue()
        rgba[..., 3] = 255 * strength
        self.overlay.setImage(rgba, levels=None, autoLevels=False, opacity=opacity)
        self.overlay.setRect(self.image.boundingRect())

    def fit(self) -> None:
        self.box.enableAutoRange()
        self.box.updateAutoRange()

    def actual_size(self) -> None:
        """Zoom so that one row of the scan takes one row of the screen."""
        _, rows_per_point = self.box.viewPixelSize()
        scale = self.devicePixelRatioF() / rows_per_point
        self.box.scaleBy((scale, scale))

    def zoom(self, steps: int) -> None:
        scale = ZOOM_STEP**-steps
        self.box.scaleBy((scale, scale))

    def pan(self, right: float, down: float) -> None:
        view = self.box.viewRect()
        self.box.translateBy((right * PAN_STEP * view.width(), down * PAN_STEP * view.height()))
