"""A pane shows any scan of the folder under a caption, with its outlines and marks, which are only to be looked at."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QVBoxLayout, QWidget

from octreview.gui.common.background import Background
from octreview.gui.common.latest_request import LatestRequest
from octreview.gui.common.shown_layers import ShownLayers
from octreview.gui.common.theme import ElidedLabel
from octreview.gui.viewer.scan_viewer import Look, Viewer
from octreview.review.entry import Entry
from octreview.review.marks import marks_of
from octreview.review.measuring.bearings import bearings_of
from octreview.review.state.review_state import ReviewState
from octreview.scans.folder import Reading


class ScanPane(QWidget):
    """It reads in the background, and the scan before stays in view meanwhile."""

    shown = Signal()  # another scan has come into view

    def __init__(self, state: ReviewState, look: Look, layers: ShownLayers, background: Background) -> None:
        super().__init__()
        self._state = state
        self._layers = layers
        self.index: int | None = None
        self._message = ""
        self._caption = ""
        self._shown: Reading | None = None
        self._readings = LatestRequest(background, kept=1, parent=self)
        self._outlines = state.follow_outlines()
        self.viewer = Viewer(look)
        self.viewer.editor.blockSignals(True)
        self.caption = ElidedLabel(role="heading")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addWidget(self.caption)
        layout.addWidget(self.viewer, 1)
        self._readings.arrived.connect(self._refresh)
        self._outlines.changed.connect(self._refresh)
        layers.changed.connect(self._refresh)

    def show_entry(self, index: int | None, message: str = "", caption: str = "") -> None:
        """Without an entry the message shows. A caption given here shows once its scan does."""
        self.index = index
        self._message = message
        self._caption = caption
        self._refresh()

    def _refresh(self) -> None:
        self._outlines.show(self.index)
        if self.index is None:
            self._show_message(self._message)
            return
        session = self._state.session
        entry = session.entries[self.index]
        reading = self._readings.get(self.index, partial(session.read, entry.scan))
        if isinstance(reading, Reading) and reading.native is not None:
            self._show_scan(entry, reading)
            outlined = self._outlines.outlined(self.index, reading.digest)
            self.viewer.show_outline(self._layers.shown_part(outlined))
            spacing = entry.scan.spacing or outlined.slice.spacing  # which a stated protocol may give
            self.viewer.show_bearings(replace(bearings_of(entry.scan), spacing=spacing))
        elif reading is not None:
            self._show_message("This scan cannot be read.")

    def _show_scan(self, entry: Entry, reading: Reading) -> None:
        is_new = reading is not self._shown
        if is_new:
            self._shown = reading
            self.viewer.show_reading(reading)
            self._state.recorder.log_sightings([replace(entry, digest=reading.digest)])
        self.viewer.canvas.in_volume = bool(entry.scan.volume)
        self.viewer.editor.show_marks(*marks_of(entry.work, self._state.session.role.reader))
        if self._caption:
            self.caption.setText(self._caption)
        if is_new:
            self.shown.emit()

    def _show_message(self, text: str) -> None:
        self._shown = None
        self.caption.setText(self._caption or " ")
        self.viewer.show_message(text)
