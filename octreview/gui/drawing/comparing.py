"""A second author's outlines are drawn as contours over the first's, with Dice and the lines' distance."""

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen, QTransform
from PySide6.QtWidgets import QComboBox, QWidget

from octreview.domain.outline import LINES, FindingMask
from octreview.gui.common.captions import paint_caption
from octreview.gui.common.theme import TEXT, WARNING, label, narrow_combo, row
from octreview.gui.drawing.tool_row import command_button
from octreview.gui.drawing.toolbox import Toolbox
from octreview.gui.viewer.mask_image import finding_colour
from octreview.gui.viewer.outline_painting import line_path
from octreview.gui.viewer.scan_viewer import Viewer
from octreview.gui.viewer.tool import Tool
from octreview.reports.colours import LINE_COLOURS
from octreview.review.state.outline_comparison import IN_USE, Author, OutlineComparison
from octreview.support.text import counted

LIGHTER = 135  # percent, so that a contour stands out from the fill of the same finding
CAPTION_MARGIN = 60  # screen pixels, which leave room for the eye's name in the corner


class ComparisonPainter(Tool):
    def __init__(self, comparison: OutlineComparison, viewer: Viewer) -> None:
        self._comparison = comparison
        self._viewer = viewer
        self._contours: list[tuple[QPainterPath, str]] = []
        comparison.changed.connect(self._refresh)

    @property
    def captions(self) -> list[str]:
        comparison = self._comparison
        if comparison.problem:
            return [comparison.problem]
        captions = [f"This scan: {comparison.of_scan.in_words()}"]
        pooled = comparison.of_series
        if pooled and pooled.scans > comparison.of_scan.scans:
            captions.append(f"{counted(pooled.scans, 'slice')}: {pooled.in_words()}")
        if shared := (pooled or comparison.of_scan).shared_start:
            captions.append(f"On {counted(shared, 'scan')} both began from the same outline, so they agree more.")
        return captions

    def paint(self, painter: QPainter, to_screen: QTransform) -> None:
        comparison = self._comparison
        if comparison.pair is None:
            return
        viewport = self._viewer.box.sceneBoundingRect()
        for contour, colour in self._contours:
            painter.strokePath(to_screen.map(contour), QPen(QColor(colour).lighter(LIGHTER), 1))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if lines := comparison.second.lines:
            for name, heights in zip(LINES, lines.heights, strict=True):
                pen = QPen(QColor(LINE_COLOURS[name]).lighter(LIGHTER), 1.5, Qt.PenStyle.DashLine)
                painter.strokePath(to_screen.map(line_path(heights, self._viewer.area)), pen)
        within = viewport.adjusted(CAPTION_MARGIN, 0, 0, 0)
        for number, caption in enumerate(self.captions):
            middle = QPointF(within.left(), within.top() + (number + 0.7) * painter.fontMetrics().height())
            paint_caption(painter, caption, middle, WARNING if comparison.problem else TEXT, within)

    def _refresh(self) -> None:
        pair, mask = self._comparison.pair, self._comparison.second.mask
        self._contours = _contours(mask) if pair and mask else []
        self._viewer.canvas.outlines.show_instead(self._comparison.first if pair and pair[0] != IN_USE else None)
        self._viewer.canvas.viewport().update()


def _contours(mask: FindingMask) -> list[tuple[QPainterPath, str]]:
    regions = {name: mask.region(name) for name in mask.names}
    return [(_contour(region), finding_colour(name)) for name, region in regions.items() if region.any()]


def _contour(region: NDArray[np.bool_]) -> QPainterPath:
    """It has a short stroke for each side between a pixel of the region and one outside it."""
    top_rows, top_columns = np.nonzero(np.diff(region, axis=0, prepend=False, append=False))
    left_rows, left_columns = np.nonzero(np.diff(region, axis=1, prepend=False, append=False))
    x = np.concatenate([top_columns[:, None] + [0, 1], left_columns[:, None] + [0, 0]])
    y = np.concatenate([top_rows[:, None] + [0, 0], left_rows[:, None] + [0, 1]])
    return pg.arrayToQPath(x.ravel().astype(float), y.ravel().astype(float), connect="pairs")


class ComparisonRow(QWidget):
    """It stands above the scan while outlines are compared."""

    def __init__(self, comparison: OutlineComparison, toolbox: Toolbox) -> None:
        super().__init__()
        self._comparison = comparison
        self._toolbox = toolbox
        self._authors: list[Author] = []
        self.first = self._author_box("Filled outlines")
        self.second = self._author_box("Outlines as contours")
        self.take_over = command_button(
            "Start from the contours",
            "Make those outlines of this scan yours, to correct",
            lambda: toolbox.start_from(comparison.second),
        )
        close = command_button("Close", "Stop comparing (Shift+O or Esc)", comparison.stop)
        filled, contours = (label(text, "muted", wrap=False) for text in ("Filled:", "  Contours and dashes:"))
        layout = row(filled, self.first, contours, self.second, None, self.take_over, close)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        self.setLayout(layout)
        comparison.changed.connect(self._refresh)
        self.hide()

    def _author_box(self, name: str) -> QComboBox:
        box = narrow_combo(name, 12)
        box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        box.activated.connect(self._choose)
        return box

    def _choose(self) -> None:
        first, second = (self._authors[box.currentIndex()] for box in (self.first, self.second))
        if first != IN_USE:  # a tool edits only what is in use
            self._toolbox.choose("")
        self._comparison.choose(first, second)

    def _refresh(self) -> None:
        pair = self._comparison.pair
        self.setHidden(pair is None)
        if pair is None:
            return
        authors = list(dict.fromkeys([*self._comparison.authors, *pair]))
        for box, author in zip((self.first, self.second), pair, strict=True):
            if authors != self._authors:
                box.clear()
                box.addItems([offered.name for offered in authors])
            box.setCurrentIndex(authors.index(author))
        self._authors = authors
        self.take_over.setEnabled(bool(self._comparison.second.parts) and pair[1] != IN_USE)
