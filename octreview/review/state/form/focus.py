"""The focus is the one question of the form that the reader's next key answers."""

from contextlib import suppress

from pydantic import ValidationError

from octreview.domain.question import EYE_DIAGNOSIS, AnswerType, Question, Scope
from octreview.review.forms.progress import has_answer, is_complete, questions_for, questions_to_adjudicate
from octreview.review.open_folder.session import Session
from octreview.review.project.record import NO_WORK, Kind, Topic, Work, topic_of
from octreview.review.project.visits import Unit
from octreview.review.state.on_screen import OnScreen
from octreview.review.state.scan_list import ScanList

Place = tuple[str, Unit]  # a question's item, with the slice, series or visit of which it is asked


class FormFocus:
    """It stays on a question of the series while the reader looks through that series' slices."""

    def __init__(self, session: Session, scans: ScanList, on_screen: OnScreen) -> None:
        self._session = session
        self._scans = scans
        self._on_screen = on_screen
        self._place: Place | None = None
        self._passed: set[Place] = set()  # so that an optional question is not put again at each slice
        self._eye_chosen: dict[bool, bool] = {}  # by the reader, for rows that are slices and rows that are not

    @property
    def work(self) -> Work:
        index = self._on_screen.index
        return NO_WORK if index is None else self._session.entries[index].work

    @property
    def has_several_scans(self) -> bool:
        """Tell whether the visit on screen has more than one."""
        index = self._on_screen.index
        return index is not None and len(self._session.work.visits.members(index, Scope.VISIT)) > 1

    @property
    def can_grade_eye(self) -> bool:
        """Tell whether there is a choice between grading the slice and the eye."""
        diagnosis = self._session.work.form.diagnosis
        if diagnosis is None or diagnosis.asked_of != Scope.SCAN or self._session.role.adjudicating:
            return False
        return self.has_several_scans and not self._scans.selected

    @property
    def grades_eye(self) -> bool:
        reads_slices = self._scans.reads_slices
        return self.can_grade_eye and self._eye_chosen.get(reads_slices, not reads_slices)

    @property
    def questions(self) -> list[Question]:
        """These apply to the scan on screen. An adjudicator gets only those on which the readers differ."""
        form, role, work = self._session.work.form, self._session.role, self.work
        if role.adjudicating:
            return [_with_given_choices(question, work) for question in questions_to_adjudicate(form, work)]
        asked = questions_for(form, work, role.reader)
        if self.grades_eye:
            return [form.by_item[EYE_DIAGNOSIS] if question.is_diagnosis else question for question in asked]
        return asked

    @property
    def question(self) -> Question | None:
        questions = self.questions
        for question in questions:
            if self._place and self._place == self._place_of(question):
                return question
        return self._first_to_answer(questions)

    def topic(self, question: Question) -> Topic:
        return topic_of(question, Kind.ADJUDICATION if self._session.role.adjudicating else Kind.ANSWER)

    def answer_to(self, question: Question) -> str:
        return self.work.value(self._session.role.reader, self.topic(question))

    def is_missing(self, question: Question) -> bool:
        """Tell whether the reader must answer this before the form is finished."""
        role = self._session.role
        if role.adjudicating:
            return not self.answer_to(question)
        return question.required and not has_answer(question, self.work, role.reader)

    def is_open(self, question: Question) -> bool:
        """Tell whether the reader has neither answered it nor passed it by."""
        if self.answer_to(question):
            return False
        return question.required or self._place_of(question) not in self._passed

    def move_to(self, question: Question, index: int | None = None) -> None:
        """`index` is the scan, if that is not on screen yet."""
        self._place = self._place_of(question, index)

    def pass_by(self, question: Question) -> None:
        if place := self._place_of(question):
            self._passed.add(place)

    def start_over(self) -> None:
        self._place = None

    def set_grades_eye(self, grades_eye: bool) -> None:
        self._eye_chosen[self._scans.reads_slices] = grades_eye

    def _place_of(self, question: Question, index: int | None = None) -> Place | None:
        if index is None:
            index = self._on_screen.index
        if index is None:
            return None
        return question.item, self._session.work.visits.unit(index, question.asked_of)

    def _first_to_answer(self, questions: list[Question]) -> Question | None:
        """A finished form starts again from its top."""
        session = self._session
        if not is_complete(session.work.form, self.work, session.role.reader) or session.role.adjudicating:
            for question in questions:
                if self.is_open(question):
                    return question
        return min(questions, key=lambda question: question.asked_of.width, default=None)


def _with_given_choices(question: Question, work: Work) -> Question:
    """A reader may have chosen from a form with other choices, and the adjudicator can side with them."""
    if question.type != AnswerType.ONE_CHOICE:
        return question
    offered = {answer.upper() for answer in question.keys}
    further = sorted({answer for answer in work.answers(question).values() if answer.upper() not in offered})
    if further:
        with suppress(ValidationError):  # there may be no room for more
            return question.changed(choices=(*question.choices, *further))
    return question
