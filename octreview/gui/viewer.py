"""The scan itself, with zoom and pan."""

import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QMouseEvent, QPainter
from PySide6.QtWidgets import QStackedWidget

from octreview.gui.theme import label
from octreview.scans.decode import Pixels

ZOOM_STEP = 1.3
WHEEL_AND_DRAG_LIMIT = 16  # the fewest scan pixels across that the view may show


class Viewer(QStackedWidget):
    """Zoom and position carry over to the next scan of the same size, which is how a volume is read."""

    def __init__(self) -> None:
        super().__init__()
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
        self.message = label(role="muted", centred=True)
        self.message.setMargin(24)
        self.addWidget(self.canvas)
        self.addWidget(self.message)
        self.setMinimumSize(320, 240)

    def show_pixels(self, pixels: Pixels) -> None:
        same_size = self.image.image is not None and self.image.image.shape == pixels.shape
        self.image.setImage(pixels, levels=(0, 255))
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

    def _on_double_click(self, event: QMouseEvent) -> None:
        self.fit()
