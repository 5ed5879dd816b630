"""Layer lines and lesions are painted over the scan, with a legend and the thickness under the pointer."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen, QTransform

from octreview.domain.outline import BM, ILM, LINES, Drawing, Outline, Part
from octreview.gui.common.captions import GROUND, paint_caption
from octreview.gui.common.theme import ACCENT, TEXT, WARNING
from octreview.gui.eye.wording import why_no_outline
from octreview.gui.viewer.mask_image import MaskImage, finding_colour
from octreview.imaging.crop import Box
from octreview.reports.colours import LINE_COLOURS, LINE_NAMES
from octreview.reports.eye.amounts import amount
from octreview.review.drawing.corrected import as_proposal, authors_in_words
from octreview.review.measuring.outlined_scan import OutlinedScan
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
        self.authors = ""  # whose the outlines on show are
        self.pointer: QPointF | None = None
        self._replacement: Drawing | None = None
        self._preview: Part | None = None
        self._drawing = Drawing()
        self._mask: MaskImage | None = None

    def show(self, outlined: OutlinedScan) -> None:
        self.outlined = outlined
        self._refresh()

    def show_instead(self, drawing: Drawing | None) -> None:
        """Show one author's outlines in place of those in use, until this is called with None."""
        self._replacement = drawing
        self._refresh()

    def preview(self, part: Part | None) -> None:
        """Show a mask or lines that a tool is still changing, until this is called with None."""
        self._preview = part
        self._refresh()

    def update_mask(self, box: Box) -> None:
        """The labels of the mask in preview have changed within the box."""
        if self._mask:
            self._mask.update(box)

    @property
    def _in_doubt(self) -> bool:
        return self._replacement is None and self.outlined.slice.in_doubt

    def _refresh(self) -> None:
        outlined = self.outlined
        drawing = outlined.drawing if outlined.drawing.parts else _drawing_of(outlined.outline)
        if self._replacement is not None:
            drawing = self._replacement
        self._drawing = drawing.with_part(self._preview) if self._preview else drawing
        mask = self._drawing.mask
        if mask is None:
            self._mask = None
        elif self._mask is None or not self._mask.shows(mask):
            self._mask = MaskImage(mask)
        self.authors = authors_in_words(drawing)
        self.legend = self._legend()

    def _legend(self) -> list[LegendItem]:
        items = []
        if self.outlined.declined:
            items.append(LegendItem(why_no_outline(self.outlined.declined), colour=WARNING))
        if self._drawing.lines:
            items += [LegendItem(LINE_NAMES[name], _line_pen(name, self._in_doubt)) for name in LINES]
        if self._in_doubt:
            items.append(LegendItem("Lines in doubt", colour=WARNING))
        if self.outlined.scanner_lines is not None:
            items.append(LegendItem("Scanner's own lines", SCANNER_PEN))
        if self._mask:
            items += [LegendItem(capitalised(name), fill=finding_colour(name)) for name in self._mask.shown_names]
        return items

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
        in_view = to_screen.inverted()[0].mapRect(viewport)
        if self._mask:
            self._mask.paint(painter, to_screen)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        if lines := self._drawing.lines:
            for name, heights in zip(LINES, lines.heights, strict=True):
                painter.strokePath(to_screen.map(line_path(heights, in_view)), _line_pen(name, self._in_doubt))
        if outlined.scanner_lines is not None:
            for heights in outlined.scanner_lines:
                painter.strokePath(to_screen.map(line_path(heights, in_view)), SCANNER_PEN)
        if self._replacement is None:
            self._paint_thickness(painter, to_screen, viewport)
        authors = [LegendItem(self.authors, colour=ACCENT)] if self.authors else []
        _paint_legend(painter, authors + self.legend, viewport)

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


def _drawing_of(outline: Outline | None) -> Drawing:
    """An outline that has been measured no longer has its findings apart, but still says whose it is."""
    mask, lines = as_proposal(outline)
    if outline is None or mask is None or lines is None:
        return Drawing()
    return Drawing(
        replace(mask, provenance=mask.provenance._replace(reader=outline.mask_by)),
        replace(lines, provenance=lines.provenance._replace(reader=outline.lines_by)),
    )


def line_path(heights: NDArray[np.float32], in_view: QRectF) -> QPainterPath:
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
