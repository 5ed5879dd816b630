"""One scan on screen: zoom, pan, window and level, with a model's overlay and the readers' marks."""

from dataclasses import dataclass

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QWheelEvent
from PySide6.QtWidgets import QGraphicsRectItem, QGraphicsView, QStackedWidget

from octreview.domain.geometry import Point
from octreview.gui.common.theme import ACCENT, class_colour, label
from octreview.gui.viewer.mark_editor import MarkEditor
from octreview.gui.viewer.mark_painting import paint_marks
from octreview.scans.folder import Reading

ZOOM_STEP = 1.3
WHEEL_NOTCH = 120
WHEEL_AND_DRAG_LIMIT = 16  # the fewest scan pixels across that the view may show
REACH = 8  # screen pixels within which a click takes hold of a mark
DRAG_FOR_FULL_RANGE = 400
WORTH_SHOWING = 0.9  # a region that keeps more of the picture has lost only a blank edge


def is_cropped(reading: Reading) -> bool:
    if reading.region is None or reading.pixels is None:
        return False
    return bool(reading.crop) or reading.pixels[reading.region.slices].size < WORTH_SHOWING * reading.pixels.size


@dataclass
class Look:
    """In shares of the file's own range, so that it carries over between scans of any depth."""

    level: float = 0.5
    window: float = 1
    inverted: bool = False
    true_aspect: bool = False

    def shift(self, brighter: float, more_contrast: float) -> None:
        self.level = min(1, max(0, self.level - brighter))
        self.window = min(4, max(0.01, self.window * 4**-more_contrast))

    def levels(self, black: float, white: float) -> tuple[float, float]:
        low, high = (black + (white - black) * (self.level + side * self.window / 2) for side in (-1, 1))
        return (high, low) if self.inverted else (low, high)


class Canvas(pg.GraphicsView):
    """View coordinates are the scan's pixels, whatever its aspect on screen."""

    slice_asked = Signal(int)
    levelled = Signal(float, float)

    def __init__(self) -> None:
        self.box = pg.ViewBox(lockAspect=True, invertY=True, enableMenu=False, defaultPadding=0)
        super().__init__(background="black")
        self.editor = MarkEditor(self)
        self.in_volume, self._wheel = False, 0
        self._levelling: QPointF | None = None
        self.box.setLimits(minXRange=WHEEL_AND_DRAG_LIMIT, minYRange=WHEEL_AND_DRAG_LIMIT)
        self.setCentralItem(self.box)
        self.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.FullViewportUpdate)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setAcceptDrops(False)  # so that a dropped folder reaches the window
        self.editor.changed.connect(self.viewport().update)

    def on_screen(self, point: Point) -> QPointF:
        return self.box.mapViewToScene(QPointF(*point))

    def _in_scan(self, event: QMouseEvent) -> tuple[Point, Point]:
        """The point, and how far `REACH` goes along each axis there."""
        place = self.box.mapSceneToView(self.viewportTransform().inverted()[0].map(event.position()))
        across, down = self.box.viewPixelSize()
        return (place.x(), place.y()), (REACH * across, REACH * down)

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:
        paint_marks(painter, self.editor, self.on_screen)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.RightButton:
            self._levelling = event.position()
        elif event.button() != Qt.MouseButton.LeftButton or not self.editor.press(*self._in_scan(event)):
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._levelling is not None:
            moved, self._levelling = (event.position() - self._levelling) / DRAG_FOR_FULL_RANGE, event.position()
            self.levelled.emit(-moved.y(), moved.x())
            return
        self.editor.move(self._in_scan(event)[0])
        super().mouseMoveEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.RightButton:
            self._levelling = None
        elif event.button() != Qt.MouseButton.LeftButton or not self.editor.release(*self._in_scan(event)):
            super().mouseReleaseEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.editor.tool:
            self.editor.finish()
        elif event.button() == Qt.MouseButton.LeftButton:
            self.box.enableAutoRange()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if not self.in_volume or event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            super().wheelEvent(event)
            return
        self._wheel += event.angleDelta().y()  # a touchpad sends a notch in many small parts
        if steps := int(self._wheel / WHEEL_NOTCH):
            self._wheel -= steps * WHEEL_NOTCH
            self.slice_asked.emit(-steps)


class Viewer(QStackedWidget):
    """Zoom and position carry over to the next scan of the same size, which is how a volume is read."""

    def __init__(self, look: Look) -> None:
        super().__init__()
        self._look = look
        self._reading: Reading | None = None
        self.canvas = Canvas()
        self.box, self.editor = self.canvas.box, self.canvas.editor
        self.image, self.overlay = (pg.ImageItem(axisOrder="row-major") for _ in range(2))
        self.box.addItem(self.image)
        self.box.addItem(self.overlay, ignoreBounds=True)
        self.region = QGraphicsRectItem()
        self.region.setPen(pg.mkPen(ACCENT, style=Qt.PenStyle.DashLine))
        self.box.addItem(self.region, ignoreBounds=True)
        self.message = label(role="muted", centred=True)
        self.message.setMargin(24)
        self.addWidget(self.canvas)
        self.addWidget(self.message)
        self.setMinimumSize(200, 160)

    def show_reading(self, reading: Reading) -> None:
        assert reading.native is not None
        same_size = self.image.image is not None and self.image.image.shape == reading.native.shape
        self._reading = reading
        self.image.setImage(reading.native, levels=self._look.levels(*reading.levels))
        self.editor.show_scan(reading.native.shape[::-1], reading.scan.spacing)
        self.overlay.hide()
        self.region.setVisible(is_cropped(reading))
        if box := reading.region:
            self.region.setRect(QRectF(QPointF(*box[:2]), QPointF(*box[2:])))
        self.apply_look()
        if not same_size:
            self.fit()
        self.setCurrentWidget(self.canvas)

    def show_message(self, text: str) -> None:
        self.message.setText(text)
        self.setCurrentWidget(self.message)

    def apply_look(self) -> None:
        if reading := self._reading:
            self.image.setLevels(self._look.levels(*reading.levels))
            across, down = (self._look.true_aspect and reading.scan.spacing) or (1, 1)
            self.box.setAspectLocked(True, across / down)

    def show_overlay(self, strength: NDArray | None, name: str = "", opacity: float = 0) -> None:
        """In the class's colour, the more opaque the stronger."""
        self.overlay.setVisible(strength is not None)
        if strength is not None:
            colours = np.empty((*strength.shape, 4), np.uint8)
            colours[..., :3], colours[..., 3] = class_colour(name).getRgb()[:3], 255 * strength  # type: ignore[index]
            self.overlay.setImage(colours, levels=None, autoLevels=False, opacity=opacity)
            self.overlay.setRect(self.image.boundingRect())

    def fit(self) -> None:
        self.box.enableAutoRange()

    def actual_size(self) -> None:
        """One row of the scan to one row of the screen."""
        self.box.scaleBy((1 / (self.box.viewPixelSize()[1] / self.devicePixelRatioF()),) * 2)

    def zoom(self, steps: int) -> None:
        self.box.scaleBy((ZOOM_STEP**-steps,) * 2)

    def pan(self, right: float, down: float) -> None:
        view = self.box.viewRect()
        self.box.translateBy((right * view.width() / 8, down * view.height() / 8))
