"""The thickness map becomes a picture, and has a bar that explains its colours."""

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from octreview.anatomy.thickness_map import ThicknessMap
from octreview.gui.common.theme import MUTED, make_small
from octreview.reports.eye.map_colours import THICKNESS, opacities

OPACITY = 0.7
OPACITY_IN_DOUBT = 0.35
BAR_OPACITY = 0.85
BAR_HEIGHT = 6


def map_image(thickness: ThicknessMap) -> QImage:
    return _image(THICKNESS.colours(thickness.microns), opacities(thickness, OPACITY, OPACITY_IN_DOUBT))


class ColourBar(QWidget):
    def __init__(self) -> None:
        super().__init__()
        make_small(self)
        self.setFixedHeight(BAR_HEIGHT + self.fontMetrics().height() + 1)
        self.setToolTip("Thickness from the ILM to Bruch's membrane. The map is faint where the lines are in doubt.")

    def paintEvent(self, event: QPaintEvent) -> None:
        bar = _image(THICKNESS.bar(self.width()), np.full((1, self.width()), BAR_OPACITY))
        left, middle, right = THICKNESS.labels()
        labels = (
            (Qt.AlignmentFlag.AlignLeft, left),
            (Qt.AlignmentFlag.AlignHCenter, f"{middle} µm"),
            (Qt.AlignmentFlag.AlignRight, right),
        )
        with QPainter(self) as painter:
            painter.drawImage(QRectF(0, 0, self.width(), BAR_HEIGHT), bar)
            painter.setPen(QColor(MUTED))
            for alignment, text in labels:
                painter.drawText(self.rect(), alignment | Qt.AlignmentFlag.AlignBottom, text)


def _image(colours: NDArray[np.uint8], opacity: NDArray) -> QImage:
    rgba = np.dstack([colours, (255 * opacity).astype(np.uint8)])
    height, width = opacity.shape
    image = QImage(rgba.data, width, height, 4 * width, QImage.Format.Format_RGBA8888)
    return image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)
