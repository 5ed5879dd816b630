"""Answering takes a reader through the form: a key answers the question in focus, and the focus then moves on."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from pydantic import ValidationError

from octreview.domain.question import EYE_DIAGNOSIS, AnswerType, Question, Scope
from octreview.errors import UserError
from octreview.review.forms.progress import has_answer, missing_answers, questions_for
from octreview.review.project.record import ANSWER_KINDS, NO_WORK, Kind, Topic, Work, topic_of
from octreview.review.session import Session
from octreview.review.state.grader import Grader
from octreview.review.state.on_screen import OnScreen
from octreview.review.state.plumbing import Event
from octreview.review.state.recorder import Edit
from octreview.review.state.scan_list import ScanList
from octreview.scans.folder import Reading
from octreview.support.text import counted

TYPED = (AnswerType.NUMBER, AnswerType.TEXT)


class Answering:
    """A key is matched to a question only when its turn comes, so a reader may type ahead of the disk."""

    def __init__(self, session: Session, scans: ScanList, on_screen: OnScreen, grader: Grader) -> None:
        self.changed = Event()
        self.typed = Event()  # with a character that begins, or goes on with, the number or text in focus
        self.arrived = Event()  # the reader's own key has brought the focus to another question of this scan
        self._session = session
        self._scans = scans
        self._on_screen = on_screen
        self._grader = grader
        self._index: int | None = None  # the scan to which the focus belongs
        self._focus = ""  # a question's item
        self._eye_chosen: dict[bool, bool] = {}  # by the reader, for rows that are slices and rows that are not
        grader.reverted.connect(self._focus_on_topic)

    @property
    def can_grade_eye(self) -> bool:
        """Tell whether there is a choice between grading the slice and the eye."""
        session, index = self._session, self._on_screen.index
        diagnosis = session.work.form.diagnosis
        if index is None or diagnosis is None or diagnosis.asked_of != Scope.SCAN or session.role.adjudicating:
            return False
        return len(session.work.visits.members(index, Scope.VISIT)) > 1 and not self._scans.selected

    @property
    def grades_eye(self) -> bool:
        reads_slices = self._scans.reads_slices
        return self.can_grade_eye and self._eye_chosen.get(reads_slices, not reads_slices)

    @property
    def questions(self) -> list[Question]:
        """These apply to the scan on screen. An adjudicator gets only those on which the readers differ."""
        form, role = self._session.work.form, self._session.role
        if role.adjudicating:
            return self._to_adjudicate()
        asked = questions_for(form, self._work, role.reader)
        if self.grades_eye:
            return [form.by_item[EYE_DIAGNOSIS] if question.is_diagnosis else question for question in asked]
        return asked

    @property
    def question(self) -> Question | None:
        """This one has the focus."""
        questions = self.questions
        index = self._on_screen.index
        focused = next((question for question in questions if question.item == self._focus), None)
        if focused and not self._is_same_unit(focused, index):
            focused = None
        focused = focused or self._first_open(questions)
        self._index = index
        self._focus = focused.item if focused else ""
        return focused

    def answer_to(self, question: Question) -> str:
        return self._work.value(self._session.role.reader, self._topic(question))

    def press(self, key: str) -> None:
        """Take a key as `Question.keys` names it."""
        self._grader.in_turn(partial(self._press, key))

    def choose(self, answer: str) -> None:
        """Answer the question in focus, for the selected scans or else for the one on screen. Empty clears it."""
        self._grader.in_turn(partial(self._choose, answer))

    def enter(self, typed: str) -> None:
        """Give a number or a text for the question in focus, and move on."""
        self._grader.in_turn(partial(self._enter, typed))

    def keep(self, index: int, reading: Reading, question: Question, typed: str) -> None:
        """Save a number or a text that was still being typed when the reader went elsewhere."""
        try:
            answer = question.parse(typed)
        except UserError as error:
            self._grader.said.emit(f"Not saved. {error}")
            return
        self._grader.store(self._edits(index, reading, question, answer), on_saved=self.changed.emit)

    def go_on(self) -> None:
        """Leave the question in focus as it is, for the next one or the next scan."""
        self._grader.in_turn(self._go_on)

    def go_back(self) -> None:
        questions, question = self.questions, self.question
        if question:
            self.focus_on(questions[max(0, questions.index(question) - 1)])

    def focus_on(self, question: Question) -> None:
        self._index = self._on_screen.index
        self._focus = question.item
        self.changed.emit()

    def toggle_eye(self) -> None:
        if self.can_grade_eye:
            self._eye_chosen[self._scans.reads_slices] = not self.grades_eye
            self.focus_on(next(question for question in self.questions if question.is_diagnosis))

    @property
    def _work(self) -> Work:
        index = self._on_screen.index
        return NO_WORK if index is None else self._session.entries[index].work

    def _topic(self, question: Question) -> Topic:
        return topic_of(question, Kind.ADJUDICATION if self._session.role.adjudicating else Kind.ANSWER)

    def _to_adjudicate(self) -> list[Question]:
        """Where nothing differs, the adjudicator may still overrule the readers' grade."""
        form, work = self._session.work.form, self._work
        differing = {question.item: question for question in work.differences()}
        if not differing:
            return [form.diagnosis] if form.diagnosis else []
        in_form = [question for item, question in form.by_item.items() if item in differing]
        of_other_forms = [question for item, question in differing.items() if item not in form.by_item]
        return [_with_given_choices(question, work) for question in in_form + of_other_forms]

    def _is_same_unit(self, question: Question, index: int | None) -> bool:
        """The focus stays on a question of the series while the reader looks through its slices."""
        if index is None or self._index is None:
            return index == self._index
        visits = self._session.work.visits
        return visits.unit(index, question.asked_of) == visits.unit(self._index, question.asked_of)

    def _first_open(self, questions: Sequence[Question]) -> Question | None:
        """An optional question is not asked again at each slice of its series."""
        index = self._on_screen.index
        has_moved = index != self._index
        fresh = [question for question in questions if not (has_moved and self._is_same_unit(question, index))]
        for question in questions:
            if not self.answer_to(question) and (question.required or question in fresh):
                return question
        return next(iter(fresh or questions), None)

    def _focus_on_topic(self, topic: Topic) -> None:
        if topic.kind in ANSWER_KINDS:
            self._index = self._scans.current
            self._focus = topic.item
            self.changed.emit()

    def _press(self, key: str) -> None:
        question = self.question
        answers = {shortcut: answer for answer, shortcut in question.keys.items()} if question else {}
        if key in answers:
            self._choose(answers[key])
        elif question and question.type in TYPED and len(key) == 1:
            self.typed.emit(key.lower())
        elif question and len(self.questions) > 1:
            self._grader.drop_keys(f"{key} is no answer to this question.")

    def _choose(self, choice: str) -> None:
        question = self.question
        if question is None:
            return
        if question.type == AnswerType.SEVERAL_CHOICES and choice in question.choices:
            self._answer(question, question.toggled(self.answer_to(question), choice), stays=True)
        else:
            self._answer(question, choice, stays=not choice)

    def _enter(self, typed: str) -> None:
        question = self.question
        if question is None or question.type not in TYPED:
            return
        try:
            self._answer(question, question.parse(typed), stays=False)
        except UserError as error:
            self._grader.drop_keys(str(error))

    def _answer(self, question: Question, answer: str, stays: bool) -> None:
        index, reading = self._on_screen.index, self._on_screen.reading
        if self._scans.selected:
            selected = sorted(self._scans.selected)
            self._grader.identify_now(selected, partial(self._save, question, answer, stays, len(selected)))
        elif index is None or reading is None or reading.problem:
            self._grader.drop_keys("There is no scan on screen to grade.")
        else:
            self._save(question, answer, stays, 1, {index: reading})

    def _save(self, question: Question, answer: str, stays: bool, wanted: int, readings: dict[int, Reading]) -> None:
        edits = [edit for index, reading in readings.items() for edit in self._edits(index, reading, question, answer)]
        answered = list(dict.fromkeys(edit.index for edit in edits if edit.reading))
        message = _saved_message(question, answer, len(answered), wanted - len(readings))
        if not answer and not any(
            self._session.entries[index].work.record(*self._slot(question)) for index in answered
        ):
            message = ""

        def saved() -> None:
            if stays or self._scans.current not in answered:
                self._grader.said.emit(message)
            else:
                self._move_on(question, answered, message)
            if len(self.questions) == 1 and question.type != AnswerType.SEVERAL_CHOICES:
                self._deselect()
            self.changed.emit()

        self._grader.save_now(edits, saved)

    def _slot(self, question: Question) -> tuple[str, Topic]:
        return self._session.role.reader, self._topic(question)

    def _edits(self, index: int, reading: Reading, question: Question, answer: str) -> list[Edit]:
        """Answers that the new one rules out are taken back with it, and come back if it is undone."""
        session = self._session
        form, reader = session.work.form, session.role.reader
        edits = [Edit(index, self._topic(question), answer, reading)]
        if session.role.adjudicating or not any(other.asked_if for other in form.questions):
            return edits
        if question.asked_if and question not in questions_for(form, session.entries[index].work, reader):
            return []

        def answer_after(work: Work, other: Question) -> str:
            return answer if other.item == question.item else work.value(reader, topic_of(other))

        for member in session.work.visits.members(index, question.asked_of):
            work = session.entries[member].work
            still_asked = {other.item for other in form.asked(partial(answer_after, work))}
            for other in questions_for(form, work, reader):
                if other.item not in still_asked and work.value(reader, topic_of(other)):
                    edits.append(Edit(member, topic_of(other), ""))
        return edits

    def _go_on(self) -> None:
        question, index = self.question, self._on_screen.index
        if question and index is not None:
            finished = sorted(self._scans.selected | {index})
            self._grader.save_now([], partial(self._move_on, question, finished, ""))

    def _move_on(self, question: Question, answered: list[int], message: str) -> None:
        questions = self.questions
        items = [other.item for other in questions]
        later = questions[items.index(question.item) + 1 :] if question.item in items else []
        # What has been answered for the series is not asked again at each of its slices.
        later = [
            other for other in later if other.asked_of.width <= question.asked_of.width or not self.answer_to(other)
        ]
        missing = [other for other in questions if self._is_missing(other)]
        if later or missing:
            self.focus_on((later or missing)[0])
            self._grader.said.emit(message if later else "This question needs an answer.")
            self.arrived.emit()
        else:
            self._deselect()
            self._leave(questions or [question], answered, message)

    def _is_missing(self, question: Question) -> bool:
        role = self._session.role
        if role.adjudicating:
            return not self.answer_to(question)
        return question.required and not has_answer(question, self._work, role.reader)

    def _leave(self, questions: Sequence[Question], answered: list[int], message: str) -> None:
        """Go to what is read next, now that the form is finished here."""
        scans, visits = self._scans, self._session.work.visits
        scope = min((question.asked_of for question in questions), key=lambda scope: scope.width)
        if not scans.reads_slices:
            if (unfinished := self._unfinished_in_visit(answered[0])) is not None:
                scans.go_to(unfinished)
                self._grader.said.emit(message)
                return
            if scope != Scope.SCAN or not self._eye_is_open():
                scope = Scope.VISIT
        finished = {member for index in answered for member in visits.members(index, scope)}
        # A slice beside the worklist's scan stays on screen, since that scan has yet to be read.
        if scans.cursor not in finished or (scope == Scope.SCAN and not scans.reads_slices):
            self._grader.said.emit(message)
        elif not scans.move_on(finished):
            self._grader.drop_keys(f"{message} End of the list.".strip())
        elif message and len(answered) == 1 and ";" not in message:
            noun = "eye" if scope == Scope.VISIT and len(finished) > 1 else "scan"
            self._grader.said.emit(f"{message.removesuffix('.')} for the previous {noun}.")
        else:
            self._grader.said.emit(message)

    def _eye_is_open(self) -> bool:
        """A reader who grades one slice of an eye's row has yet to grade that eye."""
        return self.can_grade_eye and not self.grades_eye

    def _unfinished_in_visit(self, index: int) -> int | None:
        """Find the next scan of this visit at which something must still be answered."""
        session = self._session
        members = session.work.visits.members(index, Scope.VISIT)
        place = members.index(index)
        for member in members[place + 1 :] + members[:place]:
            entry = session.entries[member]
            if entry.problem:
                continue
            if session.role.adjudicating:
                still_open = [other for other in entry.work.differences() if not entry.work.decision(other)]
            else:
                still_open = missing_answers(session.work.form, entry.work, session.role.reader)
                still_open = [other for other in still_open if not other.is_diagnosis]
            if any(other.asked_of == Scope.SCAN for other in still_open):
                return member
            if still_open:
                series = session.work.visits.members(member, Scope.SERIES)
                return series[len(series) // 2]
        return None

    def _deselect(self) -> None:
        if self._scans.selected:
            self._scans.deselect()


def _with_given_choices(question: Question, work: Work) -> Question:
    """A reader may have chosen from a form with other choices, and the adjudicator can side with them."""
    if question.type != AnswerType.ONE_CHOICE:
        return question
    offered = {answer.upper() for answer in question.keys}
    further = sorted({answer for answer in work.answers(question).values() if answer.upper() not in offered})
    with suppress(ValidationError):  # there may be no room for more
        return question.changed(choices=(*question.choices, *further)) if further else question
    return question


def _saved_message(question: Question, answer: str, answered: int, left_out: int) -> str:
    words = question.in_words(answer)
    if question.type in (AnswerType.TEXT, AnswerType.SEVERAL_CHOICES):
        words = "the answer"
    if answered == 1 and not left_out:
        if answer:
            return f"Saved {words}."
        return "Grade cleared." if question.is_diagnosis else "Answer cleared."
    scans = counted(answered, "scan")
    message = f"Saved {words} for {scans}" if answer else f"Cleared {scans}"
    if left_out:
        message += f"; {left_out:,} unreadable or changed"
    return f"{message}."
