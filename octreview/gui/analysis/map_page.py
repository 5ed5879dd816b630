"""This page maps the scans by their embeddings, and lists those that a lasso encloses."""

from collections.abc import Callable
from html import escape
from typing import Any, NamedTuple

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QPolygonF
from PySide6.QtWidgets import QVBoxLayout, QWidget

from octreview.analysis.cohort import Cohort, Question, Subset
from octreview.analysis.embeddings import FEWEST_SHOWN, ScanMap, map_of
from octreview.gui.analysis.page import Page
from octreview.gui.common.theme import BASE, LINE, MUTED, TEXT, WARNING, button, label, narrow_combo, row
from octreview.reports.colours import class_colour_code
from octreview.review.entry import Entry
from octreview.support.text import counted

BY_REFERENCE, BY_CALL, BY_ERROR = "Colour by class", "Colour by call", "Colour by error"
UNSCORED = "not scored"
LEGEND_SHARE = 0.2  # of the map's width, kept free on its left
COLOURS = {UNSCORED: LINE, "right": "#6f8fd6", "wrong": WARNING}
HINT = "Neighbours look alike to the model; long distances mean little. Drag around some, or click one."


class MapResult(NamedTuple):
    question: Question
    map: ScanMap


class LassoBox(pg.ViewBox):
    """Dragging with the left button draws a lasso instead of panning."""

    drawn = Signal()

    def __init__(self) -> None:
        super().__init__(enableMenu=False)
        self.points: list[QPointF] = []
        self.outline = pg.PlotCurveItem(pen=TEXT)

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        if event.button() != Qt.MouseButton.LeftButton:
            super().mouseDragEvent(event, axis)
            return
        event.accept()
        if event.isStart():
            self.points = [self.mapSceneToView(event.buttonDownScenePos())]
        self.points.append(self.mapSceneToView(event.scenePos()))
        closed = [*self.points, self.points[0]]
        self.outline.setData([point.x() for point in closed], [point.y() for point in closed])
        if event.isFinish():
            self.drawn.emit()


class MapPage(Page):
    similar_asked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.map: ScanMap | None = None
        self._question: Question | None = None
        self._enclosed: list[Entry] = []
        self.colouring = narrow_combo("Colouring", 13)
        self.colouring.addItems([BY_REFERENCE, BY_CALL, BY_ERROR])
        self.list_enclosed = button("", self._open_enclosed, primary=True)
        self.similar = button("Most similar to the current scan", self.similar_asked.emit)
        self.note = label(role="muted")
        self.box = LassoBox()
        self.plot = pg.PlotWidget(background=BASE, viewBox=self.box)
        self.plot.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.plot.setAcceptDrops(False)
        self.plot.addLegend(offset=(5, 5), labelTextColor=MUTED, verticalSpacing=-6, pen=LINE)
        self.plot.hideAxis("left")
        self.plot.hideAxis("bottom")
        self.setFocusProxy(self.colouring)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(row(self.colouring, self.list_enclosed, None, self.similar))
        layout.addWidget(self.plot, 1)
        layout.addWidget(self.note)
        self.colouring.activated.connect(self._draw)
        self.box.drawn.connect(self._find_enclosed)
        self.list_enclosed.hide()

    def can_show(self, cohort: Cohort) -> bool:
        return bool(cohort.classified)

    def computation(self) -> Callable[[Cohort], MapResult]:
        shown_map = self.map
        shown_model = self._question.model if self._question else None

        def compute(cohort: Cohort) -> MapResult:
            # A new grade or reference changes only the colours, and must not move the points.
            if shown_map and shown_model == cohort.question.model and _is_map_of(shown_map, cohort.classified):
                return MapResult(cohort.question, shown_map)
            return MapResult(cohort.question, map_of(cohort))

        return compute

    def show_result(self, result: MapResult) -> None:
        if result.map is not self.map:
            self._reset_view(result.map)
        self._question, self.map = result
        self.note.setText(f"{_description(self.map)} {HINT}")
        self._draw()

    def pictures(self) -> dict[str, QWidget]:
        return {"Map of the embeddings": self.plot}

    def _reset_view(self, scan_map: ScanMap) -> None:
        self.box.outline.setData([], [])
        self.list_enclosed.hide()
        if scan_map.entries:
            left, bottom = scan_map.places.min(0).tolist()
            right, top = scan_map.places.max(0).tolist()
            self.box.setRange(xRange=(left - LEGEND_SHARE * (right - left), right), yRange=(bottom, top))

    def _draw(self) -> None:
        if not (self.map and self._question):
            return
        colouring = self.colouring.currentText()
        categories = np.array([_category(entry, self._question, colouring) for entry in self.map.entries])
        names, counts = np.unique(categories, return_counts=True)
        self.plot.clear()
        for name in names[np.argsort(-counts, kind="stable")]:  # the rarest is painted last, on top
            indices = np.flatnonzero(categories == name)
            dots = pg.ScatterPlotItem(
                pos=self.map.places[indices],
                data=indices,
                size=6,
                pen=None,
                brush=COLOURS.get(name) or class_colour_code(name),
                name=f"{escape(name)} {len(indices):,}",
            )
            dots.sigClicked.connect(self._on_click)
            self.plot.addItem(dots)
        self.plot.addItem(self.box.outline, ignoreBounds=True)

    def _on_click(self, dots: Any, points: Any, event: Any) -> None:
        if self.map:
            self.opened.emit(Subset("Clicked on the map", [self.map.entries[point.data()] for point in points]))

    def _find_enclosed(self) -> None:
        if not self.map:
            return
        lasso = QPolygonF(self.box.points)
        self._enclosed = [
            entry
            for entry, (x, y) in zip(self.map.entries, self.map.places.tolist(), strict=True)
            if lasso.containsPoint(QPointF(x, y), Qt.FillRule.WindingFill)
        ]
        self.list_enclosed.setText(f"List the {counted(len(self._enclosed), 'scan')} in the lasso")
        self.list_enclosed.setVisible(bool(self._enclosed))

    def _open_enclosed(self) -> None:
        self.opened.emit(Subset("In the lasso", self._enclosed))


def _is_map_of(scan_map: ScanMap, entries: list[Entry]) -> bool:
    return scan_map.out_of == len(entries) and set(scan_map.entries) <= set(entries)


def _description(scan_map: ScanMap) -> str:
    shown = len(scan_map.entries)
    if not shown:
        return f"A map needs {FEWEST_SHOWN} scans."
    if shown < scan_map.out_of:
        return f"t-SNE of {counted(shown, 'scan')}, drawn at random from {scan_map.out_of:,}."
    return f"t-SNE of {counted(shown, 'scan')}."


def _category(entry: Entry, question: Question, colouring: str) -> str:
    """Return the line of the legend that gives the scan its colour."""
    call = question.call_of(entry)
    if colouring == BY_CALL:
        return call
    truth = question.truth_of(entry)
    if colouring == BY_REFERENCE:
        return truth or UNSCORED
    if truth not in question.class_map.classes:
        return UNSCORED
    return "right" if truth == call else "wrong"
