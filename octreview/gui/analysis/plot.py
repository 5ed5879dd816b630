"""In this plot, a click on a dot lists the scans that it stands for."""

from collections.abc import Sequence
from html import escape
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QSizePolicy

from octreview.analysis.cohort import Subset
from octreview.analysis.curves import Line
from octreview.gui.common.theme import ACCENT, BASE, LINE, MUTED, TEXT
from octreview.reports.colours import class_colour_code
from octreview.support.text import counted


class Plot(pg.PlotWidget):
    opened = Signal(Subset)

    def __init__(
        self, title: str, x_name: str, y_name: str, diagonal: bool = False, legend: tuple[int, int] | None = None
    ) -> None:
        super().__init__(background=BASE)
        self._diagonal = diagonal
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAcceptDrops(False)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setMenuEnabled(False)
        for axis in map(self.getAxis, ("bottom", "left")):
            axis.setTextPen(MUTED)
            axis.enableAutoSIPrefix(False)
        self.name_axes(title, x_name, y_name)
        if legend:
            self.addLegend(offset=legend, labelTextColor=MUTED, verticalSpacing=-8)

    def name_axes(self, title: str, x_name: str, y_name: str) -> None:
        self.setAccessibleName(title)
        self.setTitle(escape(title), color=TEXT)
        self.setLabel("bottom", escape(x_name), color=MUTED)
        self.setLabel("left", escape(y_name), color=MUTED)

    def show_lines(self, lines: Sequence[Line]) -> None:
        self.clear()
        if self._diagonal:
            self.plot([0, 1], [0, 1], pen=pg.mkPen(LINE, style=Qt.PenStyle.DashLine))
        for line in lines:
            colour = class_colour_code(line.name) if line.name else ACCENT
            self.plot(line.x, line.y, pen=colour, name=escape(line.name) or None, antialias=True)
            dots = pg.ScatterPlotItem(size=7, brush=colour, pen=None, hoverable=True, hoverSize=11, tip=_dot_tip)
            dots.addPoints([{"pos": (dot.x, dot.y), "data": {"subset": dot.subset}} for dot in line.dots])
            dots.sigClicked.connect(self._on_click)
            self.addItem(dots)

    def _on_click(self, dots: Any, points: Any, event: Any) -> None:
        self.opened.emit(points[0].data()["subset"])


def subset_tip(subset: Subset) -> str:
    return f"<p>{escape(subset.name)}: {counted(len(subset.entries), 'scan')}</p>"


def _dot_tip(x: float, y: float, data: dict[str, Subset]) -> str:
    return subset_tip(data["subset"])
