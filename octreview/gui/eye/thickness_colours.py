"""The thickness map becomes a picture, and has a bar that explains its colours."""

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from octreview.anatomy.thickness_map import ThicknessMap
from octreview.gui.common.theme import MUTED, make_small
from octreview.reports.eye.map_colours import THICKNESS

THINNEST_UM, THICKEST_UM = THICKNESS.lowest_um, THICKNESS.highest_um
OPACITY = 0.7
OPACITY_IN_DOUBT = 0.35
BAR_HEIGHT = 6


def map_image(thickness: ThicknessMap) -> QImage:
    """It is clear where the scan does not reach, and faint where the lines are in doubt."""
    opacity = np.where(thickness.in_doubt, OPACITY_IN_DOUBT, OPACITY)
    opacity[np.isnan(thickness.microns)] = 0
    return _image(thickness.microns, opacity)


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


def _image(microns: NDArray, opacity: NDArray) -> QImage:
    rgba = np.dstack([THICKNESS.colours(microns), (255 * opacity).astype(np.uint8)])
    height, width = microns.shape
    image = QImage(rgba.data, width, height, 4 * width, QImage.Format.Format_RGBA8888)
    return image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)
