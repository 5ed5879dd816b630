"""These widgets draw a run's charts in a grid."""

import math
from collections.abc import Iterable
from html import escape

import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QLabel, QSizePolicy, QVBoxLayout, QWidget

from octreview.gui.common.theme import BASE, MUTED, label, row
from octreview.gui.training.charts import Chart, Curve

MOST_COLUMNS = 4
SYMBOLS = ("o", "t", "+", "x")  # so that curves that coincide can be told apart
MARKED_POINTS = 30  # up to this many points are drawn as dots too, or a first one would not show
MOST_IN_ONE_ROW = 3  # more charts than this take at least two rows


class Legend(QLabel):
    def __init__(self) -> None:
        super().__init__(textFormat=Qt.TextFormat.RichText, wordWrap=True)

    def show_names(self, names: Iterable[tuple[str, str]]) -> None:
        spans = (f"<span style='color: {colour}; white-space: pre'>{escape(name)}</span>" for name, colour in names)
        self.setText("&nbsp; ".join(spans))


class WholeNumberAxis(pg.AxisItem):
    """Cycles, epochs and updates have no halves."""

    def tickSpacing(self, minVal: float, maxVal: float, size: float) -> list[tuple[float, float]]:
        return [(max(1, round(step)), 0) for step, _ in super().tickSpacing(minVal, maxVal, size)[:1]]


class SparseLogAxis(pg.AxisItem):
    """This labels a logarithmic axis at 1, 2 and 5 only, since pyqtgraph's own labels run into each other."""

    def logTickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        decades = abs(self.range[1] - self.range[0])
        if decades < 0.7:
            first_digits = "123456789"
        elif decades < 2.5:
            first_digits = "125"
        else:
            first_digits = "1"
        return [f"{10**value:.2g}" if f"{10**value:.0e}"[0] in first_digits else "" for value in values]


class ChartView(QWidget):
    def __init__(self, chart: Chart) -> None:
        super().__init__()
        self.chart: Chart | None = None
        self.legend = Legend()
        self.remark = label(role="muted", wrap=False)
        self.plot = _new_plot(chart)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addLayout(row(label(chart.title, "heading", wrap=False), None, self.remark))
        layout.addWidget(self.plot, 1)
        layout.addWidget(self.legend)

    def show_chart(self, chart: Chart) -> None:
        if chart == self.chart:
            return
        was_empty = self.chart is None or self.chart.is_empty
        self.chart = chart
        self.remark.setText(chart.remark)
        self.legend.show_names((curve.name, curve.colour) for curve in chart.curves if curve.name)
        self.plot.clear()
        if chart.is_empty:
            self.plot.setRange(xRange=(0, 1), yRange=(0, 1))
        elif was_empty:  # otherwise the user's zoom stays
            self.plot.enableAutoRange()
        if chart.y_range:
            self.plot.setYRange(*chart.y_range)
        for index, curve in enumerate(chart.curves):
            if curve.x:
                self._draw(curve, SYMBOLS[index % len(SYMBOLS)])

    def _draw(self, curve: Curve, symbol: str) -> None:
        dots = {}
        if len(curve.x) <= MARKED_POINTS:
            dots = {"symbol": symbol, "symbolSize": 7, "symbolBrush": curve.colour, "symbolPen": None}
        pen = pg.mkPen(curve.colour, width=2, style=Qt.PenStyle.DashLine) if curve.dashed else pg.mkPen(curve.colour)
        self.plot.plot(list(curve.x), list(curve.y), pen=pen, antialias=True, **dots)


def _new_plot(chart: Chart) -> pg.PlotWidget:
    axes = {"bottom": WholeNumberAxis("bottom"), "left": SparseLogAxis("left")}
    plot = pg.PlotWidget(background=BASE, axisItems=axes)
    plot.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    plot.setAccessibleName(chart.title)
    plot.setAcceptDrops(False)
    plot.setMinimumSize(120, 90)
    plot.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
    plot.setMenuEnabled(False)
    plot.setLogMode(y=chart.logarithmic)
    plot.setLabel("bottom", chart.x_name, color=MUTED)
    plot.getPlotItem().layout.setContentsMargins(2, 10, 10, 2)
    for side in axes:
        axis = plot.getAxis(side)
        axis.setTextPen(MUTED)
        axis.enableAutoSIPrefix(False)
    plot.setLimits(xMin=0)
    return plot


class ChartGrid(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.views: dict[str, ChartView] = {}
        self.titles: list[str] = []
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setHorizontalSpacing(10)

    def show_charts(self, charts: list[Chart]) -> None:
        for chart in charts:
            if chart.title not in self.views:
                self.views[chart.title] = ChartView(chart)
            self.views[chart.title].show_chart(chart)
        titles = [chart.title for chart in charts]
        if titles != self.titles:
            self._arrange(titles)

    def _arrange(self, titles: list[str]) -> None:
        for title in self.titles:
            self._grid.removeWidget(self.views[title])
            self.views[title].hide()
        self.titles = titles
        fewest_rows = 2 if len(titles) > MOST_IN_ONE_ROW else 1
        rows = max(math.ceil(len(titles) / MOST_COLUMNS), fewest_rows)
        columns = math.ceil(len(titles) / rows)
        for index, title in enumerate(titles):
            self._grid.addWidget(self.views[title], index // columns, index % columns)
            self.views[title].show()
        for index in range(MOST_COLUMNS):
            self._grid.setColumnStretch(index, 1 if index < columns else 0)
            self._grid.setRowStretch(index, 1 if index < rows else 0)
