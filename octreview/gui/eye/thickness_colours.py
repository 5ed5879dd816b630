"""Every thickness map has the same colours for the same microns, so that any two can be compared."""

from functools import cache

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from octreview.anatomy.thickness_map import ThicknessMap
from octreview.gui.common.theme import MUTED, make_small

THINNEST_UM, THICKEST_UM = 100, 600
OPACITY = 0.7
OPACITY_IN_DOUBT = 0.35
BAR_HEIGHT = 6


def map_image(thickness: ThicknessMap) -> QImage:
    """It is clear where the scan does not reach, and faint where the lines are in doubt."""
    opacity = np.where(thickness.in_doubt, OPACITY_IN_DOUBT, OPACITY)
    opacity[np.isnan(thickness.microns)] = 0
    return _image(np.nan_to_num(thickness.microns), opacity)


class ColourScale(QWidget):
    def __init__(self) -> None:
        super().__init__()
        make_small(self)
        self.setFixedHeight(BAR_HEIGHT + self.fontMetrics().height() + 1)
        self.setToolTip("Thickness from the ILM to Bruch's membrane. The map is faint where the lines are in doubt.")

    def paintEvent(self, event: QPaintEvent) -> None:
        microns = np.linspace(THINNEST_UM, THICKEST_UM, 256)[None]
        labels = (
            (Qt.AlignmentFlag.AlignLeft, f"{THINNEST_UM}"),
            (Qt.AlignmentFlag.AlignHCenter, f"{(THINNEST_UM + THICKEST_UM) // 2} µm"),
            (Qt.AlignmentFlag.AlignRight, f"{THICKEST_UM}"),
        )
        with QPainter(self) as painter:
            painter.drawImage(QRectF(0, 0, self.width(), BAR_HEIGHT), _image(microns, np.full(microns.shape, 0.85)))
            painter.setPen(QColor(MUTED))
            for alignment, text in labels:
                painter.drawText(self.rect(), alignment | Qt.AlignmentFlag.AlignBottom, text)


@cache
def _colour_table() -> NDArray[np.uint8]:
    """Turbo runs from blue through green to red, as scanners' own maps do."""
    return pg.colormap.get("turbo").getLookupTable(nPts=256, alpha=True)


def _image(microns: NDArray, opacity: NDArray) -> QImage:
    shares = (microns - THINNEST_UM) / (THICKEST_UM - THINNEST_UM)
    rgba = _colour_table()[(255 * shares.clip(0, 1)).astype(np.uint8)]
    rgba[..., 3] = 255 * opacity
    height, width = microns.shape
    image = QImage(rgba.data, width, height, 4 * width, QImage.Format.Format_RGBA8888)
    return image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)
