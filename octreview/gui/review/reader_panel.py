"""This part of the side panel takes the reader's answers, flag and note."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QVBoxLayout, QWidget

from octreview.gui.forms.panel import FormPanel
from octreview.gui.review.notes import Notes
from octreview.review.state.review_state import ReviewState


class ReaderPanel(QWidget):
    """`before_grade` is asked before each answer, and says False if the key has gone to a mark instead."""

    undo_asked = Signal()
    finished = Signal()  # the keyboard can go back to the scans

    def __init__(self, state: ReviewState, before_grade: Callable[[str], bool]) -> None:
        super().__init__()
        self._state = state
        self._before_grade = before_grade
        self.grades = FormPanel(state)
        self.notes = Notes(state)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        layout.addWidget(self.grades)
        layout.addWidget(self.notes)
        self.grades.pressed.connect(lambda key: self._give(state.answering.press, key))
        self.grades.chosen.connect(lambda answer: self._give(state.answering.choose, answer))
        self.grades.undo_asked.connect(self.undo_asked)
        self.grades.finished.connect(self.finished)
        self.notes.note.left.connect(self.finished)

    def refresh(self, gradable: bool) -> None:
        self.grades.refresh(gradable)
        self.notes.show_scan(self._state.on_screen.scan)

    def save_what_is_in_hand(self) -> None:
        self.notes.save_note()
        self._state.answering.keep_typed()

    def _give(self, command: Callable[[str], None], key_or_answer: str) -> None:
        self.finished.emit()  # back from a text field, where digits would be typed instead
        if self._before_grade(key_or_answer):
            command(key_or_answer)
