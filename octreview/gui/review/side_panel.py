"""Right of the scan are each model's answers, for that scan and for its whole volume, and the grade buttons."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QLabel, QScrollArea, QVBoxLayout, QWidget

from octreview.domain.vocabulary import Vocabulary
from octreview.gui.common.download import Downloader, DownloadOffer
from octreview.gui.common.theme import LINE, label
from octreview.gui.review.grade_panel import GradePanel
from octreview.gui.review.model_panel import ModelPanel
from octreview.inference.job import PredictionJob
from octreview.models.pretrained import WeightsNeeded
from octreview.models.seen import is_training_scan
from octreview.review.entry import Entry
from octreview.review.session import Session
from octreview.review.urgency import summarise_group

WIDTH_IN_DIGITS = 41
BLIND = "Blinded reading. Names, labels, models and other readers are hidden, and the scans are shuffled for you."


class SidePanel(QWidget):
    def __init__(self, session: Session, vocabulary: Vocabulary, downloader: Downloader) -> None:
        super().__init__()
        self._session = session
        self.panels = [
            ModelPanel(card, DownloadOffer(session.jobs[model], downloader)) for model, card in session.cards.items()
        ]
        self.summaries = [_summary_label() for _ in session.cards]
        self.grades = GradePanel(vocabulary)
        answers = QWidget()
        stack = QVBoxLayout(answers)
        stack.setContentsMargins(0, 0, 0, 0)
        stack.setSpacing(4)
        if session.role.blind:
            stack.addWidget(label(BLIND, "muted"))
        for panel, summary in zip(self.panels, self.summaries, strict=True):
            if panel is not self.panels[0]:
                stack.addWidget(_rule())
            stack.addWidget(panel)
            stack.addWidget(summary)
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
        layout.addWidget(self.grades)

    def show_entry(self, entry: Entry | None, answered: bool, gradable: bool) -> None:
        session = self._session
        for panel, (model, job) in zip(self.panels, session.jobs.items(), strict=True):
            if entry and answered:
                seen = is_training_scan(session.cards[model], entry.outcome(model))
                panel.show_prediction(entry.answer(model), seen, _why_no_answer(job))
            else:
                panel.show_prediction(None)
        self._show_summaries(entry)
        who = "Adjudication" if session.role.adjudicating else "Grade"
        if session.role.reader and (session.role.confirmed or not session.role.blind):
            who += f" by {session.role.reader}"
        self.grades.show_grade(entry.grade if entry else "", who, gradable)

    def _show_summaries(self, entry: Entry | None) -> None:
        session = self._session
        group = [session.entries[member] for member in session.groups.around(entry)] if entry else []
        for model, summary in zip(session.cards, self.summaries, strict=True):
            summary.setVisible(bool(group) and not isinstance(session.jobs[model].failure, WeightsNeeded))
            if group:
                whole = "Volume" if group[0].scan.volume else "All scans"
                summary.setText(f"{whole}: {summarise_group(group, model)}")


def _summary_label() -> QLabel:
    summary = label()
    font = summary.font()
    font.setPointSizeF(font.pointSizeF() * 0.9)
    summary.setFont(font)
    return summary


def _rule() -> QFrame:
    rule = QFrame()
    rule.setFixedHeight(1)
    rule.setStyleSheet(f"background: {LINE}")
    return rule


def _why_no_answer(job: PredictionJob) -> str:
    if job.failure:
        return str(job.failure)
    return "Cancelled. Choose Resume to classify." if job.paused else "Classifying…"
