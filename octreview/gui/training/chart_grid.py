"""Charts on screen."""

import math
from collections.abc import Iterable
from html import escape

import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QLabel, QSizePolicy, QVBoxLayout, QWidget

from octreview.gui.common.theme import BASE, MUTED, label, row
from octreview.gui.training.charts import Chart

MOST_COLUMNS = 4
SYMBOLS = ("o", "t", "+", "x")  # so that curves that coincide can be told apart
MARKED_POINTS = 30  # up to this many points are drawn as dots too, or a first one would not show


class Legend(QLabel):
    def __init__(self) -> None:
        super().__init__(textFormat=Qt.TextFormat.RichText, wordWrap=True)

    def show_names(self, names: Iterable[tuple[str, str]]) -> None:
        spans = (f"<span style='color: {colour}; white-space: pre'>{escape(name)}</span>" for name, colour in names)
        self.setText("&nbsp; ".join(spans))


class WholeNumbers(pg.AxisItem):
    """Cycles, epochs and updates have no halves."""

    def tickSpacing(self, minVal: float, maxVal: float, size: float) -> list[tuple[float, float]]:
        return [(max(1, round(step)), 0) for step, _ in super().tickSpacing(minVal, maxVal, size)[:1]]


class FewPowers(pg.AxisItem):
    """Labels a logarithmic axis at 1, 2 and 5 only, since pyqtgraph's own labels run into each other."""

    def logTickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        leading = "125" if abs(self.range[1] - self.range[0]) < 2.5 else "1"
        narrow = abs(self.range[1] - self.range[0]) < 0.7
        return [f"{10**value:.2g}" if narrow or f"{10**value:.0e}"[0] in leading else "" for value in values]


class ChartView(QWidget):
    def __init__(self, chart: Chart) -> None:
        super().__init__()
        self.chart: Chart | None = None
        self.legend, self.remark = Legend(), label(role="muted", wrap=False)
        self.plot = pg.PlotWidget(
            background=BASE, axisItems={"bottom": WholeNumbers("bottom"), "left": FewPowers("left")}
        )
        self.plot.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.plot.setAccessibleName(chart.title)
        self.plot.setAcceptDrops(False)
        self.plot.setMinimumSize(120, 90)
        self.plot.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.plot.setMenuEnabled(False)
        self.plot.setLogMode(y=chart.logarithmic)
        self.plot.setLabel("bottom", chart.x_name, color=MUTED)
        self.plot.getPlotItem().layout.setContentsMargins(2, 10, 10, 2)
        for side in ("left", "bottom"):
            self.plot.getAxis(side).setTextPen(MUTED)
            self.plot.getAxis(side).enableAutoSIPrefix(False)
        self.plot.setLimits(xMin=0)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addLayout(row(label(chart.title, "heading", wrap=False), None, self.remark))
        layout.addWidget(self.plot, 1)
        layout.addWidget(self.legend)

    def show_chart(self, chart: Chart) -> None:
        if chart == self.chart:
            return
        drawn = self.chart and any(curve.x for curve in self.chart.curves)
        self.chart = chart
        self.remark.setText(chart.remark)
        self.legend.show_names((curve.name, curve.colour) for curve in chart.curves if curve.name)
        self.plot.clear()
        if not any(curve.x for curve in chart.curves):
            self.plot.setRange(xRange=(0, 1), yRange=(0, 1))
        elif not drawn:  # and otherwise the user's zoom stays
            self.plot.enableAutoRange()
        if chart.y_range:
            self.plot.setYRange(*chart.y_range)
        for place, curve in enumerate(chart.curves):
            dots = {
                "symbol": SYMBOLS[place % len(SYMBOLS)],
                "symbolSize": 7,
                "symbolBrush": curve.colour,
                "symbolPen": None,
            }
            if curve.x:
                marked = len(curve.x) <= MARKED_POINTS
                self.plot.plot(list(curve.x), list(curve.y), pen=curve.colour, antialias=True, **dots if marked else {})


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
        if (titles := [chart.title for chart in charts]) != self.titles:
            self._arrange(titles)

    def _arrange(self, titles: list[str]) -> None:
        for title in self.titles:
            self._grid.removeWidget(self.views[title])
            self.views[title].hide()
        self.titles = titles
        rows = max(math.ceil(len(titles) / MOST_COLUMNS), 1 + (len(titles) > 3))
        columns = math.ceil(len(titles) / rows)
        for place, title in enumerate(titles):
            self._grid.addWidget(self.views[title], *divmod(place, columns))
            self.views[title].show()
        for at in range(MOST_COLUMNS):
            self._grid.setColumnStretch(at, int(at < columns))
            self._grid.setRowStretch(at, int(at < rows))
