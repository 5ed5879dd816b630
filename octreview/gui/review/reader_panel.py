"""This part of the side panel takes the reader's grade, flag and note."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QVBoxLayout, QWidget

from octreview.gui.review.grade_panel import HINT, GradePanel
from octreview.gui.review.notes import Notes
from octreview.review.state.review_state import ReviewState


class ReaderPanel(QWidget):
    """`before_grade` is asked before each grade, and says False if the key has gone to a mark instead."""

    undo_asked = Signal()
    finished = Signal()  # the keyboard can go back to the scans

    def __init__(self, state: ReviewState, before_grade: Callable[[str], bool]) -> None:
        super().__init__()
        self._state = state
        self._before_grade = before_grade
        self.grades = GradePanel(state.vocabulary)
        self.notes = Notes(state)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        layout.addWidget(self.grades)
        layout.addWidget(self.notes)
        self.grades.graded.connect(self._grade)
        self.grades.undo_asked.connect(self.undo_asked)
        self.notes.note.left.connect(self.finished)
        state.grader.said.connect(self._show_outcome)

    def refresh(self, gradable: bool) -> None:
        session, on_screen = self._state.session, self._state.on_screen
        role = session.role
        who = "Adjudication" if role.adjudicating else "Grade"
        if role.reader and (role.confirmed or not role.blind):
            who += f" by {role.reader}"
        grade = "" if on_screen.index is None else session.entries[on_screen.index].grade
        self.grades.show_grade(grade, who, gradable)
        self.notes.show_scan(on_screen.scan)

    def save_what_is_in_hand(self) -> None:
        self.notes.save_note()

    def _grade(self, grade: str) -> None:
        self.finished.emit()  # back from a text field, where digits would be typed instead
        if self._before_grade(grade):
            self._state.grade(grade)

    def _show_outcome(self, message: str) -> None:
        self.grades.outcome.setText(message or HINT)
        self.grades.undo.setEnabled(self._state.grader.can_undo)
