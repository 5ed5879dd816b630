"""Layer lines and lesions are painted over the scan, with a legend and the thickness under the pointer."""

import math
from typing import NamedTuple

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath, QPen, QTransform

from octreview.domain.outline import BM, ILM, LESION_NAMES, LINES, Lesion
from octreview.gui.common.captions import GROUND, paint_caption
from octreview.gui.common.theme import TEXT, WARNING
from octreview.gui.eye.wording import amount, why_no_outline
from octreview.reports.colours import LESION_COLOURS, LESION_OPACITY, LINE_COLOURS, LINE_NAMES
from octreview.review.outlined_scan import OutlinedScan
from octreview.support.text import capitalised

LINE_WIDTH = 1.5
MOST_POINTS = 256  # of a line in view; smooth lines with more take longer to paint than the scan
SCANNER_PEN = QPen(QColor("white"), LINE_WIDTH, Qt.PenStyle.DotLine)
LEGEND_GROUND = QColor(0, 0, 0, 220)  # it often lies on a picture's white margin
SWATCH = 14
GAP = 4


class LegendItem(NamedTuple):
    text: str
    pen: QPen | None = None  # of a line
    fill: str = ""  # of a lesion
    colour: str = TEXT


class OutlinePainter:
    """Its points are in the scan's pixels, and it paints in the screen's."""

    def __init__(self) -> None:
        self.outlined = OutlinedScan()
        self.legend: list[LegendItem] = []
        self.pointer: QPointF | None = None
        self._mask = QImage()
        self._mask_top = 0

    def show(self, outlined: OutlinedScan) -> None:
        self.outlined = outlined
        self.legend = []
        self._mask = QImage()
        outline = outlined.outline
        if outlined.declined:
            self.legend.append(LegendItem(why_no_outline(outlined.declined), colour=WARNING))
        if outline:
            self.legend += [LegendItem(LINE_NAMES[name], _line_pen(name, outline.in_doubt)) for name in LINES]
            if outline.in_doubt:
                self.legend.append(LegendItem("Lines in doubt", colour=WARNING))
        if outlined.scanner_lines is not None:
            self.legend.append(LegendItem("Scanner's own lines", SCANNER_PEN))
        if outline:
            self._show_lesions(outline.mask)

    def thickness_in_words(self) -> str:
        """Give the thickness at the pointer, which is empty where there is none."""
        column = self._column()
        own = None if column is None else self.outlined.thickness_at(column)
        if column is None or own is None:
            return ""
        text = amount(own, self.outlined.unit)
        if own.in_doubt:
            text += " (lines in doubt)"
        if scanner := self.outlined.scanner_thickness_at(column):
            text += f"; scanner {amount(scanner, self.outlined.unit)}"
        return text

    def paint(self, painter: QPainter, to_screen: QTransform, viewport: QRectF) -> None:
        outlined = self.outlined
        outline = outlined.outline
        in_view = to_screen.inverted()[0].mapRect(viewport)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        if outline:
            place = QRectF(self._mask.rect()).translated(0, self._mask_top)
            painter.drawImage(to_screen.mapRect(place), self._mask)
            for name, heights in zip(LINES, outline.lines, strict=True):
                painter.strokePath(to_screen.map(_path(heights, in_view)), _line_pen(name, outline.in_doubt))
        if outlined.scanner_lines is not None:
            for heights in outlined.scanner_lines:
                painter.strokePath(to_screen.map(_path(heights, in_view)), SCANNER_PEN)
        self._paint_thickness(painter, to_screen, viewport)
        _paint_legend(painter, self.legend, viewport)

    def _show_lesions(self, mask: NDArray[np.uint8]) -> None:
        """Only the rows that hold a lesion become an image, which is painted anew at each move of the pointer."""
        rows = np.flatnonzero(mask.any(axis=1))
        if not len(rows):
            return
        self._mask_top = int(rows[0])
        part = np.ascontiguousarray(mask[rows[0] : rows[-1] + 1])
        height, width = part.shape
        indexed = QImage(part.data, width, height, width, QImage.Format.Format_Indexed8)
        indexed.setColorTable([0, *(_lesion_colour(lesion).rgba() for lesion in Lesion)])
        self._mask = indexed.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)
        for lesion in Lesion:
            if (part == lesion.value).any():
                self.legend.append(LegendItem(capitalised(LESION_NAMES[lesion]), fill=LESION_COLOURS[lesion]))

    def _column(self) -> int | None:
        return None if self.pointer is None else math.floor(self.pointer.x())

    def _paint_thickness(self, painter: QPainter, to_screen: QTransform, viewport: QRectF) -> None:
        text, column, outline = self.thickness_in_words(), self._column(), self.outlined.outline
        if not text or column is None or outline is None:
            return
        top, bottom = outline.lines[[ILM, BM], column].tolist()
        caliper = to_screen.map(QLineF(column + 0.5, top, column + 0.5, bottom))
        for colour, width in ((GROUND, 3), (QColor("white"), 1)):
            painter.setPen(QPen(colour, width))
            painter.drawLine(caliper)
        above = caliper.p1() - QPointF(0, painter.fontMetrics().height())
        paint_caption(painter, text, above, WARNING if outline.in_doubt else "white", viewport)


def _line_pen(name: str, in_doubt: bool) -> QPen:
    pen = QPen(QColor(LINE_COLOURS[name]), LINE_WIDTH)
    if in_doubt:
        pen.setDashPattern([4, 4])
    return pen


def _lesion_colour(lesion: Lesion) -> QColor:
    colour = QColor(LESION_COLOURS[lesion])
    colour.setAlphaF(LESION_OPACITY)
    return colour


def _path(heights: NDArray[np.float32], in_view: QRectF) -> QPainterPath:
    """Trace the part of a line that is in view, with a gap wherever it is unknown."""
    first = max(0, math.floor(in_view.left()) - 1)
    last = min(len(heights) - 1, math.ceil(in_view.right()))
    if last <= first:
        return QPainterPath()
    columns = np.linspace(first, last, min(MOST_POINTS, last - first + 1)).round().astype(int)
    return pg.arrayToQPath(columns + 0.5, heights[columns].astype(float), connect="finite")


def _paint_legend(painter: QPainter, items: list[LegendItem], viewport: QRectF) -> None:
    """It stands in the bottom left corner, below the choroid, in as many rows as it needs."""
    metrics = painter.fontMetrics()
    boxes: list[QRectF] = []
    corner = QPointF(0, 0)
    for item in items:
        width = metrics.horizontalAdvance(item.text) + 3 * GAP
        if item.pen or item.fill:
            width += SWATCH + GAP
        if boxes and corner.x() + width > viewport.width():
            corner = QPointF(0, boxes[-1].bottom())
        boxes.append(QRectF(corner.x(), corner.y(), width, metrics.height() + 2))
        corner = boxes[-1].topRight()
    for item, box in zip(items, boxes, strict=True):
        _paint_legend_item(painter, item, box.translated(viewport.left(), viewport.bottom() - boxes[-1].bottom()))


def _paint_legend_item(painter: QPainter, item: LegendItem, box: QRectF) -> None:
    painter.fillRect(box, LEGEND_GROUND)
    swatch = QRectF(box.left() + GAP, box.center().y() - GAP, SWATCH, 2 * GAP)
    text_left = swatch.right() + GAP
    if item.pen:
        painter.setPen(item.pen)
        painter.drawLine(QLineF(swatch.left(), box.center().y(), swatch.right(), box.center().y()))
    elif item.fill:
        painter.fillRect(swatch, QColor(item.fill))
    else:
        text_left = swatch.left()
    painter.setPen(QColor(item.colour))
    painter.drawText(box.adjusted(text_left - box.left(), 0, 0, 0), Qt.AlignmentFlag.AlignVCenter, item.text)
