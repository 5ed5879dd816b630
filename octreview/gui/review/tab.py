"""The Review tab shows the scan, what each model says about it, and the reader's work on it."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QSizePolicy, QStackedWidget, QVBoxLayout, QWidget

from octreview.gui.browser.list_panel import ListPanel
from octreview.gui.browser.thumbnails import Thumbnails
from octreview.gui.common.latest_request import LatestRequest
from octreview.gui.common.shown_layers import ShownLayers
from octreview.gui.common.theme import ElidedLabel
from octreview.gui.common.workers import Workers
from octreview.gui.eye.localizer_panel import LocalizerPanel, Shows
from octreview.gui.forms.keys import BorrowedKeys
from octreview.gui.review.marking import Marking
from octreview.gui.review.reader_panel import ReaderPanel
from octreview.gui.review.scan_header import DOT, ScanHeader, identity_of
from octreview.gui.review.side_panel import SidePanel
from octreview.gui.viewer.scan_viewer import Look, Viewer
from octreview.gui.viewer.second_scan import SecondScan
from octreview.gui.viewer.volume_panel import VolumePanel
from octreview.review.state.review_state import ReviewState
from octreview.scans.decoding.decode import READABLE
from octreview.support.text import joined

GRID_HINT = "Shift+arrows, Space or Ctrl+A select. A grade key grades the selection. Enter opens a scan."


class ReviewTab(QWidget):
    comparing = Signal(bool)
    mode_changed = Signal()  # something on which the menus depend

    def __init__(
        self, state: ReviewState, list_panel: ListPanel, layers: ShownLayers, workers: Workers, parent: QWidget
    ) -> None:
        super().__init__(parent)
        self._state = state
        self._session = state.session
        self._scans = state.scans
        self._on_screen = state.on_screen
        self._list_panel = list_panel
        self._layers = layers
        self.look = Look()
        self.is_scan_alone = False
        self._overlay_problem = ""
        self._above, self._below = QWidget(self), QWidget(self)
        self.header = ScanHeader(state, self.look)
        self.title, self.facts = self.header.title, self.header.facts
        self.viewer = Viewer(self.look)
        self.second = SecondScan(state, self.look, layers, workers.reading)
        self.marking = Marking(state, self.viewer, layers, workers, self._above)
        self.tools = self.marking.bar
        self.thumbnails = Thumbnails(state, workers.reading)
        self.volume = VolumePanel(state, self.viewer.canvas.viewport())
        self.localizer = LocalizerPanel(state, layers)  # the workspace places it, below the list
        self.reader = ReaderPanel(state, self._before_grade)
        self.notes = self.reader.notes
        self.side = SidePanel(state, self.reader, layers, workers.downloader, self)
        self._overlays = LatestRequest(workers.overlays, kept=32, parent=self)
        self._lay_out()
        self._connect()
        self._show_scan()
        self._show_series()

    def _connect(self) -> None:
        self.marking.changed.connect(self._show_facts)
        self.marking.changed.connect(self.mode_changed)
        self.viewer.canvas.slice_asked.connect(self._scans.step_slices)
        for viewer in (self.viewer, self.second.viewer):
            viewer.canvas.levelled.connect(self.shift_levels)
            viewer.canvas.setFocusProxy(self._list_panel.view)  # a click takes the keyboard back from a text field
        self.tools.overlay_changed.connect(self._show_overlay)
        self._overlays.arrived.connect(self._show_overlay)
        self.volume.picked.connect(self._scans.go_to)
        form_keys = BorrowedKeys(self._state, self.reader, lambda: self.marking.has_tool)
        for view in (self._list_panel.view, self.thumbnails):
            view.installEventFilter(form_keys)
        self.thumbnails.opened.connect(self.toggle_grid)
        for finished in (self.tools.chosen, self.reader.finished, self._list_panel.controls.chosen):
            finished.connect(self.take_focus)
        self._on_screen.changed.connect(self._show_scan)
        self._state.series.changed.connect(self._show_series)
        self._state.answering.changed.connect(self._show_facts)
        for front_view in (self.localizer, self.side.map):
            self.viewer.canvas.pointed.connect(front_view.show_column)
            front_view.pointed.connect(self.viewer.canvas.point_from_outside)
        self.side.has_map.connect(lambda has_map: self.localizer.set_shows(Shows.LOCALIZER if has_map else Shows.BOTH))
        self._layers.changed.connect(self._show_outline)

    def _lay_out(self) -> None:
        self._current_caption = ElidedLabel("Current scan, which the keys grade", "muted")
        self._current_caption.hide()
        current = QVBoxLayout()
        current.setSpacing(2)
        current.addWidget(self._current_caption)
        current.addWidget(self.viewer, 1)
        self._stage = QStackedWidget(self)
        self._pair = QWidget(self._stage)
        pair = QHBoxLayout(self._pair)
        pair.setContentsMargins(0, 0, 0, 0)
        pair.addWidget(self.second, 1)
        pair.addLayout(current, 1)
        self._stage.addWidget(self._pair)
        self._stage.addWidget(self.thumbnails)
        _stack_in(self._above, self.header, self.tools)
        _stack_in(self._below, self.volume)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        centre = QVBoxLayout()
        for part in (self._above, self._stage, self._below):
            centre.addWidget(part)
        centre.setStretchFactor(self._stage, 1)
        layout.addLayout(centre, 1)
        layout.addWidget(self.side)

    def set_scan_alone(self, is_alone: bool) -> None:
        self.is_scan_alone = is_alone
        self._above.setHidden(is_alone)
        self._below.setHidden(is_alone)
        self._show_facts()

    @property
    def in_grid(self) -> bool:
        return self._stage.currentWidget() is self.thumbnails

    def take_focus(self) -> None:
        target = self.thumbnails if self.in_grid else self._list_panel.view
        target.setFocus(Qt.FocusReason.OtherFocusReason)

    def toggle_grid(self) -> None:
        self._stage.setCurrentWidget(self._pair if self.in_grid else self.thumbnails)
        self._scans.deselect()
        self.marking.put_down()
        self.tools.setHidden(self.in_grid)
        self.take_focus()
        self.refresh()
        self.mode_changed.emit()

    def compare(self, other_visit: bool) -> None:
        self.second.toggle(self._on_screen.index, other_visit)
        self._current_caption.setHidden(self.second.isHidden())
        self.comparing.emit(not self.second.isHidden())
        self.viewer.fit()

    def shift_levels(self, brighter: float, more_contrast: float) -> None:
        self.look.shift(brighter, more_contrast)
        self._apply_look()

    def toggle_inverted(self) -> None:
        self.look.inverted = not self.look.inverted
        self._apply_look()

    def toggle_aspect(self) -> None:
        self.look.true_aspect = not self.look.true_aspect
        self._apply_look(fit=True)

    def reset_display(self) -> None:
        self.look.reset()
        self._apply_look(fit=True)

    def _apply_look(self, fit: bool = False) -> None:
        for viewer in (self.viewer, self.second.viewer):
            viewer.apply_look()
            if fit:
                viewer.fit()
        self._show_facts()

    def _before_grade(self, grade: str) -> bool:
        """An empty grade is the Delete key, which goes to a mark first if one is in hand."""
        if not grade and self.marking.delete():
            return False
        self.marking.finish()
        return True

    def _show_scan(self) -> None:
        reading = self._on_screen.reading
        if reading and reading.native is not None:
            self.viewer.show_reading(reading)
        elif reading:
            unreadable = f"This file cannot be read: {reading.problem}.\nPress ↓ for the next scan."
            self.viewer.show_message(self._on_screen.failure or unreadable)
        # The series has announced the new slice already, so the strip and the header are up to date.
        self._show_entry()
        self._show_outline()

    def refresh(self) -> None:
        self._show_entry()
        self._show_series()

    def _show_entry(self) -> None:
        session = self._session
        index = self._on_screen.index
        entry = None if index is None else session.entries[index]
        if entry is None:
            self.viewer.show_message(self._why_empty())
        self.viewer.canvas.in_volume = bool(entry and entry.scan.volume)
        self.marking.refresh()
        self.side.refresh(self.in_grid)
        self.second.follow(index)
        self._show_overlay()

    def _show_series(self) -> None:
        self.volume.refresh()
        self._show_facts()
        self._show_outline()

    def _show_outline(self) -> None:
        self.viewer.show_bearings(self._state.series.bearings())
        outlined = self._layers.shown_part(self._state.series.outlined_scan())
        if not outlined.is_same_as(self.viewer.canvas.outlines.outlined):
            self.viewer.show_outline(outlined)

    def _show_facts(self) -> None:
        self.header.refresh(GRID_HINT if self.in_grid else self.marking.hint or self._overlay_problem)
        self.viewer.show_heading(self._heading() if self.is_scan_alone else "")

    def _heading(self) -> str:
        """With the scan alone on the screen, this one line stands for the panels."""
        if self._on_screen.index is None:
            return ""
        entry = self._session.entries[self._on_screen.index]
        grade = f"graded {entry.grade}" if entry.grade else ""
        return joined(
            identity_of(entry), self.volume.position, self.reader.grades.prompt or grade, "Esc returns", by=DOT
        )

    def _show_overlay(self) -> None:
        choice, shown = self.tools.overlay.currentData(), self._on_screen.scan
        self.viewer.show_overlay(None)
        self._say_of_overlay("")
        if not choice or not shown or self.in_grid:
            return
        model, class_name = choice
        index, reading = shown
        entry = self._session.entries[index]
        if not entry.call(model):
            return
        predictor = self._session.jobs[model].predictor
        maps = self._overlays.get((model, entry.digest, entry.scan.frame), partial(predictor.activation, reading))
        if isinstance(maps, str):
            self._say_of_overlay(f"No overlay. {maps}")
        elif maps is not None:
            class_name = class_name or entry.call(model)
            strength = maps[predictor.model.card.classes.index(class_name)]
            self.viewer.show_overlay(strength, class_name, self.tools.opacity.value() / 100)

    def _say_of_overlay(self, problem: str) -> None:
        if problem != self._overlay_problem:
            self._overlay_problem = problem
            self._show_facts()

    def _why_empty(self) -> str:
        if self._scans.returning:
            return "Looking for the scan where you stopped…"
        if self._scans.current is not None:
            return "Reading the scan…"
        if self._session.finding:
            return "Looking for scans…"
        if self._session.entries:
            return "No scan is in this list. Choose another worklist or filter, or Show all."
        return f"This folder holds no B-scans as {READABLE} files.\nDrop another here, or choose File > Open folder."


def _stack_in(column: QWidget, *parts: QWidget) -> None:
    column.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)  # it never widens the window
    layout = QVBoxLayout(column)
    layout.setContentsMargins(0, 0, 0, 1)
    layout.setSpacing(1)
    for part in parts:
        layout.addWidget(part)
