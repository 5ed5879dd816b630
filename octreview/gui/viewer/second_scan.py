"""A second scan stands beside the current one. It is a pinned scan, or the same eye at another visit."""

from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QVBoxLayout, QWidget

from octreview.gui.common.background import Background
from octreview.gui.common.latest_request import LatestRequest
from octreview.gui.common.shown_layers import ShownLayers
from octreview.gui.common.theme import ElidedLabel
from octreview.gui.viewer.scan_viewer import Look, Viewer
from octreview.review.entry import Entry
from octreview.review.marks import marks_of
from octreview.review.state.review_state import ReviewState
from octreview.scans.folder import Reading
from octreview.support.text import joined


class SecondScan(QWidget):
    def __init__(self, state: ReviewState, look: Look, layers: ShownLayers, background: Background) -> None:
        super().__init__()
        self._state, self._session = state, state.session
        self._layers = layers
        self.index: int | None = None
        self.following = False  # the other visit of whichever scan is current
        self._shown: Reading | None = None
        self._readings = LatestRequest(background, kept=1, parent=self)
        self.viewer = Viewer(look)
        self.caption = ElidedLabel(role="warning")
        self.viewer.editor.blockSignals(True)  # its marks are only shown
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addWidget(self.caption)
        layout.addWidget(self.viewer, 1)
        self._readings.arrived.connect(self._show)
        state.compared_outlines.changed.connect(self._show)
        layers.changed.connect(self._show)
        self.hide()

    def toggle(self, current: int | None, following: bool) -> None:
        """Show the second scan, or hide it if it shows in this way already."""
        shows_already = not self.isHidden() and following == self.following
        self.setVisible(current is not None and not shows_already)
        self.index = current
        self.following = following
        self.follow(current)

    def follow(self, current: int | None) -> None:
        if self.following and not self.isHidden():
            self.index = None if current is None else self._session.groups.at_other_visit(current)
        self._show()

    def _show(self) -> None:
        self._state.compared_outlines.show(None if self.isHidden() else self.index)
        if self.isHidden():
            return
        if self.index is None:
            self._show_message("No other visit of this eye is known, or none has a slice at this place.")
            return
        entry = self._session.entries[self.index]
        reading = self._readings.get(self.index, partial(self._session.read, entry.scan))
        if isinstance(reading, Reading) and reading.native is not None:
            self._show_scan(entry, reading)
            outlined = self._state.compared_outlines.outlined(self.index, reading.digest)
            self.viewer.show_outline(self._layers.shown_part(outlined))
        elif reading is not None:
            self._show_message("It cannot be read.")

    def _show_scan(self, entry: Entry, reading: Reading) -> None:
        if reading is not self._shown:
            self._shown = reading
            self.viewer.show_reading(reading)
            self._state.recorder.log_sightings([replace(entry, digest=reading.digest)])
        self.viewer.editor.show_marks(*marks_of(entry.work, self._session.role.reader))
        scan = entry.scan
        heading = "Other visit:" if self.following else "Pinned:"
        self.caption.setText(joined(heading, scan.patient, scan.iso_date, scan.eye, entry.title.rpartition("/")[2]))

    def _show_message(self, text: str) -> None:
        self._shown = None
        self.caption.setText(" ")
        self.viewer.show_message(text)
