"""This panel has the localizer with its thickness map, and beside it the map's key and the scanner's own grid."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QSizePolicy, QVBoxLayout, QWidget

from octreview.anatomy.etdrs import Orientation
from octreview.anatomy.layout import orientation_of
from octreview.gui.common.shown_layers import Layer, ShownLayers
from octreview.gui.common.theme import ElidedLabel, label, link_button, row, toggle_button
from octreview.gui.eye.etdrs_grid import GridDiagram
from octreview.gui.eye.localizer_view import LocalizerView, MapOverlay
from octreview.gui.eye.thickness_colours import ColourScale
from octreview.gui.eye.wording import whose_centre
from octreview.reports.scan_details import acquisition_facts
from octreview.review.session import Session
from octreview.review.state.shown_series import ShownSeries
from octreview.support.text import joined

LEAST_SIDE = 120
VIEW_SHARE = 0.66  # of the panel's width


class LocalizerPanel(QWidget):
    picked = Signal(int)  # an entry

    def __init__(self, shown: ShownSeries, session: Session, layers: ShownLayers, parent: QWidget) -> None:
        super().__init__(parent)
        self._shown = shown
        self._session = session
        self._layers = layers
        self.heading = label(role="heading", wrap=False)
        self.facts = ElidedLabel(role="muted", mode=Qt.TextElideMode.ElideLeft)
        self.view = LocalizerView()
        self.view.setAccessibleName("Localizer")
        self.map_toggle = toggle_button("Thickness map", "The thickness map and its ETDRS grid (Ctrl+J)")
        self.problem = label(role="warning")
        self.scale = ColourScale()
        self.centre = label(role="muted")
        self.centre.setToolTip("Drag the grid by its central circle, or move it with Alt+arrows.")
        self.reset = link_button("Reset the centre")
        self.side_heading = label(role="heading")
        self.scanner_grid = GridDiagram()
        self.unplaced = LocalizerView()
        self.unplaced.setToolTip("The file does not say where on this picture the slices lie.")
        self._lay_out()
        self.view.picked.connect(self._on_pick)
        self.view.grid_dragged.connect(lambda x, y: shown.numbers.move_grid((x, y)))
        self.reset.clicked.connect(lambda: shown.numbers.reset_grid())
        self.map_toggle.clicked.connect(lambda: layers.toggle(Layer.THICKNESS_MAP))
        shown.changed.connect(self.refresh)
        layers.changed.connect(self.refresh)
        self.refresh()

    def _lay_out(self) -> None:
        self.view.setMinimumSize(LEAST_SIDE, LEAST_SIDE)
        self._side = QWidget()
        self._side.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        side = QVBoxLayout(self._side)
        side.setContentsMargins(0, 0, 0, 0)
        side.setSpacing(3)
        for part in (self.problem, self.map_toggle, self.scale, self.centre):
            side.addWidget(part)
        side.addWidget(self.reset, 0, Qt.AlignmentFlag.AlignLeft)
        side.addSpacing(4)
        side.addWidget(self.side_heading)
        side.addWidget(self.scanner_grid, 100)
        side.addWidget(self.unplaced)
        side.addStretch(1)
        body = QHBoxLayout()
        body.setSpacing(8)
        body.addWidget(self.view, round(100 * VIEW_SHARE))
        body.addWidget(self._side, round(100 * (1 - VIEW_SHARE)))
        top = row(self.heading, self.facts, stretched=self.facts)
        top.setSpacing(8)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        layout.addLayout(top)
        layout.addLayout(body, 1)

    def refresh(self) -> None:
        shown, localizer, numbers = self._shown, self._shown.localizer, self._shown.numbers
        # It keeps its room until the next series is known to have no picture, or the list would jump at every step.
        is_on_its_way = shown.series is not None and localizer.acquisition is None
        self.setVisible(localizer.view is not None or (is_on_its_way and not self.isHidden()))
        thickness = numbers.thickness_map
        overlay = None
        if thickness and Layer.THICKNESS_MAP in self._layers:
            overlay = MapOverlay(thickness, numbers.grid)
        self.view.show_view(localizer.view, shown.number, overlay, self._orientation())
        self.heading.setText(localizer.view.name if localizer.view else " ")
        self.facts.setText(self._facts())
        self.problem.setText(localizer.problem)
        self.problem.setVisible(bool(localizer.problem))
        self._show_key(overlay)
        self._show_second_picture()

    def _facts(self) -> str:
        shown = self._shown
        if shown.series is None or self._session.role.blind:
            return ""
        return joined(*acquisition_facts(shown.series, shown.number, shown.localizer.acquisition), by=" · ")

    def _orientation(self) -> Orientation | None:
        series = self._shown.series
        if series is None:
            return None
        protocol = self._session.folder.corrections.protocol if self._shown.numbers.thickness_map else None
        return orientation_of(series.scans[0].eye, series.geometry, protocol)

    def _show_key(self, overlay: MapOverlay | None) -> None:
        numbers = self._shown.numbers
        has_grid = overlay is not None and overlay.grid is not None
        self.map_toggle.setVisible(numbers.thickness_map is not None)
        self.map_toggle.setChecked(Layer.THICKNESS_MAP in self._layers)
        self.scale.setVisible(overlay is not None)
        self.centre.setVisible(has_grid or numbers.is_moved)
        self.centre.setText(f"Centre: {whose_centre(numbers)}")
        self.reset.setVisible(numbers.is_moved)

    def _show_second_picture(self) -> None:
        """It is the scanner's own grid or else a localizer on which the slices cannot be placed."""
        numbers, unplaced = self._shown.numbers, self._shown.localizer.unplaced
        grid = numbers.scanner_grid if numbers.scanner_grid and numbers.scanner_grid.sectors else None
        self.scanner_grid.show_grid(grid)
        self.scanner_grid.setVisible(grid is not None)
        self.unplaced.show_view(unplaced)
        self.unplaced.setVisible(grid is None and unplaced is not None)
        self.side_heading.setVisible(bool(grid or unplaced))
        if grid is None:
            self.side_heading.setText("Localizer")
        elif numbers.grid and numbers.grid.centre != grid.centre:
            self.side_heading.setText("Scanner's own, at its centre")
        else:
            self.side_heading.setText("Scanner's own")

    def _on_pick(self, x: float, y: float) -> None:
        index = self._shown.slice_at((x, y))
        if index is not None:
            self.picked.emit(index)
