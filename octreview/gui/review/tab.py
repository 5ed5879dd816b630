"""The Review tab shows the scan, what each model says about it, and the reader's work on it."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QStackedWidget, QVBoxLayout, QWidget

from octreview.gui.browser.list_panel import ListPanel
from octreview.gui.browser.thumbnails import Thumbnails
from octreview.gui.common.latest_request import LatestRequest
from octreview.gui.common.shown_layers import ShownLayers
from octreview.gui.common.theme import ElidedLabel
from octreview.gui.common.workers import Workers
from octreview.gui.review.marking import Marking
from octreview.gui.review.reader_panel import ReaderPanel
from octreview.gui.review.side_panel import SidePanel
from octreview.gui.viewer.scan_viewer import Look, Viewer, is_cropped
from octreview.gui.viewer.second_scan import SecondScan
from octreview.gui.viewer.volume_panel import VolumePanel
from octreview.review.entry import Entry
from octreview.review.state.review_state import ReviewState
from octreview.scans.decode import READABLE
from octreview.scans.folder import Reading
from octreview.support.text import joined

GRID_HINT = "Shift+arrows, Space or Ctrl+A select. A grade key grades the selection. Enter opens a scan."


class ReviewTab(QWidget):
    comparing = Signal(bool)
    mode_changed = Signal()  # something on which the menus depend

    def __init__(self, state: ReviewState, list_panel: ListPanel, layers: ShownLayers, workers: Workers) -> None:
        super().__init__()
        self._state = state
        self._session = state.session
        self._scans = state.scans
        self._on_screen = state.on_screen
        self._list_panel = list_panel
        self._layers = layers
        self.look = Look()
        self.title = ElidedLabel(role="heading", mode=Qt.TextElideMode.ElideLeft)
        self.facts = ElidedLabel(role="muted")
        self.viewer = Viewer(self.look)
        self.second = SecondScan(state, self.look, layers, workers.reading)
        self.marking = Marking(state, self.viewer, layers, workers)
        self.tools = self.marking.bar
        self.thumbnails = Thumbnails(state, workers.reading)
        self.volume = VolumePanel(state.session)
        self.reader = ReaderPanel(state, self._before_grade)
        self.notes = self.reader.notes
        self.side = SidePanel(state.session, self.reader, workers.downloader)
        self._overlays = LatestRequest(workers.overlays, kept=32, parent=self)
        self._lay_out()
        self._connect()
        self._show_scan()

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
        self.thumbnails.opened.connect(self.toggle_grid)
        for finished in (self.tools.chosen, self.reader.finished, self._list_panel.controls.chosen):
            finished.connect(self.take_focus)
        self._on_screen.changed.connect(self._show_scan)
        self._state.series.changed.connect(self._show_outline)
        self._layers.changed.connect(self._show_outline)

    def _lay_out(self) -> None:
        self._current_caption = ElidedLabel("Current scan, which the keys grade", "muted")
        self._current_caption.hide()
        current = QVBoxLayout()
        current.setSpacing(2)
        current.addWidget(self._current_caption)
        current.addWidget(self.viewer, 1)
        self._pair = QWidget()
        pair = QHBoxLayout(self._pair)
        pair.setContentsMargins(0, 0, 0, 0)
        pair.addWidget(self.second, 1)
        pair.addLayout(current, 1)
        self._stage = QStackedWidget()
        self._stage.addWidget(self._pair)
        self._stage.addWidget(self.thumbnails)
        centre = QVBoxLayout()
        centre.setSpacing(3)
        for part in (self.title, self.facts, self.tools, self._stage, self.volume):
            centre.addWidget(part)
        centre.setStretchFactor(self._stage, 1)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(4, 6, 8, 0)
        layout.setSpacing(12)
        layout.addLayout(centre, 1)
        layout.addWidget(self.side)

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
        self.refresh()

    def refresh(self) -> None:
        session = self._session
        index, shown = self._on_screen.index, self._on_screen.scan
        entry = None if index is None else session.entries[index]
        if entry is None:
            self.viewer.show_message(self._why_empty())
        self.title.setText(entry.title if entry else "")
        self.viewer.canvas.in_volume = bool(entry and entry.scan.volume)
        self.marking.refresh()
        self.side.show_entry(entry, answered=shown is not None, gradable=shown is not None or self.in_grid)
        self.volume.show_around(index)
        self.second.follow(index)
        self._show_facts()
        self._show_overlay()
        self._show_outline()

    def _show_outline(self) -> None:
        outlined = self._state.series.outlined_scan()
        self.viewer.show_outline(self._layers.shown_part(outlined))

    def _show_facts(self) -> None:
        index, reading = self._on_screen.index, self._on_screen.reading
        if self.in_grid:
            self.facts.setText(GRID_HINT)
        elif self.marking.hint:
            self.facts.setText(self.marking.hint)
        elif index is not None and reading:
            self.facts.setText(_facts(self._session.entries[index], reading, self.look))
        else:
            self.facts.clear()

    def _show_overlay(self) -> None:
        choice, shown = self.tools.overlay.currentData(), self._on_screen.scan
        self.viewer.show_overlay(None)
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
            self.facts.setText(f"No overlay. {maps}")
        elif maps is not None:
            class_name = class_name or entry.call(model)
            strength = maps[predictor.model.card.classes.index(class_name)]
            self.viewer.show_overlay(strength, class_name, self.tools.opacity.value() / 100)

    def _why_empty(self) -> str:
        if self._scans.returning:
            return "Looking for the scan where you stopped…"
        if self._session.finding:
            return "Looking for scans…"
        if self._session.entries:
            return "No scan is in this list. Choose another worklist or filter, or Show all."
        return f"This folder holds no B-scans as {READABLE} files.\nDrop another here, or choose File > Open folder."


def _facts(entry: Entry, reading: Reading, look: Look) -> str:
    scan = entry.scan
    facts = []
    if not entry.alias:
        facts.append(f"Patient {scan.patient or 'unknown'}")
    facts += [scan.eye, scan.iso_date]
    if scan.label:
        facts.append(f"data set label {scan.label}")
    if look.true_aspect:
        facts.append("true aspect" if scan.spacing else "no true aspect: the spacing is unknown")
    if look.has_shifted_levels:
        facts.append(f"level {look.level:.0%}, window {look.window:.0%}")
    if is_cropped(reading):
        facts.append("the models see the dashed part (Ctrl+B)")
    if scan.spacing:
        facts.append(f"{1000 * scan.spacing.across:.1f} × {1000 * scan.spacing.down:.1f} µm")
    if reading.pixels is not None:
        height, width = reading.pixels.shape
        facts.append(f"{width} × {height} pixels")
    return joined(*facts, by="  ·  ")
