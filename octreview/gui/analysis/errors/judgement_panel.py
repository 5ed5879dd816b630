"""Beside an error stand the five judgements with their counts, and every model's answer."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QGridLayout, QPushButton, QScrollArea, QVBoxLayout, QWidget

from octreview.analysis.cohort import Subset
from octreview.analysis.judging.judge import Judge
from octreview.analysis.judging.judgement import Judgement, correction_of, records_of_error, why_not_judged
from octreview.gui.common.download import Downloader
from octreview.gui.common.shown_layers import ShownLayers
from octreview.gui.common.theme import RIGHT, label, make_small, rule
from octreview.gui.review.models_panel import ModelsPanel
from octreview.review.entry import Entry
from octreview.review.open_folder.session import Session
from octreview.support.text import joined

WIDTH = 32  # digits


class JudgementPanel(QWidget):
    def __init__(self, session: Session, judge: Judge, layers: ShownLayers, downloader: Downloader) -> None:
        super().__init__()
        self._session = session
        self._judge = judge
        self.buttons = {judgement: self._button(number, judgement) for number, judgement in enumerate(Judgement, 1)}
        self.counts = [label(role="muted", wrap=False) for _ in Judgement]
        self.outcome = label()
        self.totals = label(role="muted")
        self.models = ModelsPanel(session, layers, downloader, self)
        make_small(self.totals)
        self.setFixedWidth(WIDTH * self.fontMetrics().horizontalAdvance("0"))
        self._lay_out()

    def _button(self, number: int, judgement: Judgement) -> QPushButton:
        button = QPushButton(f"{number}   {judgement.words}", autoDefault=False)
        button.setCheckable(True)
        button.setStyleSheet("text-align: left")
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        button.clicked.connect(partial(self._on_click, judgement))
        return button

    def _lay_out(self) -> None:
        grid = QGridLayout()
        grid.setVerticalSpacing(3)
        for number, (button, count) in enumerate(zip(self.buttons.values(), self.counts, strict=True)):
            grid.addWidget(button, number, 0)
            grid.addWidget(count, number, 1, RIGHT)
        grid.setColumnStretch(0, 1)
        grid.setColumnMinimumWidth(1, self.fontMetrics().horizontalAdvance("000"))
        below = QWidget()
        column = QVBoxLayout(below)
        column.setContentsMargins(0, 0, 0, 0)
        for part in (self.outcome, self.totals, rule(), self.models):
            column.addWidget(part)
        column.addStretch()
        scrolled = QScrollArea(widgetResizable=True)
        scrolled.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        scrolled.setFrameShape(QFrame.Shape.NoFrame)
        scrolled.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scrolled.setWidget(below)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(grid)
        layout.addWidget(scrolled, 1)

    def show_totals(self, by_judgement: Sequence[Subset], accuracy: str) -> None:
        """The subsets are one for each judgement, and then the rest."""
        for count, subset in zip(self.counts, by_judgement, strict=False):
            count.setText(f"{len(subset.entries):,}")
        rest = (f"{subset.name}: {len(subset.entries):,}." for subset in by_judgement[len(self.counts) :])
        self.totals.setText(joined(joined(*rest), accuracy, by="\n"))

    def show_entry(self, entry: Entry | None) -> None:
        self.models.show_entry(entry)
        question = self._judge.question
        error = entry if self._judge.position is not None else None
        own = self._judge.own_judgement(error) if error else ""
        for judgement, button in self.buttons.items():
            button.setEnabled(bool(question and error and not why_not_judged(judgement, question, error)))
            button.setChecked(judgement == own)
        self.outcome.setText(self._outcome(error) if error else "")
        self.outcome.setVisible(bool(self.outcome.text()))

    def _outcome(self, entry: Entry) -> str:
        """Say what the other readers think, and what becomes of the label."""
        question = self._judge.question
        assert question
        sentences = [
            f"{record.reader}: {Judgement(record.value).words.lower()}."
            for record in records_of_error(question, entry)
            if record.reader != self._session.role.reader
        ]
        corrected = correction_of(question, entry).label
        if corrected != question.reference_of(entry):
            sentences.append(f"Corrected {question.noun}: {corrected}. For another, grade the scan in the Review tab.")
        return joined(*sentences)

    def _on_click(self, judgement: Judgement) -> None:
        self.buttons[judgement].toggle()  # it shows as chosen only once it is saved
        self._judge.judge(judgement)
