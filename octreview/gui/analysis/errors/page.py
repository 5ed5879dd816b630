"""On this page a reader goes through a model's errors, and judges each with one key."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QShortcut, QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout

from octreview.analysis.cohort import Cohort, Question, Subset
from octreview.analysis.judging.corrected import corrected
from octreview.analysis.judging.judge import NOT_AN_ERROR, Judge
from octreview.analysis.judging.judgement import Judgement
from octreview.gui.analysis.errors.judgement_panel import JudgementPanel
from octreview.gui.analysis.page import Page
from octreview.gui.common.shown_layers import Layer, ShownLayers
from octreview.gui.common.theme import ElidedLabel, label, link_button, narrow_combo, row
from octreview.gui.common.workers import Workers
from octreview.gui.review.notes import Notes
from octreview.gui.viewer.scan_viewer import Look, Viewer
from octreview.reports.errors.judged import accuracy_in_words, by_judgement
from octreview.reports.errors.pairs import Pair, errors_in, pair_in_words, pairs_on_offer
from octreview.review.marks import marks_of
from octreview.review.state.review_state import ReviewState
from octreview.support.text import joined

STEPS = {Qt.Key.Key_Left: -1, Qt.Key.Key_Up: -1, Qt.Key.Key_Right: 1, Qt.Key.Key_Down: 1}
HINT = "Arrows: another error. J: outlines. Comma and full stop: slices. Ctrl+1: this scan in the Review tab."


class Errors(NamedTuple):
    question: Question
    pairs: list[Pair]
    pair: Pair
    indices: list[int]  # among the folder's entries
    by_judgement: list[Subset]
    accuracy: str


class ErrorsPage(Page):
    labels_asked = Signal()

    def __init__(self, state: ReviewState, layers: ShownLayers, workers: Workers) -> None:
        super().__init__()
        self._state = state
        self._layers = layers
        self._errors: Errors | None = None
        self._wanted: list[Pair] = []  # the reader's choice, once they have made one
        self._subject: object = None  # whose errors, against what, and of which pair
        self._has_come_back = False
        self.judge = Judge(state)
        self.pairs = narrow_combo("Which errors", 16)
        self.heading = label(role="heading", wrap=False)
        self.file = ElidedLabel(role="muted", mode=Qt.TextElideMode.ElideLeft)
        self.viewer = Viewer(Look())
        self.viewer.editor.blockSignals(True)
        self.notes = Notes(state)
        self.said = ElidedLabel(HINT, "muted")
        self.export_labels = link_button("Export corrected labels…")
        self.panel = JudgementPanel(state.session, self.judge, layers, workers.downloader)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._lay_out()
        self._connect()
        self._add_keys()

    def _lay_out(self) -> None:
        centre = QVBoxLayout()
        centre.addLayout(row(self.pairs, self.heading, self.file, stretched=self.file))
        centre.addWidget(self.viewer, 1)
        centre.addWidget(self.notes)
        centre.addLayout(row(self.said, self.export_labels, stretched=self.said))
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(centre, 1)
        layout.addWidget(self.panel)

    def _connect(self) -> None:
        state = self._state
        self.pairs.activated.connect(self._on_pair)
        self.export_labels.clicked.connect(self.labels_asked)
        self.notes.note.left.connect(self.setFocus)
        self.viewer.canvas.setFocusProxy(self)
        self.viewer.canvas.slice_asked.connect(state.scans.step_slices)
        self.judge.changed.connect(self._show_entry)
        state.on_screen.changed.connect(self._show_scan)
        state.series.changed.connect(self._show_outline)
        state.grader.said.connect(self._on_said)
        self._layers.changed.connect(self._show_outline)

    def _add_keys(self) -> None:
        state = self._state
        keys: dict[str, Callable[[], object]] = {
            **{str(number): partial(self.judge.judge, judgement) for number, judgement in enumerate(Judgement, 1)},
            "Del": partial(self.judge.judge, None),
            "Backspace": partial(self.judge.judge, None),
            "N": self.notes.note.setFocus,
            "X": state.grader.toggle_flag,
            "J": partial(self._layers.toggle, Layer.OUTLINES),
            ".": partial(state.scans.step_slices, 1),
            ",": partial(state.scans.step_slices, -1),
            "+": partial(self.viewer.zoom, 1),
            "=": partial(self.viewer.zoom, 1),
            "-": partial(self.viewer.zoom, -1),
            "F": self.viewer.fit,
        }
        for key, action in keys.items():
            QShortcut(QKeySequence(key), self).activated.connect(action)

    @property
    def pair(self) -> Pair:
        return self._errors.pair if self._errors else None

    def choose_pair(self, pair: Pair) -> None:
        self._wanted = [pair]
        self.controls_changed.emit()

    def computation(self) -> Callable[[Cohort], Errors]:
        return partial(_compute_errors, self._wanted)

    def show_result(self, result: Errors) -> None:
        if self._errors is None or result.pairs != self._errors.pairs:
            self.pairs.clear()
            self.pairs.addItems(list(map(pair_in_words, result.pairs)))
        self.pairs.setCurrentIndex(result.pairs.index(result.pair))
        self._errors = result
        self.panel.show_totals(result.by_judgement, result.accuracy)
        self.judge.take(result.question, result.indices)
        subject = (result.question.model, result.question.reference, result.pair)
        if result.indices and subject != self._subject:
            self._subject = subject
            self.said.setText(HINT)
            self.judge.begin()
        elif self._has_come_back:
            self.judge.resume()
        self._has_come_back = False
        self._show_scan()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent) and _step_of(event):
            event.accept()  # here the arrows move among the errors, and not through the list
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if step := _step_of(event):
            self.judge.step(step)
        else:
            super().keyPressEvent(event)

    def showEvent(self, event: QShowEvent) -> None:
        self._has_come_back = not event.spontaneous()
        self._show_scan()

    def _on_pair(self, number: int) -> None:
        if self._errors:
            self.choose_pair(self._errors.pairs[number])
        self.setFocus()

    def _on_said(self, message: str) -> None:
        self.said.setText(message or HINT)
        self._show_entry()

    def _show_scan(self) -> None:
        if not self.isVisible():
            return
        reading = self._state.on_screen.reading
        if not self.judge.indices:
            self.viewer.show_message("The model has made no error of this kind. Choose another kind above.")
        elif reading is None or reading.native is None:
            self.viewer.show_message("No scan can be shown. Press an arrow key for an error.")
        else:
            self.viewer.show_reading(reading)
        self._show_entry()
        self._show_outline()

    def _show_entry(self) -> None:
        if not self.isVisible():
            return
        session = self._state.session
        shown = self._state.on_screen.scan if self.judge.indices else None
        entry = session.entries[shown[0]] if shown else None
        self.notes.show_scan(shown)
        self.panel.show_entry(entry)
        self.heading.setText(self._heading() if entry else "")
        self.file.setText(joined(entry.title, entry.scan.eye, entry.scan.iso_date, by=" · ") if entry else "")
        if entry:
            self.viewer.canvas.in_volume = bool(entry.scan.volume)
            self.viewer.editor.show_marks(*marks_of(entry.work, session.role.reader))

    def _heading(self) -> str:
        question, position = self.judge.question, self.judge.position
        if question is None or position is None:
            return NOT_AN_ERROR
        entry = self._state.session.entries[self.judge.indices[position]]
        error = f"{question.noun} {question.reference_of(entry)}, called {question.answer_of(entry).verdict}"
        return f"{position + 1:,} of {len(self.judge.indices):,}: {error}"

    def _show_outline(self) -> None:
        if self.isVisible():
            self.viewer.show_outline(self._layers.shown_part(self._state.series.outlined_scan()))


def _step_of(event: QKeyEvent) -> int:
    is_plain = not event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier
    return STEPS.get(Qt.Key(event.key()), 0) if is_plain else 0


def _compute_errors(wanted: list[Pair], cohort: Cohort) -> Errors:
    question = cohort.question
    pairs = pairs_on_offer(cohort.scored.classes)
    pair = next(pair for pair in (*wanted, *pairs) if pair in pairs)
    errors = [cohort.entries[position] for position in errors_in(cohort, pair)]
    index_of = {entry: index for index, entry in enumerate(question.everything)}
    indices = [index_of[entry] for entry in errors]
    accuracy = accuracy_in_words(cohort.scored, corrected(cohort))
    return Errors(question, pairs, pair, indices, by_judgement(question, errors), accuracy)
