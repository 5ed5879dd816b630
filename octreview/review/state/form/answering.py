"""Answering takes a reader through the form: a key answers the question in focus, and the focus then moves on."""

from dataclasses import dataclass, replace
from functools import partial

from octreview.domain.question import EYE_DIAGNOSIS, TYPED, AnswerType, Question, Scope
from octreview.errors import UserError
from octreview.review.forms.progress import questions_for, ruled_out
from octreview.review.open_folder.session import Session
from octreview.review.project.record import ANSWER_KINDS, Topic, topic_of
from octreview.review.state.form.focus import FormFocus
from octreview.review.state.form.route import move_past, unfinished_in_visit
from octreview.review.state.grader import Grader
from octreview.review.state.on_screen import OnScreen
from octreview.review.state.plumbing import Event
from octreview.review.state.recorder import Edit
from octreview.review.state.scan_list import ScanList
from octreview.scans.folder import Reading
from octreview.support.text import counted, joined


@dataclass(frozen=True)
class Typing:
    """This is a number or a text that the reader has begun, with the scan that they began it at."""

    index: int
    reading: Reading
    question: Question
    text: str


class Answering:
    """A key is matched to a question only when its turn comes, so a reader may type ahead of the disk."""

    def __init__(self, session: Session, scans: ScanList, on_screen: OnScreen, grader: Grader) -> None:
        self.changed = Event()
        self.field_wanted = Event()  # the keyboard belongs in the field of the number or text in focus
        self.focus = FormFocus(session, scans, on_screen)
        self.typing: Typing | None = None
        self._session = session
        self._scans = scans
        self._on_screen = on_screen
        self._grader = grader
        grader.reverted.connect(self._focus_on_topic)
        scans.current_changed.connect(self._keep_if_left)

    def press(self, key: str) -> None:
        """Take a key as `Question.keys` names it. Any other character begins a number or a text."""
        self._grader.in_turn(partial(self._press, key))

    def choose(self, answer: str) -> None:
        """Answer the question in focus, for the selected scans or else for the one on screen. Empty clears it."""
        self._grader.in_turn(partial(self._choose, answer))

    def go_on(self) -> None:
        """Save what has been typed, and go to the next question or the next scan."""
        self._grader.in_turn(self._go_on)

    def go_back(self) -> None:
        self._grader.in_turn(self._go_back)

    def focus_on(self, question: Question) -> None:
        self.keep_typed()
        self.focus.move_to(question)
        self.changed.emit()
        if question.type == AnswerType.TEXT:  # a number is measured first, with the viewer's keys
            self.field_wanted.emit()

    def toggle_eye(self) -> None:
        """Switch between grading the slice and the whole eye."""
        focus = self.focus
        if focus.can_grade_eye:
            focus.set_grades_eye(not focus.grades_eye)
            self.focus_on(next(question for question in focus.questions if question.is_diagnosis))

    def type(self, text: str) -> None:
        """Take what the field now holds."""
        question, shown = self.focus.question, self._on_screen.scan
        if self.typing:
            self.typing = replace(self.typing, text=text)
        elif question and shown:
            self.focus.move_to(question)
            self.typing = Typing(*shown, question, text)

    def drop_typed(self) -> None:
        self.typing = None
        self.changed.emit()

    def keep_typed(self) -> None:
        """Save a number or a text that the reader has left without Enter."""
        typing, self.typing = self.typing, None
        if typing is None:
            return
        try:
            answer = typing.question.parse(typing.text)
        except UserError as error:
            self._grader.failed.emit(f"{typing.question.text}: {error}")
            self.changed.emit()
            return
        edits = self._edits(typing.index, typing.reading, typing.question, answer)
        self._grader.store(edits, _saved_message(typing.question, answer), self.changed.emit, self.changed.emit)

    def _keep_if_left(self) -> None:
        """A number for the series can be finished at any of its slices."""
        typing, current = self.typing, self._scans.current
        if typing and current not in self._session.work.visits.members(typing.index, typing.question.asked_of):
            self.keep_typed()

    def _focus_on_topic(self, topic: Topic) -> None:
        question = self._session.work.form.by_item.get(topic.item)
        if question and topic.kind in ANSWER_KINDS:
            self.typing = None
            if question.is_diagnosis and not self._session.role.adjudicating:
                self.focus.set_grades_eye(question.item == EYE_DIAGNOSIS)
            self.focus.move_to(question, self._scans.current)
            self.changed.emit()
            if question.type == AnswerType.TEXT:
                self.field_wanted.emit()

    def _press(self, key: str) -> None:
        question = self.focus.question
        if question is None:
            return
        answers = {shortcut: answer for answer, shortcut in question.keys.items()}
        if key in answers:
            self._choose(answers[key])
        elif question.type in TYPED and len(key) == 1:
            self._append(question, key.lower())
        elif len(self.focus.questions) > 1:
            self._grader.drop_keys(f"{key} is no answer to this question.")

    def _append(self, question: Question, character: str) -> None:
        """A new number replaces the saved one, and a text goes on from it."""
        if self.typing:
            before = self.typing.text
        elif question.type == AnswerType.TEXT:
            before = self.focus.answer_to(question)
        else:
            before = ""
        self.type(before + character)
        self.changed.emit()
        self.field_wanted.emit()

    def _choose(self, choice: str) -> None:
        question = self.focus.question
        if question is None or (choice and choice not in question.keys):
            return
        self.typing = None
        if question.type == AnswerType.SEVERAL_CHOICES and choice in question.choices:
            self._answer(question, question.toggled(self.focus.answer_to(question), choice), stays=True)
        else:
            self._answer(question, choice, stays=not choice)

    def _go_on(self) -> None:
        question, index = self.focus.question, self._on_screen.index
        if question is None or index is None:
            return
        if self.typing and self.typing.question != question:  # another window has ruled its question out
            self.keep_typed()
        if self.typing is None:
            finished = sorted(self._scans.selected | {index})
            self._grader.save_now([], partial(self._move_on, question, finished, ""))
            return
        try:
            answer = question.parse(self.typing.text)
        except UserError as error:
            self._grader.drop_keys(str(error))
            self.field_wanted.emit()
            return
        self._answer(question, answer, stays=False)

    def _go_back(self) -> None:
        questions, question = self.focus.questions, self.focus.question
        if question:
            self.focus_on(questions[max(0, questions.index(question) - 1)])

    def _answer(self, question: Question, answer: str, stays: bool) -> None:
        index, reading = self._on_screen.index, self._on_screen.reading
        self.focus.move_to(question)
        if self._scans.selected:
            selected = sorted(self._scans.selected)
            self._grader.identify_now(selected, partial(self._save, question, answer, stays, len(selected)))
        elif index is None or reading is None or reading.problem:
            self._grader.drop_keys("There is no scan on screen to grade.")
        elif answer or self.focus.answer_to(question) or not stays:
            self._save(question, answer, stays, 1, {index: reading})

    def _save(self, question: Question, answer: str, stays: bool, wanted: int, readings: dict[int, Reading]) -> None:
        edits = [edit for index, reading in readings.items() for edit in self._edits(index, reading, question, answer)]
        answered = list(dict.fromkeys(edit.index for edit in edits if edit.reading))
        message = _saved_message(question, answer, len(answered), wanted - len(readings))
        typing, self.typing = self.typing, None

        def saved() -> None:
            if stays or self._scans.current not in answered:
                self._grader.said.emit(message)
            else:
                self._move_on(question, answered, message)
            if len(self.focus.questions) == 1 and question.type != AnswerType.SEVERAL_CHOICES:
                self._deselect()
            self.changed.emit()

        def refused() -> None:
            """What was typed stays in its field, to be given again."""
            if typing and self.focus.question == question and self._scans.current in answered:
                self.typing = typing
            self.changed.emit()

        self._grader.save_now(edits, saved, refused)

    def _edits(self, index: int, reading: Reading, question: Question, answer: str) -> list[Edit]:
        """Answers that the new one rules out are taken back with it, and come back if it is undone."""
        session = self._session
        form, reader = session.work.form, session.role.reader
        edits = [Edit(index, self.focus.topic(question), answer, reading)]
        if session.role.adjudicating or not any(other.asked_if for other in form.questions):
            return edits
        if question.asked_if and question not in questions_for(form, session.entries[index].work, reader):
            return []  # at one of several selected scans
        for member in session.work.visits.members(index, question.asked_of):
            for other in ruled_out(form, session.entries[member].work, reader, question, answer):
                edits.append(Edit(member, topic_of(other), ""))
        return edits

    def _move_on(self, question: Question, answered: list[int], message: str) -> None:
        focus = self.focus
        focus.pass_by(question)
        questions = focus.questions
        items = [other.item for other in questions]
        after = questions[items.index(question.item) + 1 :] if question.item in items else []
        # What has been settled for the series is not asked again at each of its slices.
        later = [other for other in after if other.asked_of.width <= question.asked_of.width or focus.is_open(other)]
        missing = [other for other in questions if focus.is_missing(other)]
        if later or missing:
            self._grader.said.emit(message if later else "This question needs an answer.")
            self.focus_on((later or missing)[0])
        else:
            self._deselect()
            scope = min((other.asked_of for other in questions or [question]), key=lambda scope: scope.width)
            self._leave(scope, answered, message)

    def _leave(self, scope: Scope, answered: list[int], message: str) -> None:
        """Go to what is read next. `scope` is the narrowest that the form has asked about here."""
        session, scans = self._session, self._scans
        say = self._grader.said.emit
        if not scans.reads_slices:
            unfinished = unfinished_in_visit(session, answered[0])
            if unfinished is not None:
                self.focus.start_over()
                scans.go_to(unfinished)
                say(message)
                return
            if self.focus.can_grade_eye and not self.focus.grades_eye:
                say(message)  # one slice has its grade, and the eye has yet to get one
                return
            scope = Scope.VISIT
        finished = {member for index in answered for member in session.work.visits.members(index, scope)}
        if scans.cursor not in finished:
            say(message)  # a slice beside the worklist's scan stays on screen, since that scan has yet to be read
        elif not move_past(session, scans, finished, scope):
            self._grader.drop_keys(joined(message, "End of the list."))
        else:
            self.focus.start_over()
            self.changed.emit()
            if len(answered) == 1 and ";" not in message:
                saved = message.removesuffix(".") or "That was all"
                message = f"{saved} for the previous {_noun(scope, len(finished))}."
            say(message)

    def _deselect(self) -> None:
        if self._scans.selected:
            self._scans.deselect()


def _noun(scope: Scope, scans: int) -> str:
    if scans == 1:
        return "scan"
    return "eye" if scope == Scope.VISIT else "series"


def _saved_message(question: Question, answer: str, answered: int = 1, left_out: int = 0) -> str:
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
