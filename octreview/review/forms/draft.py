"""A draft is a form that is being made, and may be unfinished or contradict itself."""

import re
import unicodedata
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

from octreview.domain.classes import DEFAULT_CLASSES
from octreview.domain.form import Form
from octreview.domain.question import (
    DIAGNOSIS,
    EYE_DIAGNOSIS,
    LISTS_CHOICES,
    NO,
    NONE_OF_THESE,
    YES,
    AnswerType,
    Question,
    Scope,
    diagnosis_question,
    number_as_answer,
    parse_number,
    plain_wording,
)
from octreview.domain.vocabulary import UNGRADABLE
from octreview.errors import UserError
from octreview.review.forms.files import form_from

LONGEST_MADE_CODE = 30


@dataclass(eq=False)
class QuestionDraft:
    """It keeps what was typed for every type of answer, so trying another type loses nothing."""

    text: str = ""
    code: str = ""  # if empty, it is made from the text
    type: AnswerType = AnswerType.YES_NO
    asked_of: Scope = Scope.SCAN
    required: bool = True
    choices: list[str] = field(default_factory=list)
    unit: str = ""
    minimum: str = "0"
    maximum: str = ""
    tolerance: str = ""
    help: str = ""
    depends_on: "QuestionDraft | None" = None
    asked_after: list[str] = field(default_factory=list)  # these answers to that question
    source: Question | None = None  # the question as it was opened
    means_the_same: bool = False  # as its source, though it has been reworded

    @classmethod
    def of(cls, question: Question) -> "QuestionDraft":
        return cls(
            text=question.text,
            code=question.code,
            type=question.type,
            asked_of=question.asked_of,
            required=question.required,
            choices=list(question.choices),
            unit=question.unit,
            minimum=_as_typed(question.minimum),
            maximum=_as_typed(question.maximum),
            tolerance=_as_typed(question.tolerance or None),
            help=question.help,
            asked_after=list(question.asked_if.answers) if question.asked_if else [],
            source=question,
        )

    @property
    def is_diagnosis(self) -> bool:
        return self.source is not None and self.source.is_diagnosis

    @property
    def is_reworded(self) -> bool:
        return self.source is not None and plain_wording(self.text) != plain_wording(self.source.text)

    @property
    def tidy_choices(self) -> list[str]:
        choices = [" ".join(choice.split()) for choice in self.choices if choice.strip()]
        return [choice.upper() for choice in choices] if self.is_diagnosis else choices

    @property
    def answers(self) -> list[str]:
        """A later question can depend on any of these."""
        if self.type == AnswerType.YES_NO:
            return [YES, NO, UNGRADABLE]
        if self.type == AnswerType.SEVERAL_CHOICES:
            return [*self.tidy_choices, NONE_OF_THESE, UNGRADABLE]
        return [*self.tidy_choices, UNGRADABLE] if self.type in LISTS_CHOICES else []

    def fields(self) -> dict[str, Any]:
        """Return its table in a form's file, less the code and the condition."""
        fields: dict[str, Any] = {
            name: getattr(self, name) for name in ("text", "type", "asked_of", "required", "help")
        }
        if self.type in LISTS_CHOICES:
            fields["choices"] = self.tidy_choices
        if self.type == AnswerType.NUMBER:
            numbers = {"minimum": self.minimum, "maximum": self.maximum, "tolerance": self.tolerance}
            fields |= {name: parse_number(typed.strip()) for name, typed in numbers.items() if typed.strip()}
            fields["unit"] = self.unit
        if self.source and not self.is_reworded:
            fields["first_text"] = self.source.first_text
        elif self.source and self.means_the_same:
            fields["first_text"] = self.source.first_text or self.source.text
        return fields


class FormDraft:
    def __init__(self, form: Form) -> None:
        self.name = form.name
        self.questions = [QuestionDraft.of(question) for question in form.questions]
        by_code = {draft.code: draft for draft in self.questions}
        for draft, question in zip(self.questions, form.questions, strict=True):
            if question.asked_if:
                draft.depends_on = by_code[question.asked_if.question]

    @property
    def has_diagnosis(self) -> bool:
        return any(draft.is_diagnosis for draft in self.questions)

    def add(self, place: int) -> None:
        """A new question is asked of the same as the one before it."""
        asked_of = self.questions[place - 1].asked_of if place else Scope.SCAN
        self.questions.insert(place, QuestionDraft(asked_of=asked_of))

    def add_diagnosis(self, place: int) -> None:
        self.questions.insert(place, QuestionDraft.of(diagnosis_question(DEFAULT_CLASSES)))

    def add_copy(self, place: int) -> None:
        """Copy the question before this place."""
        original = self.questions[place - 1]
        self.questions.insert(place, replace(original, code="", source=None))

    def remove(self, place: int) -> None:
        """Questions that depended on it are then asked whenever it was."""
        removed = self.questions.pop(place)
        for draft in self.questions:
            if draft.depends_on is removed:
                draft.depends_on = removed.depends_on
                draft.asked_after = removed.asked_after

    def move(self, place: int, new_place: int) -> None:
        self.questions.insert(new_place, self.questions.pop(place))

    def codes(self) -> dict[QuestionDraft, str]:
        codes = {draft: draft.code.strip() for draft in self.questions}
        for draft in self.questions:
            if not codes[draft]:
                codes[draft] = _code_for(draft.text, taken={DIAGNOSIS, EYE_DIAGNOSIS, *codes.values()})
        return codes

    def form(self) -> Form:
        """Raise a `UserError` that names the first fault, if there is one."""
        codes = self.codes()
        questions = []
        for number, draft in enumerate(self.questions, 1):
            try:
                questions.append({"code": codes[draft]} | draft.fields() | _condition(draft, codes))
            except UserError as error:
                raise UserError(f"In question {number}: {error}") from error
        return form_from({"name": self.name, "questions": questions})


def _condition(draft: QuestionDraft, codes: dict[QuestionDraft, str]) -> dict[str, Any]:
    if draft.depends_on is None:
        return {}
    if not draft.asked_after:
        raise UserError("tick the answers after which it is asked.")
    return {"asked_if": {"question": codes[draft.depends_on], "answers": draft.asked_after}}


def _code_for(text: str, taken: set[str]) -> str:
    letters = unicodedata.normalize("NFKD", text.lower()).encode("ascii", "ignore").decode()
    words = "_".join(re.findall(r"[a-z0-9]+", letters))
    code = words.lstrip("0123456789_")[:LONGEST_MADE_CODE].rstrip("_") or "question"
    if code not in taken:
        return code
    return next(f"{code}_{number}" for number in count(2) if f"{code}_{number}" not in taken)


def _as_typed(number: float | None) -> str:
    return "" if number is None else number_as_answer(number)
