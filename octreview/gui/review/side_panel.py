"""Right of the scan are its series' verdict, each model's answer for it, and the grade buttons."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QScrollArea, QVBoxLayout, QWidget

from octreview.gui.common.download import Downloader, DownloadOffer
from octreview.gui.common.theme import LINE, label
from octreview.gui.review.model_panel import ModelPanel
from octreview.gui.review.reader_panel import ReaderPanel
from octreview.gui.review.verdict_panel import VerdictPanel
from octreview.inference.job import PredictionJob
from octreview.models.seen import is_training_scan
from octreview.review.entry import Entry
from octreview.review.session import Session

WIDTH_IN_DIGITS = 41
BLIND = "Blinded reading. Names, labels, models and other readers are hidden, and the scans are shuffled for you."


class SidePanel(QWidget):
    def __init__(self, session: Session, reader: ReaderPanel, downloader: Downloader) -> None:
        super().__init__()
        self._session = session
        self.panels = [
            ModelPanel(card, DownloadOffer(session.jobs[model], downloader)) for model, card in session.cards.items()
        ]
        self.verdict = VerdictPanel(self)
        self.verdict.setVisible(not session.role.blind)
        self.reader = reader
        self.grades = reader.grades
        answers = QWidget()
        stack = QVBoxLayout(answers)
        stack.setContentsMargins(0, 0, 0, 0)
        stack.setSpacing(4)
        if session.role.blind:
            stack.addWidget(label(BLIND, "muted"))
        stack.addWidget(self.verdict)
        for panel in self.panels:
            stack.addWidget(_rule())
            stack.addWidget(panel)
        stack.addStretch()
        self.answers = QScrollArea(widgetResizable=True)
        self.answers.setFrameShape(QFrame.Shape.NoFrame)
        self.answers.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.answers.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.answers.setWidget(answers)
        self.setFixedWidth(WIDTH_IN_DIGITS * self.fontMetrics().horizontalAdvance("0"))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.answers, 1)
        layout.addWidget(reader)

    def show_entry(self, entry: Entry | None, answered: bool, gradable: bool) -> None:
        session = self._session
        for panel, (model, job) in zip(self.panels, session.jobs.items(), strict=True):
            if entry and answered:
                seen = is_training_scan(session.cards[model], entry.outcome(model))
                panel.show_prediction(entry.answer(model), seen, _why_no_answer(job))
            else:
                panel.show_prediction(None)
        self.verdict.show_verdict(entry if answered else None)
        self.reader.refresh(gradable)


def _rule() -> QFrame:
    rule = QFrame()
    rule.setFixedHeight(1)
    rule.setStyleSheet(f"background: {LINE}")
    return rule


def _why_no_answer(job: PredictionJob) -> str:
    if job.failure:
        return str(job.failure)
    return "Cancelled. Choose Resume to classify." if job.paused else "Classifying…"
