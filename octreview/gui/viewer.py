"""The scan itself, with zoom and pan."""

import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QWheelEvent
from PySide6.QtWidgets import QStackedWidget

from octreview.gui.theme import label

ZOOM_STEP = 1.3
WHEEL_NOTCH = 120
WHEEL_AND_DRAG_LIMIT = 16  # the fewest scan pixels across that the view may show


class Viewer(QStackedWidget):
    """Zoom and position carry over to the next scan of the same size, which is how a volume is read."""

    slice_asked = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.in_volume, self._wheel = False, 0
        self.image = pg.ImageItem(axisOrder="row-major")
        self.box = pg.ViewBox(lockAspect=True, invertY=True, enableMenu=False, defaultPadding=0)
        self.box.setLimits(minXRange=WHEEL_AND_DRAG_LIMIT, minYRange=WHEEL_AND_DRAG_LIMIT)
        self.box.addItem(self.image)
        self.canvas = pg.GraphicsView(background="black")
        self.canvas.setCentralItem(self.box)
        self.canvas.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        self.canvas.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.canvas.setAcceptDrops(False)  # so that a dropped folder reaches the window
        self.canvas.mouseDoubleClickEvent = self._on_double_click
        self.canvas.wheelEvent = self._on_wheel
        self.message = label(role="muted", centred=True)
        self.message.setMargin(24)
        self.addWidget(self.canvas)
        self.addWidget(self.message)
        self.setMinimumSize(320, 240)

    def show_pixels(self, pixels: NDArray, levels: tuple[float, float]) -> None:
        same_size = self.image.image is not None and self.image.image.shape == pixels.shape
        self.image.setImage(pixels, levels=levels)
        if not same_size:
            self.fit()
        self.setCurrentWidget(self.canvas)

    def show_message(self, text: str) -> None:
        self.message.setText(text)
        self.setCurrentWidget(self.message)

    def fit(self) -> None:
        self.box.enableAutoRange()

    def zoom(self, steps: int) -> None:
        self.box.scaleBy((ZOOM_STEP**-steps,) * 2)

    def pan(self, right: int, down: int) -> None:
        view = self.box.viewRect()
        self.box.translateBy((right * view.width() / 8, down * view.height() / 8))

    def _on_wheel(self, event: QWheelEvent) -> None:
        if not self.in_volume or event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            pg.GraphicsView.wheelEvent(self.canvas, event)
            return
        self._wheel += event.angleDelta().y()  # a touchpad sends a notch in many small parts
        if steps := int(self._wheel / WHEEL_NOTCH):
            self._wheel -= steps * WHEEL_NOTCH
            self.slice_asked.emit(-steps)

    def _on_double_click(self, event: QMouseEvent) -> None:
        self.fit()
