"""The Review tab: the scan, what each model says about it, and the grade."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QHBoxLayout, QScrollArea, QSizePolicy, QVBoxLayout, QWidget

from octreview.gui.background import message_of
from octreview.gui.current_scan import CurrentScan
from octreview.gui.download import Downloader, DownloadOffer
from octreview.gui.grade_panel import GradePanel
from octreview.gui.model_panel import ModelPanel
from octreview.gui.scan_table import scan_title
from octreview.gui.theme import LINE, label
from octreview.gui.viewer import Viewer
from octreview.inference.job import PredictionJob
from octreview.reports.figures import joined
from octreview.review.entry import Entry
from octreview.review.session import Session
from octreview.scans.decode import READABLE

SIDE_WIDTH_IN_DIGITS = 41


class ReviewTab(QWidget):
    def __init__(self, session: Session, current: CurrentScan, downloader: Downloader) -> None:
        super().__init__()
        self._session, self._current = session, current
        self.title = label(role="heading", wrap=False)
        self.facts = label(role="muted", wrap=False)
        self.viewer = Viewer()
        self.panels = [
            ModelPanel(card, DownloadOffer(job, downloader))
            for card, job in zip(session.cards, session.jobs, strict=True)
        ]
        self.grades = GradePanel(list(dict.fromkeys(name for card in session.cards for name in card.classes)))

        centre = QVBoxLayout()
        centre.setSpacing(3)
        for text in (self.title, self.facts):
            text.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)  # a long path must not widen it
            centre.addWidget(text)
        centre.addWidget(self.viewer, 1)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(4, 6, 8, 0)
        layout.setSpacing(12)
        layout.addLayout(centre, 1)
        layout.addWidget(self._side())
        current.changed.connect(self._show_scan)
        self._show_scan()

    def _side(self) -> QWidget:
        answers = QWidget()
        stack = QVBoxLayout(answers)
        stack.setContentsMargins(0, 0, 0, 0)
        stack.setSpacing(6)
        for panel in self.panels:
            stack.addWidget(panel)
            stack.addWidget(_rule())
        stack.addStretch()
        self.answers = QScrollArea(widgetResizable=True)
        self.answers.setFrameShape(QFrame.Shape.NoFrame)
        self.answers.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.answers.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.answers.setWidget(answers)
        side = QWidget()
        side.setFixedWidth(SIDE_WIDTH_IN_DIGITS * self.fontMetrics().horizontalAdvance("0"))
        layout = QVBoxLayout(side)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.answers, 1)
        layout.addWidget(self.grades)
        return side

    def _show_scan(self) -> None:
        reading = self._current.reading
        if reading and reading.native is not None:
            self.viewer.show_pixels(reading.native, reading.levels)
        elif reading:
            self.viewer.show_message(f"This file cannot be read: {reading.problem}.\nPress ↓ for the next scan.")
        self.refresh()

    def refresh(self) -> None:
        index, reading = self._current.index, self._current.reading
        entry = None if index is None else self._session.entries[index]
        pixels = reading.pixels if reading else None
        if entry is None:
            self.viewer.show_message(self._why_empty())
        self.viewer.in_volume = bool(entry and entry.scan.volume)
        self.title.setText(scan_title(entry) if entry else "")
        self.facts.setText(_facts(entry, pixels.shape if pixels is not None else None) if entry else "")
        # A file can change after it was shown; answers about other pixels must not stand beside these.
        shown = entry if entry and reading and pixels is not None and entry.digest == reading.digest else None
        for model, (panel, job) in enumerate(zip(self.panels, self._session.jobs, strict=True)):
            if shown:
                seen = self._session.cards[model].has_seen(shown.digest, shown.scan.frame)
                panel.show_prediction(shown.predictions.get(model), seen, _why_no_answer(job))
            else:
                panel.show_prediction(None)
        self.grades.show_grade(entry.grade if entry else "", self._session.reader, pixels is not None)

    def _why_empty(self) -> str:
        if self._session.entries:
            return "No scan matches. Change the search or the filter, or choose Show all."
        if self._session.finding:
            return "Looking for scans…"
        return f"This folder holds no B-scans as {READABLE} files.\nDrop another here, or choose File > Open folder."


def _rule() -> QFrame:
    rule = QFrame()
    rule.setFixedHeight(1)
    rule.setStyleSheet(f"background: {LINE}")
    return rule


def _facts(entry: Entry, shape: tuple[int, ...] | None) -> str:
    facts = (
        f"Patient {entry.scan.patient or 'unknown'}",
        entry.scan.eye,
        entry.scan.date,
        entry.scan.label and f"data set label {entry.scan.label}",
        shape and f"{shape[1]} × {shape[0]} pixels",
        entry.scan.spacing and "{:.1f} × {:.1f} µm".format(*(1000 * each for each in entry.scan.spacing)),
    )
    return joined(*facts, by="  ·  ")


def _why_no_answer(job: PredictionJob) -> str:
    if job.failure:
        return message_of(job.failure)
    return "Cancelled. Choose Resume to classify." if job.paused else "Classifying…"
