"""A question is one thing that a grading form asks of a slice, a series or a visit."""

import hashlib
import json
import re
from enum import StrEnum
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from octreview.domain.vocabulary import CHOICE_KEYS, DIGITS, LONGEST_CLASS, MOST_CLASSES, OTHER, UNGRADABLE, Vocabulary
from octreview.errors import UserError

DIAGNOSIS = "diagnosis"  # the code of the question whose answer is a grade
EYE_DIAGNOSIS = "eye_diagnosis"  # the same question, asked of a visit
YES, NO = "yes", "no"
NONE_OF_THESE = "none of these"
CANNOT_GRADE = "cannot grade"  # how UNGRADABLE is worded, for any question but the diagnosis
SEPARATOR = "; "  # between several choices
LONGEST_TEXT_ANSWER = 2000
NUMBER = re.compile(r"[-+]?([0-9]{1,12}([.,][0-9]{0,12})?|[.,][0-9]{1,12})")
GROUPED_DIGITS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")  # 1,250 could be either of two numbers

Line = Annotated[str, AfterValidator(lambda text: " ".join(text.split()))]


class Scope(StrEnum):
    """It says what a question or a record is about."""

    SCAN = "slice"
    SERIES = "series"
    VISIT = "visit"

    @property
    def width(self) -> int:
        return list(Scope).index(self)


class AnswerType(StrEnum):
    ONE_CHOICE = "one-choice"
    SEVERAL_CHOICES = "several-choices"
    YES_NO = "yes-no"
    SCALE = "scale"
    NUMBER = "number"
    TEXT = "text"


LISTS_CHOICES = (AnswerType.ONE_CHOICE, AnswerType.SEVERAL_CHOICES, AnswerType.SCALE)
TYPED = (AnswerType.NUMBER, AnswerType.TEXT)
TAKES_ONE_CHOICE = (AnswerType.ONE_CHOICE, AnswerType.YES_NO, AnswerType.SCALE)


class Frozen(BaseModel):
    """A misspelt key is an error, not a silent default."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)


class Condition(Frozen):
    """It holds if an earlier question has any of these answers."""

    question: str  # its code
    answers: tuple[Line, ...] = Field(min_length=1)

    def is_met_by(self, answer: str) -> bool:
        return answer in self.answers or any(choice in self.answers for choice in answer.split(SEPARATOR))


class Question(Frozen):
    code: str = Field(pattern=r"^[a-z][a-z0-9_]{0,39}$")
    text: Line = Field(max_length=120)
    type: AnswerType
    asked_of: Scope = Scope.SCAN
    required: bool = False
    choices: tuple[Line, ...] = ()  # a scale's run from the least to the most
    unit: Line = Field(default="", max_length=20)
    minimum: float | None = None
    maximum: float | None = None
    tolerance: float = Field(default=0, ge=0)  # numbers that differ by no more than this need no adjudication
    help: Line = Field(default="", max_length=600)
    asked_if: Condition | None = None
    first_text: Line = Field(default="", max_length=120)  # if the wording has since changed but the meaning has not
    follows: str = Field(default="", max_length=60)  # the `item` of the question in `asked_if`, which the form fills in

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        if not self.text:
            raise ValueError("it has no text")
        if self.code == EYE_DIAGNOSIS:
            raise ValueError(f"the code {EYE_DIAGNOSIS} is taken; ask {DIAGNOSIS} of the visit instead")
        if self.is_diagnosis:
            self._check_diagnosis()
        if self.type in LISTS_CHOICES:
            self._check_choices()
        elif self.choices:
            raise ValueError(f"a {self.type} question has no choices")
        is_measured = self.unit or self.tolerance or self.minimum is not None or self.maximum is not None
        if is_measured and self.type != AnswerType.NUMBER:
            raise ValueError("only a number has a unit, limits or a tolerance")
        if self.minimum is not None and self.maximum is not None and self.minimum >= self.maximum:
            raise ValueError("the minimum must be under the maximum")
        return self

    def _check_diagnosis(self) -> None:
        """Every project's grades mean the same, so nothing that could change their meaning may vary."""
        is_plain = self.type == AnswerType.ONE_CHOICE and self.text.lower() == DIAGNOSIS and not self.asked_if
        if not is_plain or self.asked_of == Scope.SERIES:
            raise ValueError("the diagnosis is one choice with the text Diagnosis, always asked of a slice or a visit")
        if any(choice != choice.upper() or choice == OTHER for choice in self.choices):
            raise ValueError(f"the classes of the diagnosis are in capitals, and {OTHER} is added by itself")

    def _check_choices(self) -> None:
        # An earlier release's project may hold grades of more classes than there are keys.
        if len(self.choices) < 2 or (len(self.choices) > MOST_CLASSES and not self.is_diagnosis):
            raise ValueError(f"give between 2 and {MOST_CLASSES} choices")
        if self.type == AnswerType.SEVERAL_CHOICES and len(self.choices) >= MOST_CLASSES:
            raise ValueError(f"give fewer than {MOST_CLASSES} choices")
        taken = {"", UNGRADABLE, CANNOT_GRADE.upper()}
        if self.type == AnswerType.SEVERAL_CHOICES:
            taken.add(NONE_OF_THESE.upper())
        for choice in self.choices:
            if choice.upper() in taken:
                raise ValueError(f"the choice {choice!r} is empty, given twice, or offered by itself")
            if len(choice) > LONGEST_CLASS or (";" in choice and not self.is_diagnosis):
                raise ValueError(f"a choice has at most {LONGEST_CLASS} characters and no semicolon")
            taken.add(choice.upper())

    def changed(self, **fields: Any) -> "Question":
        return Question.model_validate(self.model_dump() | fields)

    @property
    def is_diagnosis(self) -> bool:
        return self.code == DIAGNOSIS

    @property
    def may_be_negative(self) -> bool:
        return self.type == AnswerType.NUMBER and (self.minimum is None or self.minimum < 0)

    @cached_property
    def item(self) -> str:
        """Answers are stored under this name, which changes with anything that could change what they mean.

        One choice is stored in its own words, and so means the same beside any others. A step of a scale, or a choice
        that was left unticked, does not.
        """
        if self.is_diagnosis:
            return DIAGNOSIS if self.asked_of == Scope.SCAN else EYE_DIAGNOSIS
        choices = {AnswerType.SCALE: self.choices, AnswerType.SEVERAL_CHOICES: sorted(self.choices)}.get(self.type)
        condition = [self.follows, sorted(self.asked_if.answers)] if self.asked_if else None
        wording = plain_wording(self.first_text or self.text)
        meaning = json.dumps([wording, self.type, self.asked_of, self.unit, choices, condition])
        return f"{self.code}@{hashlib.sha256(meaning.encode()).hexdigest()[:8]}"

    @property
    def short_name(self) -> str:
        """It is the item without its version."""
        return self.item.partition("@")[0]

    @property
    def title(self) -> str:
        if self.item == EYE_DIAGNOSIS:
            return "Diagnosis of the eye"
        return f"{self.text} ({self.unit})" if self.unit else self.text

    @cached_property
    def keys(self) -> dict[str, str]:
        """Give the key for each answer that can be chosen."""
        if self.is_diagnosis:
            return Vocabulary(self.choices).keys
        choices = (YES, NO) if self.type == AnswerType.YES_NO else self.choices
        keys = dict.fromkeys(choices, "")
        if self.type == AnswerType.SEVERAL_CHOICES:
            keys.update(zip(choices, (key for key in CHOICE_KEYS if key != "0"), strict=False))
            keys[NONE_OF_THESE] = "0"
        elif self.type == AnswerType.SCALE and set(choices) <= set(DIGITS):
            keys.update(zip(choices, choices, strict=True))
        else:
            keys.update(zip(choices, CHOICE_KEYS, strict=False))
        if self.type != AnswerType.TEXT:
            keys[UNGRADABLE] = "U"
        return keys

    def ticked(self, answer: str) -> list[str]:
        """Return the choices that an answer is made of."""
        if not answer:
            return []
        return answer.split(SEPARATOR) if self.type == AnswerType.SEVERAL_CHOICES else [answer]

    def toggled(self, answer: str, choice: str) -> str:
        """Return an answer of several choices with one more ticked, or one fewer."""
        if choice not in self.choices:
            return choice
        ticked = {*self.ticked(answer)} ^ {choice}
        return SEPARATOR.join(sorted(ticked.intersection(self.choices)))

    def in_words(self, answer: str) -> str:
        if answer == UNGRADABLE and not self.is_diagnosis and self.type != AnswerType.TEXT:
            return CANNOT_GRADE
        return f"{answer} {self.unit}" if answer and self.unit else answer

    def parse(self, typed: str, is_on_record: bool = False) -> str:
        """Return an answer as it is stored. One that `is_on_record` may date from other choices or limits."""
        text = typed.strip()
        if self.type == AnswerType.TEXT and len(text) > LONGEST_TEXT_ANSWER:
            raise UserError(f"An answer can have at most {LONGEST_TEXT_ANSWER:,} characters.")
        if self.type == AnswerType.TEXT or not text:
            return text
        spellings = {answer.upper(): answer for answer in self.keys} | {CANNOT_GRADE.upper(): UNGRADABLE}
        if is_on_record and self.type == AnswerType.ONE_CHOICE:
            return text
        if text.upper() in spellings:
            return spellings[text.upper()]
        if self.type == AnswerType.NUMBER and text.upper() == self.keys[UNGRADABLE]:
            return UNGRADABLE
        if self.type == AnswerType.NUMBER:
            return self._parse_number(text, check_limits=not is_on_record)
        parts = {spellings.get(part.strip().upper(), "") for part in text.split(";")}
        if self.type == AnswerType.SEVERAL_CHOICES and parts <= set(self.choices):
            return SEPARATOR.join(sorted(parts))
        raise UserError(f"{text[:60]!r} is none of {', '.join(map(self.in_words, self.keys))}.")

    def _parse_number(self, text: str, check_limits: bool) -> str:
        number = parse_number(text.removesuffix(self.unit).strip())
        if check_limits and self.minimum is not None and number < self.minimum:
            raise UserError(f"Give at least {self.in_words(number_as_answer(self.minimum))}.")
        if check_limits and self.maximum is not None and number > self.maximum:
            raise UserError(f"Give at most {self.in_words(number_as_answer(self.maximum))}.")
        return number_as_answer(number)

    def consensus(self, answers: list[str]) -> str:
        """Return the answer on which these all agree, or the mean of numbers that lie within the tolerance."""
        if len({answer.upper() for answer in answers}) == 1:
            return answers[0]
        if self.type != AnswerType.NUMBER or UNGRADABLE in answers:
            return ""
        numbers = [float(answer) for answer in answers]
        if round(max(numbers) - min(numbers), 9) > self.tolerance:
            return ""
        return number_as_answer(sum(numbers) / len(numbers))


def plain_wording(text: str) -> str:
    """Letter case, spacing and a closing mark are no part of a question's meaning."""
    return " ".join(text.split()).casefold().rstrip("?.: ")


def parse_number(digits: str) -> float:
    """The decimal mark may be a point or a comma."""
    if GROUPED_DIGITS.fullmatch(digits):
        raise UserError(f"Write {digits} without its comma, or with a decimal point.")
    if not NUMBER.fullmatch(digits):
        raise UserError(f"{digits[:60]!r} is not a number.")
    return float(digits.replace(",", "."))


def number_as_answer(number: float) -> str:
    """Equal numbers get the same text."""
    return f"{round(number, 6) + 0.0:.6f}".rstrip("0").rstrip(".")


def diagnosis_question(classes: tuple[str, ...], asked_of: Scope = Scope.SCAN) -> Question:
    return Question(
        code=DIAGNOSIS, text="Diagnosis", type=AnswerType.ONE_CHOICE, asked_of=asked_of, required=True, choices=classes
    )
