"""This page plots the ROC, precision-recall, reliability and coverage curves, and the trade-off of two classes."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QGridLayout, QSlider, QVBoxLayout, QWidget

from octreview.analysis.cohort import Cohort
from octreview.analysis.curves import Line, TradeOff, ranking_curves, reliability, risk_and_coverage
from octreview.gui.analysis.drill_down_view import DrillDownView
from octreview.gui.analysis.page import Page
from octreview.gui.analysis.plot import Plot
from octreview.gui.common.theme import TEXT, label, narrow_combo, row
from octreview.reports.drill_down import Row
from octreview.reports.errors.pairs import USUAL_PAIR
from octreview.reports.figures import percent

NEUTRAL_THRESHOLD = 50  # in percent; it leaves the model's calls as they are


class Curves(NamedTuple):
    classes: Sequence[str]
    roc: list[Line]
    precision_recall: list[Line]
    reliability: Line
    coverage: Line
    trade_off: TradeOff
    trade_off_line: Line


class CurvesPage(Page):
    def __init__(self) -> None:
        super().__init__()
        self._trade_off: TradeOff | None = None
        self.roc = Plot("ROC", "1 – specificity", "sensitivity", diagonal=True, legend=(-5, -5))
        self.precision = Plot("Precision and recall", "recall", "precision", legend=(5, -5))
        self.reliability = Plot("Reliability", "confidence", "accuracy", diagonal=True)
        self.coverage = Plot("Errors and coverage", "share of scans answered", "error rate")
        self.coverage.setLimits(yMin=-0.002, minYRange=0.05)
        self._top_plots = (self.roc, self.precision, self.reliability, self.coverage)
        self.trade_off_plot = Plot("", "", "")
        self._operating_point = pg.ScatterPlotItem(size=11, pen=TEXT, brush=None)
        self.favoured = narrow_combo("Favoured class", 7)
        self.other = narrow_combo("At the cost of", 7)
        self.threshold = _threshold_slider()
        self.rule = label(role="muted")
        self.costs = DrillDownView()
        self.setFocusProxy(self.threshold)
        self._lay_out()

        for source in (*self._top_plots, self.costs):
            source.opened.connect(self.opened)
        self.threshold.valueChanged.connect(self._show_operating_point)
        self.favoured.activated.connect(self.controls_changed)
        self.other.activated.connect(self.controls_changed)

    def _lay_out(self) -> None:
        controls = QVBoxLayout()
        controls.addLayout(
            row(label("Find more", wrap=False), self.favoured, label("at the cost of", wrap=False), self.other, None)
        )
        hint = label("This only shows the trade; it changes no call. Click any dot to list its scans.", "muted")
        for widget in (self.threshold, self.rule, self.costs, hint):
            controls.addWidget(widget)
        controls.addStretch()
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        for column, plot in enumerate(self._top_plots):
            grid.addWidget(plot, 0, column)
            grid.setColumnStretch(column, 1)
        grid.addWidget(self.trade_off_plot, 1, 0)
        grid.addLayout(controls, 1, 1, 1, 3)
        grid.setRowStretch(0, 1)
        grid.setRowStretch(1, 1)

    def computation(self) -> Callable[[Cohort], Curves]:
        return partial(_compute_curves, (self.favoured.currentText(), self.other.currentText()))

    def show_result(self, result: Curves) -> None:
        self.roc.show_lines(result.roc)
        self.precision.show_lines(result.precision_recall)
        self.reliability.show_lines([result.reliability])
        self.coverage.show_lines([result.coverage])
        self._trade_off = result.trade_off
        favoured, other = result.trade_off.favoured, result.trade_off.other
        _offer(self.favoured, result.classes, favoured)
        _offer(self.other, result.classes, other)
        self.trade_off_plot.name_axes("Operating point", f"{other} scans missed", f"{favoured} sensitivity")
        self.trade_off_plot.show_lines([result.trade_off_line])
        self.trade_off_plot.addItem(self._operating_point)
        self.trade_off_plot.setYRange(0, 1)
        self._show_operating_point()

    def pictures(self) -> dict[str, QWidget]:
        return {plot.accessibleName(): plot for plot in (*self._top_plots, self.trade_off_plot)}

    def _show_operating_point(self) -> None:
        trade_off = self._trade_off
        if trade_off is None:
            return
        threshold = self.threshold.value() / 100
        x, y = trade_off.point(threshold)
        self._operating_point.setData([x], [y])
        self.rule.setText(f"Of the two, call {trade_off.favoured} once it has {threshold:.0%} of their probability.")
        missed_now = trade_off.missed(threshold)
        missed_by_model = trade_off.missed(NEUTRAL_THRESHOLD / 100)
        rows: list[Row] = [["", "Sensitivity", "Missed", "Against the model's own calls"]]
        for index, name in enumerate((trade_off.favoured, trade_off.other)):
            misses = len(missed_now[index].entries)
            total = trade_off.totals[index]
            sensitivity = 1 - misses / total if total else None
            change = misses - len(missed_by_model[index].entries)
            rows.append([name, percent(sensitivity), missed_now[index], f"{change:+,} missed"])
        self.costs.show_rows(rows)


def _compute_curves(chosen: tuple[str, str], cohort: Cohort) -> Curves:
    classes = cohort.scored.classes
    preferred = [name for name in dict.fromkeys((*chosen, *USUAL_PAIR, *classes)) if name in classes]
    favoured, other = preferred[:2]
    trade_off = TradeOff(cohort, favoured, other)
    roc, precision_recall = ranking_curves(cohort)
    return Curves(
        classes, roc, precision_recall, reliability(cohort), risk_and_coverage(cohort), trade_off, trade_off.line()
    )


def _threshold_slider() -> QSlider:
    slider = QSlider(Qt.Orientation.Horizontal)
    slider.setRange(1, 99)
    slider.setValue(NEUTRAL_THRESHOLD)
    slider.setInvertedAppearance(True)  # to the right finds more
    slider.setInvertedControls(True)
    slider.setAccessibleName("Threshold")
    return slider


def _offer(combo: QComboBox, classes: Sequence[str], current: str) -> None:
    if [combo.itemText(index) for index in range(combo.count())] != classes:
        combo.clear()
        combo.addItems(classes)
    combo.setCurrentText(current)
