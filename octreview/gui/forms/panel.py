"""The form panel asks the project's questions. The default form has one, whose answer is the grade."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QPushButton, QVBoxLayout, QWidget

from octreview.domain.question import DIAGNOSIS, EYE_DIAGNOSIS, TYPED, AnswerType, Question, Scope
from octreview.domain.vocabulary import DIGITS, UNGRADABLE
from octreview.gui.common.theme import ElidedLabel, label, link_button, row
from octreview.gui.forms.answer_card import AnswerCard
from octreview.gui.forms.question_list import Line, QuestionList
from octreview.review.project.record import EYE_GRADE, GRADE
from octreview.review.state.review_state import ReviewState
from octreview.support.text import joined

ANSWER_KEYS = (*DIGITS, "O", "U")
CLEARING_KEYS = ("Delete", "Backspace")
EYE_KEY = "Shift+S"
GRADE_HINT = "A key grades and moves on."
FORM_HINT = "A key answers. Tab and Shift+Tab move."
AGREED = "The readers do not differ here."


class FormPanel(QWidget):
    """The keys belong to this panel, so they do nothing while it, and with it the scan, is out of sight."""

    pressed = Signal(str)  # a key
    chosen = Signal(str)  # an answer, or an empty one to clear it
    undo_asked = Signal()
    finished = Signal()  # the keyboard can go back to the scans

    def __init__(self, state: ReviewState) -> None:
        super().__init__()
        self._session, self._answering, self._focus = state.session, state.answering, state.answering.focus
        self._grader = state.grader
        self._message = ""
        self._is_gradable = False
        self.heading = ElidedLabel(role="heading")
        self.undo = link_button("Undo")
        self.undo.setEnabled(False)
        self.next = link_button("Next")
        self.next.hide()
        self.other_grade = ElidedLabel(role="muted")
        self.switch = link_button()
        self.card = AnswerCard()
        self.list: QuestionList | None = None  # once the form is known to have more than the grade
        self.outcome = label(role="muted")
        self._lay_out()
        self._connect()

    @property
    def buttons(self) -> dict[str, QPushButton]:
        return self.card.buttons

    @property
    def prompt(self) -> str:
        """It puts the question in focus on one line, for when the panel is out of sight. The grade needs none."""
        question = self._focus.question
        if question is None or self.list is None:
            return ""
        ticked = question.ticked(self._focus.answer_to(question))
        answers = [
            joined(key, question.in_words(answer), "✓" if answer in ticked else "")
            for answer, key in question.keys.items()
        ]
        return joined(question.title, ", ".join(answers), by=": ")

    def _lay_out(self) -> None:
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 0, 0, 0)
        self._column.setSpacing(3)
        self._column.addLayout(row(self.heading, self.next, self.undo, stretched=self.heading))
        self._column.addWidget(self.card)
        self._column.addLayout(row(self.other_grade, self.switch, stretched=self.other_grade))
        self._column.addWidget(self.outcome)

    def _connect(self) -> None:
        answering, field = self._answering, self.card.field
        for key in ANSWER_KEYS:
            QShortcut(QKeySequence(key), self).activated.connect(partial(self.pressed.emit, key))
        for key in CLEARING_KEYS:
            QShortcut(QKeySequence(key), self).activated.connect(partial(self.chosen.emit, ""))
        self.switch.clicked.connect(lambda: answering.toggle_eye())
        self.next.clicked.connect(self.finished)
        self.next.clicked.connect(lambda: answering.go_on())
        self.undo.clicked.connect(self.undo_asked)
        self.card.chosen.connect(self.chosen)
        field.textEdited.connect(answering.type)
        # The keyboard leaves the field first, so that keys typed ahead go to the next question.
        for signal, command in ((field.ended, answering.go_on), (field.went_back, answering.go_back)):
            signal.connect(self.finished)
            signal.connect(command)
        field.cancelled.connect(answering.drop_typed)
        field.cancelled.connect(self.finished)
        answering.changed.connect(self._draw)
        answering.field_wanted.connect(self._enter_field)
        self._grader.said.connect(self._show_message)

    def refresh(self, gradable: bool) -> None:
        self._is_gradable = gradable
        self._draw()

    def _draw(self) -> None:
        focus = self._focus
        questions, question = focus.questions, focus.question
        if self.list is None and not self._is_grade_alone(questions):
            self._make_list()
        self.heading.setText(self._heading(questions))
        self.card.setEnabled(self._is_gradable)
        self.card.setVisible(question is not None)
        if question:
            self._show_question(question)
        if self.list:
            lines = [Line(each, each.in_words(focus.answer_to(each)), focus.is_missing(each)) for each in questions]
            self.list.show_lines(lines, question)
        self._show_other_grade()
        self.outcome.setText(self._message or self._hint(question))

    def _is_grade_alone(self, questions: list[Question]) -> bool:
        """An adjudicator may also be asked the questions of another project's form."""
        asked = [*self._session.work.form.questions, *questions]
        return len(questions) < 2 and all(question.is_diagnosis for question in asked)

    def _make_list(self) -> None:
        place = self._column.indexOf(self.card)
        self._column.removeWidget(self.card)
        self.list = QuestionList(self.card, len(self._session.work.form.questions), self._session.role.blind)
        self.list.picked.connect(self._answering.focus_on)
        self._column.insertWidget(place, self.list)
        self.next.show()

    def _heading(self, questions: list[Question]) -> str:
        focus, is_adjudicating = self._focus, self._session.role.adjudicating
        if self.list:
            answered = sum(bool(focus.answer_to(question)) for question in questions)
            return f"{'Adjudicated' if is_adjudicating else 'Answered'}: {answered} of {len(questions)}"
        (question,) = questions
        if question.item == EYE_DIAGNOSIS:
            title = "Eye, adjudicated" if is_adjudicating else "Grade of the eye"
        elif is_adjudicating:
            title = "Adjudicated"
        else:
            title = "Grade of the slice" if focus.has_several_scans else "Grade"
        return f"{title}: {focus.answer_to(question) or 'none yet'}"

    def _show_question(self, question: Question) -> None:
        answer, typing = self._focus.answer_to(question), self._answering.typing
        if self.card.field.hasFocus() and question != self.card.question:
            self.finished.emit()
        self.card.show_question(question, self._title(question), answer, self._others(question))
        if typing:
            self.card.show_typed(typing.text)
        elif question.type == AnswerType.TEXT or (question.type in TYPED and answer != UNGRADABLE):
            self.card.show_typed(answer)
        else:
            self.card.show_typed("")

    def _title(self, question: Question) -> str:
        """Where a visit has several scans, it says which of them the answer is for."""
        if self.list is None:
            return ""
        remarks = [] if question.required or self._session.role.adjudicating else ["optional"]
        if not question.is_diagnosis and self._focus.has_several_scans:
            remarks.insert(0, "this slice" if question.asked_of == Scope.SCAN else f"whole {question.asked_of}")
        return joined(question.title, *remarks, by=" · ")

    def _others(self, question: Question) -> str:
        """Other readers' grades of the slice stand beside their notes instead."""
        role, work = self._session.role, self._focus.work
        if role.blind or question.item == DIAGNOSIS:
            return ""
        answers = sorted(work.answers(question).items())
        parts = [
            f"{name}: {question.in_words(answer)}"
            for name, answer in answers
            if name != role.reader or role.adjudicating
        ]
        if not role.adjudicating and (decision := work.decision(question)):
            parts.append(f"Adjudicated: {question.in_words(decision)}")
        return "\n".join(parts)

    def _show_other_grade(self) -> None:
        """Whichever of the slice and the eye the keys do not grade has a line of its own."""
        focus = self._focus
        name, topic = ("slice", GRADE) if focus.grades_eye else ("eye", EYE_GRADE)
        grade = focus.work.value(self._session.role.reader, topic)
        self.other_grade.setText(f"{name.capitalize()}: {grade or 'none'}")
        self.switch.setText(f"Grade the {name} ({EYE_KEY})")
        for widget in (self.other_grade, self.switch):
            widget.setVisible(focus.can_grade_eye)

    def _hint(self, question: Question | None) -> str:
        if question is None:
            return AGREED
        if self.list:
            return FORM_HINT
        return " " if self._focus.can_grade_eye else GRADE_HINT  # the line above then says what the keys grade

    def _enter_field(self) -> None:
        self.card.field.setFocus()
        self.card.field.end(False)

    def _show_message(self, message: str) -> None:
        self._message = message
        self.outcome.setText(message or self._hint(self._focus.question))
        self.undo.setEnabled(self._grader.can_undo)
