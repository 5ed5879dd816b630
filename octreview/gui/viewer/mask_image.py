"""A mask is shown as a translucent image, in the colours that the project gives its findings."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QIcon, QImage, QPainter, QPixmap, QTransform

from octreview.domain.outline import LESION_NAMES, FindingMask
from octreview.imaging.crop import Box
from octreview.reports.colours import LESION_COLOURS, LESION_OPACITY, finding_colour_code
from octreview.review.drawing.findings import Finding

SWATCH = 14
_LESION_COLOURS = {LESION_NAMES[lesion]: colour for lesion, colour in LESION_COLOURS.items()}
_chosen_colours: dict[str, str] = {}  # a process has one project open, and each of its viewers shows the same colours


def use_colours_of(findings: Iterable[Finding]) -> None:
    _chosen_colours.clear()
    _chosen_colours.update({finding.name: finding.colour for finding in findings if finding.colour})


def usual_colour(name: str) -> str:
    return _LESION_COLOURS.get(name) or finding_colour_code(name)


def finding_colour(name: str) -> str:
    return _chosen_colours.get(name) or usual_colour(name)


def swatch(colour: str) -> QIcon:
    pixmap = QPixmap(SWATCH, SWATCH)
    pixmap.fill(QColor(colour))
    return QIcon(pixmap)


class MaskImage:
    """Only the part that holds a finding is coloured and painted, since that is done at each move of the pointer."""

    def __init__(self, mask: FindingMask) -> None:
        self.mask = mask
        self.colours = [finding_colour(name) for name in mask.names]
        self._palette = np.array([0, *map(_translucent, self.colours)], np.uint32)
        self._pixels = np.zeros(mask.shape, np.uint32)
        height, width = mask.shape
        self._image = QImage(self._pixels.data, width, height, 4 * width, QImage.Format.Format_ARGB32_Premultiplied)
        self._box = _box_around(mask.labels)
        self.shown_names: list[str] = []  # of the findings that it began with
        if self._box:
            self.update(self._box)
            counts = np.bincount(mask.labels[self._box.slices].ravel(), minlength=len(self._palette))
            self.shown_names = [name for name, count in zip(mask.names, counts[1:], strict=True) if count]

    def shows(self, mask: FindingMask) -> bool:
        is_same = mask.labels is self.mask.labels and mask.legend == self.mask.legend
        return is_same and self.colours == [finding_colour(name) for name in mask.names]

    def update(self, box: Box) -> None:
        """Take in what a stroke has changed within the box."""
        self._pixels[box.slices] = self._palette[self.mask.labels[box.slices]]
        self._box = self._box.including(box) if self._box else box

    def paint(self, painter: QPainter, to_screen: QTransform) -> None:
        """Pixels keep their edges, so that a reader sees exactly which ones are marked."""
        if self._box:
            part = QRectF(self._box.left, self._box.top, *self._box.size)
            painter.save()
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
            painter.drawImage(to_screen.mapRect(part), self._image, part)
            painter.restore()


def _translucent(code: str) -> int:
    """Return the colour with its alpha premultiplied, which Qt paints fastest."""
    colour = QColor(code)
    red, green, blue = (round(LESION_OPACITY * value) for value in (colour.red(), colour.green(), colour.blue()))
    return QColor(red, green, blue, round(LESION_OPACITY * 255)).rgba()


def _box_around(labels: NDArray[np.uint8]) -> Box | None:
    rows = np.flatnonzero(labels.any(axis=1))
    if not len(rows):
        return None
    columns = np.flatnonzero(labels[rows[0] : rows[-1] + 1].any(axis=0))
    return Box(int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1)
