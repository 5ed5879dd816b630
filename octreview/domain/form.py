"""A form is the questions that a project's readers answer, in order."""

from collections.abc import Callable
from functools import cached_property

from pydantic import Field, field_validator

from octreview.domain.classes import DEFAULT_CLASSES
from octreview.domain.question import DIAGNOSIS, Frozen, Line, Question, Scope, diagnosis_question
from octreview.domain.vocabulary import Vocabulary

MOST_QUESTIONS = 60


class Form(Frozen):
    name: Line = Field(default="", max_length=80)
    questions: tuple[Question, ...]

    @field_validator("questions")
    @classmethod
    def _link_questions(cls, questions: tuple[Question, ...]) -> tuple[Question, ...]:
        if not 1 <= len(questions) <= MOST_QUESTIONS:
            raise ValueError(f"a form has between 1 and {MOST_QUESTIONS} questions")
        earlier: dict[str, Question] = {}
        for question in questions:
            if question.code in earlier:
                raise ValueError(f"two questions have the code {question.code}")
            earlier[question.code] = question.changed(follows=_followed_item(question, earlier))
        return tuple(earlier.values())

    @cached_property
    def by_code(self) -> dict[str, Question]:
        return {question.code: question for question in self.questions}

    @property
    def diagnosis(self) -> Question | None:
        return self.by_code.get(DIAGNOSIS)

    @cached_property
    def eye_diagnosis(self) -> Question | None:
        """A diagnosis that is asked of each slice can also be given for the whole eye."""
        return self.diagnosis.changed(asked_of=Scope.VISIT) if self.diagnosis else None

    @cached_property
    def by_item(self) -> dict[str, Question]:
        return {question.item: question for question in (self.eye_diagnosis, *self.questions) if question}

    @cached_property
    def asks_of_visit(self) -> bool:
        return any(question.asked_of == Scope.VISIT for question in self.questions)

    @cached_property
    def narrowest_scope(self) -> Scope:
        return min((question.asked_of for question in self.questions), key=lambda scope: scope.width)

    @property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.diagnosis.choices) if self.diagnosis else Vocabulary()

    def with_vocabulary(self, vocabulary: Vocabulary) -> "Form":
        """Return the form with these classes. One that asks for no diagnosis gains that as its last question."""
        if self.diagnosis:
            diagnosis = self.diagnosis.changed(choices=vocabulary.classes)
        else:
            diagnosis = diagnosis_question(vocabulary.classes)
        return Form(name=self.name, questions=tuple((self.by_code | {DIAGNOSIS: diagnosis}).values()))

    def asked(self, answer_to: Callable[[Question], str]) -> list[Question]:
        """Return the questions that apply, given the answers so far."""
        asked: dict[str, Question] = {}
        for question in self.questions:
            condition = question.asked_if
            followed = asked.get(condition.question) if condition else None
            if condition is None or (followed and condition.is_met_by(answer_to(followed))):
                asked[question.code] = question
        return list(asked.values())


def _followed_item(question: Question, earlier: dict[str, Question]) -> str:
    condition = question.asked_if
    if condition is None:
        return ""
    followed = earlier.get(condition.question)
    if followed is None:
        raise ValueError(f"{question.code} depends on {condition.question!r}, which is no earlier question")
    if followed.asked_of.width < question.asked_of.width:
        raise ValueError(
            f"{question.code} is asked once a {question.asked_of}, "
            f"so it cannot depend on {followed.code}, which is asked of each {followed.asked_of}"
        )
    for answer in condition.answers:
        if answer not in followed.keys:
            raise ValueError(f"{question.code} depends on {answer!r}, which is no choice of {followed.code}")
    return followed.item


DEFAULT_FORM = Form(name="Four classes", questions=(diagnosis_question(DEFAULT_CLASSES),))
