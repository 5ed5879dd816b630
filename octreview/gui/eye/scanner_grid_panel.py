"""The scanner's own ETDRS grid unfolds below the measurements, where the file has one."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QVBoxLayout, QWidget

from octreview.gui.common.shown_layers import Layer, ShownLayers
from octreview.gui.common.theme import fold_title, link_button, make_small
from octreview.gui.eye.etdrs_grid import GridDiagram
from octreview.review.state.series.shown_series import ShownSeries

DIAGRAM_LINES = 11  # its height, in lines of text


class ScannerGridPanel(QWidget):
    def __init__(self, shown: ShownSeries, layers: ShownLayers, parent: QWidget) -> None:
        super().__init__(parent)
        self._numbers = shown.numbers
        self._layers = layers
        self.switch = link_button()
        self.switch.setToolTip("The thickness of each zone as the scanner measured it (Shift+M)")
        self.switch.setStyleSheet("padding: 0 1px")
        make_small(self.switch)
        self.diagram = GridDiagram()
        self.diagram.setFixedHeight(DIAGRAM_LINES * self.fontMetrics().height())
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addWidget(self.switch, 0, Qt.AlignmentFlag.AlignLeft)
        layout.addWidget(self.diagram)
        self.switch.clicked.connect(lambda: layers.toggle(Layer.SCANNER_GRID))
        shown.changed.connect(self.refresh)
        layers.changed.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        own, grid = self._numbers.grid, self._numbers.scanner_grid
        self.setVisible(bool(grid and grid.sectors))
        is_unfolded = Layer.SCANNER_GRID in self._layers
        title = "Scanner's own grid"
        if own and grid and own.centre != grid.centre:
            title += ", at its own centre"
        self.switch.setText(fold_title(title, is_unfolded))
        self.diagram.show_grid(grid)
        self.diagram.setVisible(is_unfolded)
