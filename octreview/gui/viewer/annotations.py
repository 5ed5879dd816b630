"""At the scan's edges stand the eye, the sides of the retina and a scale bar."""

import math

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPen, QPolygonF, QTransform

from octreview.anatomy.slices import MICRONS_PER_MM
from octreview.gui.common.captions import GROUND, paint_caption
from octreview.gui.common.theme import POINTER_COLOUR, TEXT
from octreview.review.measuring.bearings import Bearings

MARGIN = 8
LONGEST_ARM = 110  # screen pixels of the scale bar
LARGE = 1.5  # the size of the eye's and the sides' letters, against other text
SIDES_HEIGHT = 0.2  # of the view, which is in the vitreous
SCALE_LIFT = 2.2  # lines of text above the bottom, where the legend stands


class Annotations:
    def __init__(self) -> None:
        self.bearings = Bearings()
        self.heading = ""  # for when nothing else on the screen names the scan
        self.column: float | None = None  # of a pointer that is on the localizer

    def paint(self, painter: QPainter, to_screen: QTransform, viewport: QRectF) -> None:
        painter.save()
        within = viewport.adjusted(MARGIN, MARGIN, -MARGIN, -MARGIN)
        if self.column is not None:
            x = to_screen.map(QPointF(self.column, 0)).x()
            painter.setPen(QPen(QColor(POINTER_COLOUR), 1, Qt.PenStyle.DashLine))
            painter.drawLine(QLineF(x, viewport.top(), x, viewport.bottom()))
        self._paint_scale(painter, to_screen, within)
        if self.heading:
            paint_caption(painter, self.heading, QPointF(within.center().x(), within.top()), TEXT, within)
        self._paint_letters(painter, within)
        painter.restore()

    def scale(self, to_screen: QTransform) -> tuple[str, float, float]:
        """Return the scale bar's text, and the width and the height on screen of that length."""
        across, down = abs(to_screen.m11()), abs(to_screen.m22())
        spacing = self.bearings.spacing
        if spacing:
            across /= spacing.across * MICRONS_PER_MM
            down /= spacing.down * MICRONS_PER_MM
        length = _round_length(LONGEST_ARM / max(across, down))
        if not spacing:
            text = f"{length:g} pixels"
        elif length < MICRONS_PER_MM:
            text = f"{length:g} µm"
        else:
            text = f"{length / MICRONS_PER_MM:g} mm"
        return text, length * across, length * down

    def _paint_scale(self, painter: QPainter, to_screen: QTransform, within: QRectF) -> None:
        """It has two arms of one length, because a B-scan is seldom shown at its true aspect."""
        text, width, height = self.scale(to_screen)
        line_height = painter.fontMetrics().height()
        corner = within.bottomRight() - QPointF(0, SCALE_LIFT * line_height)
        arms = QPolygonF([corner - QPointF(width, 0), corner, corner - QPointF(0, height)])
        for colour, line_width in ((GROUND, 4), (QColor("white"), 2)):
            painter.setPen(QPen(colour, line_width, j=Qt.PenJoinStyle.MiterJoin, c=Qt.PenCapStyle.FlatCap))
            painter.drawPolyline(arms)
        paint_caption(painter, text, corner + QPointF(0, 0.7 * line_height), "white", within.adjusted(0, 0, 2, 0))

    def _paint_letters(self, painter: QPainter, within: QRectF) -> None:
        font = painter.font()
        font.setPointSizeF(font.pointSizeF() * LARGE)
        font.setWeight(QFont.Weight.DemiBold)
        painter.setFont(font)
        y = within.top() + SIDES_HEIGHT * within.height()
        places = (
            (self.bearings.eye, within.topLeft()),
            (self.bearings.left, QPointF(within.left(), y)),
            (self.bearings.right, QPointF(within.right(), y)),
        )
        for text, place in places:
            if text:
                paint_caption(painter, text, place, TEXT, within)


def _round_length(longest: float) -> float:
    """Return the largest of 1, 2, 5, 10, 20 and so on that is no longer."""
    power = 10.0 ** math.floor(math.log10(longest))
    return max((step * power for step in (2, 5) if step * power <= longest), default=power)
