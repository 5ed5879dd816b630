"""ROC, precision-recall, reliability and coverage, and the operating point between two classes."""

from collections.abc import Callable
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QSlider, QVBoxLayout, QWidget

from octreview.analysis.cohort import Cohort
from octreview.analysis.curves import TradeOff, ranking_curves, reliability, risk_and_coverage
from octreview.gui.analysis.page import Links, Page
from octreview.gui.analysis.plot import Plot
from octreview.gui.common.theme import TEXT, label, narrow_combo, row
from octreview.reports.error_report import USUAL_PAIR
from octreview.reports.figures import percent

OWN_CALL = 50  # the threshold, in percent, at which nothing changes


class CurvesPage(Page):
    def __init__(self) -> None:
        super().__init__()
        self.trade: TradeOff | None = None
        self.roc = Plot("ROC", "1 – specificity", "sensitivity", diagonal=True, legend=(-5, -5))
        self.precision = Plot("Precision and recall", "recall", "precision", legend=(5, -5))
        self.reliability = Plot("Reliability", "confidence", "accuracy", diagonal=True)
        self.coverage = Plot("Errors and coverage", "share of scans answered", "error rate")
        self.coverage.setLimits(yMin=-0.002, minYRange=0.05)
        self._plots = (self.roc, self.precision, self.reliability, self.coverage)
        self.trade_plot, self._here = Plot("", "", ""), pg.ScatterPlotItem(size=11, pen=TEXT, brush=None)
        self.favoured, self.other = narrow_combo("Favoured class", 7), narrow_combo("At the cost of", 7)
        self.threshold = QSlider(Qt.Orientation.Horizontal)
        self.threshold.setRange(1, 99)
        self.threshold.setValue(OWN_CALL)
        self.threshold.setInvertedAppearance(True)  # to the right finds more
        self.threshold.setInvertedControls(True)
        self.threshold.setAccessibleName("Threshold")
        self.rule, self.costs = label(role="muted"), Links()
        self.setFocusProxy(self.threshold)

        control = QVBoxLayout()
        control.addLayout(
            row(label("Find more", wrap=False), self.favoured, label("at the cost of", wrap=False), self.other, None)
        )
        for part in (self.threshold, self.rule, self.costs):
            control.addWidget(part)
        control.addWidget(
            label("This only shows the trade; it changes no call. Click any dot to list its scans.", "muted")
        )
        control.addStretch()
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        for column, plot in enumerate(self._plots):
            grid.addWidget(plot, 0, column)
            grid.setColumnStretch(column, 1)
            plot.opened.connect(self.opened)
        grid.addWidget(self.trade_plot, 1, 0)
        grid.addLayout(control, 1, 1, 1, 3)
        for line in range(2):
            grid.setRowStretch(line, 1)
        self.costs.opened.connect(self.opened)
        self.threshold.valueChanged.connect(self._show_point)
        for combo in (self.favoured, self.other):
            combo.activated.connect(self.asked)

    def work(self) -> Callable[[Cohort], Any]:
        chosen = (self.favoured.currentText(), self.other.currentText())

        def compute(cohort: Cohort) -> Any:
            classes = cohort.scored.classes
            favoured, other, *_ = (
                name for name in dict.fromkeys((*chosen, *USUAL_PAIR, *classes, *classes)) if name in classes
            )
            trade = TradeOff(cohort, favoured, other)
            return (
                cohort,
                *ranking_curves(cohort),
                [reliability(cohort)],
                [risk_and_coverage(cohort)],
                trade,
                trade.line(),
            )

        return compute

    def show_result(self, result: Any) -> None:
        cohort, *curves, trade, line = result
        for plot, lines in zip(self._plots, curves, strict=True):
            plot.show_lines(lines)
        for combo, name in ((self.favoured, trade.favoured), (self.other, trade.other)):
            if [combo.itemText(at) for at in range(combo.count())] != cohort.scored.classes:
                combo.clear()
                combo.addItems(cohort.scored.classes)
            combo.setCurrentText(name)
        self.trade = trade
        self.trade_plot.name_axes("Operating point", f"{trade.other} scans missed", f"{trade.favoured} sensitivity")
        self.trade_plot.show_lines([line])
        self.trade_plot.addItem(self._here)
        self.trade_plot.setYRange(0, 1)
        self._show_point()

    def pictures(self) -> dict[str, QWidget]:
        return {plot.accessibleName(): plot for plot in (*self._plots, self.trade_plot)}

    def _show_point(self) -> None:
        if not (trade := self.trade):
            return
        threshold, names = self.threshold.value() / 100, (trade.favoured, trade.other)
        self._here.setData(*zip(trade.point(threshold)))
        self.rule.setText(f"Of the two, call {trade.favoured} once it has {threshold:.0%} of their probability.")
        rows: list[list[Any]] = [["", "Sensitivity", "Missed", "Against the model's own calls"]]
        for name, total, missed, usual in zip(
            names, trade.totals, trade.missed(threshold), trade.missed(OWN_CALL / 100), strict=True
        ):
            sensitivity = percent(1 - len(missed.entries) / total if total else None)
            rows.append([name, sensitivity, missed, f"{len(missed.entries) - len(usual.entries):+,} missed"])
        self.costs.show_rows(rows)
