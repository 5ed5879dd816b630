"""The map of the embeddings, with a lasso."""

from collections.abc import Callable
from html import escape
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QPolygonF
from PySide6.QtWidgets import QVBoxLayout, QWidget

from octreview.analysis.cohort import Cohort, Question, Subset
from octreview.analysis.embeddings import FEWEST, ScanMap, map_of
from octreview.gui.analysis.page import Page
from octreview.gui.common.theme import BASE, LINE, MUTED, TEXT, WARNING, button, label, narrow_combo, row
from octreview.reports.colours import class_colour_code
from octreview.reports.figures import counted, joined
from octreview.review.entry import Entry

BY_REFERENCE, BY_CALL, BY_ERROR = "Colour by class", "Colour by call", "Colour by error"
UNSCORED = "not scored"
LEGEND_ROOM = 0.2
COLOURS = {UNSCORED: LINE, "right": "#6f8fd6", "wrong": WARNING}


class LassoBox(pg.ViewBox):
    drawn = Signal()

    def __init__(self) -> None:
        super().__init__(enableMenu=False)
        self.points: list[QPointF] = []
        self.rope = pg.PlotCurveItem(pen=TEXT)

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        if event.button() != Qt.MouseButton.LeftButton:
            super().mouseDragEvent(event, axis)
            return
        event.accept()
        self.points = [self.mapSceneToView(event.buttonDownScenePos())] if event.isStart() else self.points
        self.points.append(self.mapSceneToView(event.scenePos()))
        self.rope.setData(*np.array([point.toTuple() for point in (*self.points, self.points[0])]).T)
        if event.isFinish():
            self.drawn.emit()


class MapPage(Page):
    needs_reference = False
    similar_asked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.map: ScanMap | None = None
        self._question: Question | None = None
        self._caught: list[Entry] = []
        self.colouring, self.note = narrow_combo("Colouring", 13), label(role="muted")
        self.colouring.addItems([BY_REFERENCE, BY_CALL, BY_ERROR])
        self.list_caught = button("", lambda: self.opened.emit(Subset("In the lasso", self._caught)), primary=True)
        self.similar = button("Most similar to the current scan", self.similar_asked.emit)
        self.box = LassoBox()
        self.plot = pg.PlotWidget(background=BASE, viewBox=self.box)
        self.plot.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.plot.setAcceptDrops(False)
        self.plot.addLegend(offset=(5, 5), labelTextColor=MUTED, verticalSpacing=-6, pen=LINE)
        for side in ("left", "bottom"):
            self.plot.hideAxis(side)
        self.setFocusProxy(self.colouring)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(row(self.colouring, self.list_caught, None, self.similar))
        layout.addWidget(self.plot, 1)
        layout.addWidget(self.note)
        self.colouring.activated.connect(self._draw)
        self.box.drawn.connect(self._catch)
        self.list_caught.hide()

    def work(self) -> Callable[[Cohort], Any]:
        known, asked = self.map, self._question

        def compute(cohort: Cohort) -> tuple[Question, ScanMap]:
            """A new grade or reference changes only the colours, and must not move the points."""
            same = known and asked and asked.model == cohort.question.model and known.out_of == len(cohort.classified)
            return cohort.question, known if known and same and set(known.entries) <= set(
                cohort.classified
            ) else map_of(cohort)

        return compute

    def show_result(self, result: tuple[Question, ScanMap]) -> None:
        if result[1] is not self.map:
            self.box.rope.setData([], [])
            self.list_caught.hide()
            if len(places := result[1].places):
                (left, low), (right, high) = places.min(0).tolist(), places.max(0).tolist()
                self.box.setRange(xRange=(left - LEGEND_ROOM * (right - left), right), yRange=(low, high))
        self._question, self.map = result
        shown, total = len(self.map.entries), self.map.out_of
        self.note.setText(
            joined(
                f"t-SNE of {counted(shown, 'scan')}{f', drawn at random from {total:,}' * (shown < total)}."
                if shown
                else f"A map needs {FEWEST} scans.",
                "Neighbours look alike to the model; long distances mean little. Drag around some, or click one.",
            )
        )
        self._draw()

    def pictures(self) -> dict[str, QWidget]:
        return {"Map of the embeddings": self.plot}

    def _draw(self) -> None:
        if not (self.map and (question := self._question)):
            return
        classes, colouring = question.class_maps[question.model], self.colouring.currentText()

        def name(entry: Entry) -> str:
            truth, call = question.truth_of(entry), classes.of(entry.call(question.model))
            if colouring == BY_CALL:
                return call
            if colouring == BY_REFERENCE:
                return truth or UNSCORED
            return UNSCORED if truth not in classes.classes else "right" if truth == call else "wrong"

        names = np.array(list(map(name, self.map.entries)))
        self.plot.clear()
        for each, count in sorted(zip(*np.unique(names, return_counts=True), strict=True), key=lambda pair: -pair[1]):
            own, colour = np.flatnonzero(names == each), COLOURS.get(each) or class_colour_code(each)
            dots = pg.ScatterPlotItem(
                pos=self.map.places[own], data=own, size=6, pen=None, brush=colour, name=f"{escape(each)} {count:,}"
            )
            dots.sigClicked.connect(self._on_click)
            self.plot.addItem(dots)
        self.plot.addItem(self.box.rope, ignoreBounds=True)

    def _on_click(self, dots: Any, points: Any, event: Any) -> None:
        if self.map:
            self.opened.emit(Subset("Clicked on the map", [self.map.entries[point.data()] for point in points]))

    def _catch(self) -> None:
        if self.map:
            lasso, places = QPolygonF(self.box.points), zip(self.map.entries, self.map.places.tolist(), strict=True)
            self._caught = [
                entry for entry, (x, y) in places if lasso.containsPoint(QPointF(x, y), Qt.FillRule.WindingFill)
            ]
            self.list_caught.setText(f"List the {counted(len(self._caught), 'scan')} in the lasso")
            self.list_caught.setVisible(bool(self._caught))
