"""Right of the scan are its series' verdict and measurements, each model's answer, and the reader's own work."""

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QScrollArea, QVBoxLayout, QWidget

from octreview.domain.verdict import Verdict
from octreview.gui.common.download import Downloader
from octreview.gui.common.shown_layers import Layer, ShownLayers
from octreview.gui.common.theme import label, rule
from octreview.gui.eye.localizer_panel import LocalizerPanel, Shows
from octreview.gui.eye.measurements_panel import MeasurementsPanel
from octreview.gui.eye.scanner_grid_panel import ScannerGridPanel
from octreview.gui.review.models_panel import ModelsPanel
from octreview.gui.review.reader_panel import ReaderPanel
from octreview.gui.review.verdict_panel import VerdictPanel
from octreview.gui.sign_off.panel import SignOffPanel
from octreview.review.lists.visits import leading_scan
from octreview.review.state.review_state import ReviewState

LAYOUT_MS = 30
LINES_WITHOUT_MAP = 49  # of text, which the other parts usually take
LEAST_MAP_LINES = 15
BLIND = "Blinded reading. Names, labels, models and other readers are hidden, and the scans are shuffled for you."


class SidePanel(QWidget):
    """What the models say scrolls where it must, so that the reader's own part is always in sight."""

    has_map = Signal(bool)  # whether the window is tall enough for the thickness map to stand here

    def __init__(
        self, state: ReviewState, reader: ReaderPanel, layers: ShownLayers, downloader: Downloader, parent: QWidget
    ) -> None:
        super().__init__(parent)
        session = state.session
        self._state = state
        self.answers = QScrollArea(self, widgetResizable=True)
        findings = QWidget(self.answers.viewport())
        self.verdict = VerdictPanel(findings)
        self.measurements = MeasurementsPanel(state.series, session, findings)
        self.scanner_grid = ScannerGridPanel(state.series, layers, findings)
        self.models = ModelsPanel(session, layers, downloader, findings)
        self.map = LocalizerPanel(state, layers)
        self.map.set_shows(None)
        self.panels = self.models.panels
        self.reader = reader
        self.grades = reader.grades
        self.sign_off = SignOffPanel(state)
        self._lay_out(findings)
        self._layers = layers
        self._shows_details = Layer.MODEL_DETAILS in layers
        layers.changed.connect(self._on_layers)
        state.series.changed.connect(lambda: self.models.note_fluid(state.series.shows_fluid))

    def _lay_out(self, findings: QWidget) -> None:
        session = self._state.session
        stack = QVBoxLayout(findings)
        stack.setContentsMargins(0, 0, 0, 0)
        stack.setSpacing(5)
        if session.role.blind:
            stack.addWidget(label(BLIND, "muted"))
        self.verdict.setHidden(session.role.blind)
        self.models.setVisible(bool(session.cards))
        for part in (self.verdict, self.measurements, self.scanner_grid):
            stack.addWidget(part)
        if session.cards:
            stack.addWidget(rule())
        stack.addWidget(self.models)
        stack.addStretch(1)
        stack.addWidget(self.map)
        self.answers.setFrameShape(QFrame.Shape.NoFrame)
        self.answers.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.answers.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.answers.setWidget(findings)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(6, 2, 6, 0)
        layout.setSpacing(3)
        layout.addWidget(self.answers, 1)
        layout.addWidget(rule())
        layout.addWidget(self.reader)
        layout.addWidget(self.sign_off)

    def refresh(self, in_grid: bool) -> None:
        shown = self._state.on_screen.scan
        entry = self._state.session.entries[shown[0]] if shown else None
        self.verdict.show_verdict(entry, self._verdict_of_eye(shown[0]) if shown else None)
        self.models.show_entry(entry)
        self.reader.refresh(gradable=shown is not None or in_grid)

    def _verdict_of_eye(self, index: int) -> Verdict | None:
        session = self._state.session
        visit = session.groups.visit_around(index)
        if len(visit.series) < 2 or not visit.eye:
            return None
        return session.entries[leading_scan(session.entries, visit.series)].verdict

    def resizeEvent(self, event: QResizeEvent) -> None:
        line = self.fontMetrics().height()
        room = self.height() - LINES_WITHOUT_MAP * line
        has_room = room >= LEAST_MAP_LINES * line and self.width() > 0
        self.map.view.setFixedHeight(max(0, min(room, self.width())))
        self.map.set_shows(Shows.MAP if has_room else None)
        self.has_map.emit(has_room)

    def _on_layers(self) -> None:
        """Details that have just been unfolded are brought into sight, once they have been laid out."""
        shows_details = Layer.MODEL_DETAILS in self._layers
        if shows_details and not self._shows_details:
            QTimer.singleShot(LAYOUT_MS, self, lambda: self.answers.verticalScrollBar().setValue(self.models.y()))
        self._shows_details = shows_details

    def scroll_by(self, pages: float) -> None:
        bar = self.answers.verticalScrollBar()
        bar.setValue(bar.value() + round(pages * bar.pageStep()))
