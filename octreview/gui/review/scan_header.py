"""The line above the scan says whose it is, how it was taken and which file it comes from."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

from octreview.gui.common.theme import RIGHT, ElidedLabel, make_small, row
from octreview.gui.viewer.scan_viewer import Look, is_cropped
from octreview.reports.eye.scan_details import acquisition_facts
from octreview.review.entry import Entry
from octreview.review.state.review_state import ReviewState
from octreview.scans.folder import Reading
from octreview.support.text import joined

DOT = "  ·  "
MOST_OF_WIDTH = 0.5  # for the patient, and of the rest for the file's name


class ScanHeader(QWidget):
    def __init__(self, state: ReviewState, look: Look) -> None:
        super().__init__()
        self._state = state
        self._look = look
        self.identity = ElidedLabel(role="heading")
        self.facts = ElidedLabel(role="muted")
        self.title = ElidedLabel(role="muted", mode=Qt.TextElideMode.ElideLeft)
        self.title.setAlignment(RIGHT)
        make_small(self.facts)
        make_small(self.title)
        line = row(self.identity, self.facts, self.title, stretched=self.facts)
        line.setContentsMargins(2, 1, 0, 0)
        line.setSpacing(12)
        self.setLayout(line)

    def refresh(self, hint: str) -> None:
        """A hint takes the place of the facts and the file's name."""
        index, reading = self._state.on_screen.index, self._state.on_screen.reading
        entry = None if index is None else self._state.session.entries[index]
        self.identity.setText(identity_of(entry) if entry else "")
        self.title.setText(entry.title if entry else "")
        self.title.setHidden(bool(hint) or bool(entry and entry.alias))
        self.facts.setText(hint or (self._facts(entry, reading) if entry and reading else ""))
        self._share_width()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._share_width()

    def _share_width(self) -> None:
        """The labels' limits follow the header's width and never set it."""
        self.identity.ask_for_room(int(MOST_OF_WIDTH * self.width()))
        self.title.ask_for_room(int(MOST_OF_WIDTH * (self.width() - self.identity.sizeHint().width())))

    def _facts(self, entry: Entry, reading: Reading) -> str:
        scan, look, series = entry.scan, self._look, self._state.series
        facts = []
        if scan.label:
            facts.append(f"data set label {scan.label}")
        if look.true_aspect:
            facts.append("true aspect" if scan.spacing else "unstretched: the file gives no pixel size")
        if look.has_shifted_levels:
            facts.append(f"level {look.level:.0%}, window {look.window:.0%}")
        if is_cropped(reading):
            facts.append("the models see the dashed part (Ctrl+B)")
        if series.series and not entry.alias:
            facts += reversed(acquisition_facts(series.series, series.number, series.localizer.acquisition))
        if scan.spacing:
            facts.append(f"{1000 * scan.spacing.across:.1f} × {1000 * scan.spacing.down:.1f} µm")
        if reading.pixels is not None:
            height, width = reading.pixels.shape
            facts.append(f"{width} × {height} pixels")
        return joined(*facts, by=" · ")


def identity_of(entry: Entry) -> str:
    scan = entry.scan
    return joined(entry.alias or f"Patient {scan.patient or 'unknown'}", scan.eye, scan.iso_date, by=DOT)
