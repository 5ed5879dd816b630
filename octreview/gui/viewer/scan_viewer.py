"""The viewer shows one scan with zoom, pan, window and level, under outlines, an overlay and the readers' marks."""

from dataclasses import dataclass

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF, QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QGraphicsRectItem, QStackedWidget

from octreview.domain.geometry import Spacing
from octreview.gui.common.theme import ACCENT, class_colour, label
from octreview.gui.viewer.canvas import Canvas
from octreview.imaging.crop import Box
from octreview.review.measuring.bearings import Bearings, b_scan_part, bearings_of
from octreview.review.measuring.outlined_scan import OutlinedScan
from octreview.scans.folder import Reading

ZOOM_STEP = 1.3
PAN_STEP = 1 / 8  # of the view
MOST_EXAGGERATED = 4  # depth against width; scanners show about three
MOST_WIDENED = 2  # where the spacing is unknown
WORTH_SHOWING = 0.9  # a region that keeps more of the picture has lost only a blank edge


def is_cropped(reading: Reading) -> bool:
    """Tell whether the models see so much less than the whole picture that the reader should know."""
    if reading.region is None or reading.pixels is None:
        return False
    return bool(reading.crop) or reading.pixels[reading.region.slices].size < WORTH_SHOWING * reading.pixels.size


def _stretch_limits(spacing: Spacing | None) -> tuple[float, float]:
    """Return the least and the most that a pixel's width may be on screen, against its height.

    A scan of unknown spacing is never made taller, since its retina could then look swollen.
    """
    if spacing is None:
        return 1, MOST_WIDENED
    true_ratio = spacing.across / spacing.down
    return min(1, true_ratio / MOST_EXAGGERATED), max(1, true_ratio)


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
        self.box.sigResized.connect(self._keep_fitted)
        self.canvas.fit_asked.connect(self.fit)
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
        is_same_scale = self._reading is not None and self._reading.scan.spacing == reading.scan.spacing
        self._reading = reading
        self.image.setImage(reading.native, levels=self._look.levels(*reading.levels))
        height, width = reading.native.shape
        self.editor.show_scan(width, height)
        self.overlay.hide()
        self.show_bearings(bearings_of(reading.scan))
        self.show_outline(OutlinedScan())
        self.region.setVisible(is_cropped(reading))
        if box := reading.region:
            self.region.setRect(_rectangle_of(box))
        self.apply_look()
        fitted = _rectangle_of(b_scan_part(reading))
        if fitted != self._fitted.rect() or not is_same_scale:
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

    def show_bearings(self, bearings: Bearings) -> None:
        if bearings != self.canvas.annotations.bearings:
            self.canvas.annotations.bearings = bearings
            self.editor.spacing = bearings.spacing  # so that a caliper and the scale bar agree
            self.canvas.viewport().update()

    def show_heading(self, text: str) -> None:
        if text != self.canvas.annotations.heading:
            self.canvas.annotations.heading = text
            self.canvas.viewport().update()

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
        """Show all of the scan, and stretch it to fill the view unless its true aspect is wanted."""
        self.box.setAspectLocked(True, self._fitting_ratio())
        self.box.enableAutoRange()
        self.box.updateAutoRange()

    def _keep_fitted(self) -> None:
        if all(self.box.autoRangeEnabled()):
            self.fit()

    def _fitting_ratio(self) -> float:
        if self._reading is None:
            return 1
        if self._look.true_aspect:
            return self._unstretched_ratio()
        least, most = _stretch_limits(self._reading.scan.spacing)
        return min(most, max(least, self._ratio_to_fill(self._fitted.rect())))

    def _unstretched_ratio(self) -> float:
        spacing = self._reading.scan.spacing if self._reading else None
        return spacing.across / spacing.down if spacing and self._look.true_aspect else 1

    def actual_size(self) -> None:
        """Zoom so that one row of the scan takes one row of the screen, without stretching."""
        self.box.disableAutoRange()
        self.box.setAspectLocked(True, self._unstretched_ratio())
        _, rows_per_point = self.box.viewPixelSize()
        scale = self.devicePixelRatioF() / rows_per_point
        self.box.scaleBy((scale, scale))

    def zoom(self, steps: int) -> None:
        scale = ZOOM_STEP**-steps
        self.box.scaleBy((scale, scale))

    def pan(self, right: float, down: float) -> None:
        view = self.box.viewRect()
        self.box.translateBy((right * PAN_STEP * view.width(), down * PAN_STEP * view.height()))
