"""This panel has the localizer with its slices and thickness map, and below it the map's key."""

from enum import Enum, auto

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QVBoxLayout, QWidget

from octreview.domain.geometry import Point
from octreview.gui.common.shown_layers import Layer, ShownLayers
from octreview.gui.common.theme import RIGHT, ElidedLabel, label, link_button, make_small, row, toggle_button
from octreview.gui.eye.localizer_view import LocalizerView, MapOverlay
from octreview.gui.eye.thickness_colours import ColourBar
from octreview.gui.eye.wording import whose_centre
from octreview.review.measuring.front_view import FrontView
from octreview.review.state.review_state import ReviewState

LEAST_SIDE = 120
SCALE_WIDTH_IN_DIGITS = 15


class Shows(Enum):
    """Where there is room, one panel has the localizer and another the map, which would hide the vessels."""

    BOTH = auto()
    LOCALIZER = auto()
    MAP = auto()


class LocalizerPanel(QWidget):
    pointed = Signal(object)  # the column of the scan that the pointer stands for, or None

    def __init__(self, state: ReviewState, layers: ShownLayers) -> None:
        super().__init__()
        self._state = state
        self._shown = state.series
        self._layers = layers
        self._shows: Shows | None = Shows.BOTH
        self._pointer: Point | None = None  # while it is on this panel
        self._column: float | None = None  # while it is on the scan
        self.heading = ElidedLabel(role="heading")
        self.view = LocalizerView()
        self.view.setAccessibleName("Localizer")
        self.view.setMinimumSize(LEAST_SIDE, LEAST_SIDE)
        self.map_toggle = toggle_button("Thickness map", "The thickness map and its ETDRS grid (Ctrl+J)")
        self.fundus_toggle = toggle_button("Fundus", "The fundus image, without the slices (Ctrl+Shift+J)")
        self.problem = label(role="warning")
        self.scale = ColourBar()
        self.centre = ElidedLabel(role="muted")
        self.reset = link_button("Reset")
        self.reset.setToolTip("Put the grid back at its default centre (Ctrl+0)")
        self._lay_out()
        self.view.picked.connect(self._on_pick)
        self.view.pointed.connect(self._on_pointer)
        self.view.grid_dragged.connect(lambda x, y: state.grid.drag((x, y)))
        self.view.grid_dropped.connect(state.grid.drop)
        self.reset.clicked.connect(lambda: state.grid.reset())
        self.map_toggle.clicked.connect(lambda: layers.toggle(Layer.THICKNESS_MAP))
        self.fundus_toggle.clicked.connect(lambda: layers.toggle(Layer.FUNDUS))
        self._shown.changed.connect(self.refresh)
        layers.changed.connect(self.refresh)
        self.hide()

    def _lay_out(self) -> None:
        for part in (self.map_toggle, self.fundus_toggle, self.centre, self.reset):
            make_small(part)
        self.centre.setAlignment(RIGHT)
        self.scale.setFixedWidth(SCALE_WIDTH_IN_DIGITS * self.fontMetrics().horizontalAdvance("0"))
        self.heading.setMinimumHeight(self.map_toggle.sizeHint().height())  # so that nothing moves when that comes
        self._key = QWidget()
        key = row(self.scale, self.centre, self.reset, stretched=self.centre)
        key.setContentsMargins(0, 0, 0, 0)
        self._key.setLayout(key)
        self._key.setFixedHeight(self.scale.height())
        layout = QVBoxLayout(self)
        layout.setContentsMargins(6, 0, 0, 2)
        layout.setSpacing(2)
        layout.addLayout(row(self.heading, self.fundus_toggle, self.map_toggle, stretched=self.heading))
        layout.addWidget(self.problem)
        layout.addWidget(self.view, 1)
        layout.addWidget(self._key)

    def set_shows(self, shows: Shows | None) -> None:
        """With None, the panel stays out of sight."""
        if shows != self._shows:
            self._shows = shows
            self.refresh()

    def show_column(self, column: float | None) -> None:
        """Mark where the pointer is while it is on the scan."""
        self._column = column
        self._show_pointer()

    def refresh(self) -> None:
        if self._shows is None:
            self.hide()
        elif self._shows == Shows.MAP:
            self._show_map_alone()
        else:
            self._show_localizer()

    def _show_map_alone(self) -> None:
        shown, overlay = self._shown, self._overlay()
        self.setVisible(overlay is not None)
        self.view.show_view(shown.localizer.view, shown.number, overlay, shown.orientation)
        self.heading.setText(self._name_of_map() or "Thickness map")
        for part in (self.problem, self.fundus_toggle, self.map_toggle):
            part.hide()
        self._show_key(overlay)
        self._show_pointer()

    def _show_localizer(self) -> None:
        shown, localizer = self._shown, self._shown.localizer
        fundus = shown.fundus()
        view = self._chosen_view(fundus)
        # It keeps its room until the next series is known to have no picture, or the list would jump at every step.
        is_on_its_way = shown.series is not None and localizer.acquisition is None
        self.setVisible(view is not None or (is_on_its_way and not self.isHidden()))
        has_map = shown.numbers.thickness_map is not None and view is localizer.view
        overlay = self._overlay() if has_map and self._shows == Shows.BOTH else None
        self.view.show_view(view, shown.number, overlay, shown.orientation if view is localizer.view else None)
        name = view.name if view else " "
        if view and view is localizer.view and localizer.is_projecting:
            name += " is being drawn…"
        self.heading.setText((overlay and self._name_of_map()) or name)
        self.problem.setText(localizer.problem)
        self.problem.setVisible(bool(localizer.problem))
        self.fundus_toggle.setVisible(bool(fundus and localizer.view and localizer.view.slices))
        self.fundus_toggle.setChecked(Layer.FUNDUS in self._layers)
        self.map_toggle.setVisible(has_map)
        self.map_toggle.setChecked(Layer.THICKNESS_MAP in self._layers)
        self._show_key(overlay)
        self._show_pointer()

    def _overlay(self) -> MapOverlay | None:
        numbers = self._shown.numbers
        if numbers.thickness_map and Layer.THICKNESS_MAP in self._layers:
            return MapOverlay(numbers.thickness_map, numbers.grid)
        return None

    def _name_of_map(self) -> str:
        measurement = self._shown.numbers.measurement
        return "Corrected map" if measurement and measurement.corrected_by else ""

    def _chosen_view(self, fundus: FrontView | None) -> FrontView | None:
        placed = self._shown.localizer.view
        if fundus and (placed is None or not placed.slices or Layer.FUNDUS in self._layers):
            return fundus
        return placed

    def _show_key(self, overlay: MapOverlay | None) -> None:
        numbers = self._shown.numbers
        has_slices = bool(self.view.view and self.view.view.slices)
        may_have_map = self._state.session.outlining is not None and self._shows != Shows.LOCALIZER
        self._key.setVisible(overlay is not None or (has_slices and may_have_map))
        self.scale.setVisible(overlay is not None)
        centre = whose_centre(numbers) if overlay or numbers.is_moved else ""
        self.centre.setText(centre)
        self.centre.setToolTip(f"{centre}. Drag the grid by its central circle, or move it with Alt+arrows.")
        self.reset.setVisible(numbers.is_moved)

    def _show_pointer(self) -> None:
        """The pointer's place is shown on the current slice, which is where the scan can show it."""
        shown = self._shown
        column = self._column
        if self.view.view is not shown.localizer.view:
            column = None
        elif self._pointer:
            column = shown.column_at(self._pointer)
        self.view.show_marker(None if column is None else shown.point_of(column))
        if self._pointer:
            self.pointed.emit(column)

    def _on_pointer(self, point: Point | None) -> None:
        self._pointer = point
        if point is None:
            self.pointed.emit(None)
        self._show_pointer()

    def _on_pick(self, x: float, y: float) -> None:
        index = self._shown.slice_at((x, y))
        if index is not None and self.view.view is self._shown.localizer.view:
            self._state.scans.go_to(index)
