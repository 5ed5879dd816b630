"""A row of a grades file or an answers table becomes records, whichever release wrote it, or if a person typed it."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from octreview.domain.form import Form
from octreview.domain.question import Question
from octreview.errors import UserError, cause_of
from octreview.review.exchange.columns import ADJUDICATOR, topic_name
from octreview.review.exchange.packing import PACKED_RECORDS
from octreview.review.marks import Mark
from octreview.review.project.circumstances import parse_calls, parse_selection
from octreview.review.project.record import (
    FLAG,
    GRADE,
    NOTE,
    Kind,
    Record,
    Topic,
    is_revision_of,
    revision_of,
    topic_of,
)
from octreview.support.tables import Row

Parsed = TypeVar("Parsed")
YES = ("yes", "true", "1", "y", "x")
MARKS = TypeAdapter(dict[str, Mark])
QUESTION = TypeAdapter(Question)
REVISIONS = TypeAdapter(dict[str, str])


@dataclass(frozen=True)
class Offer:
    """A record that a file proposes, with how much the file knows about it."""

    record: Record
    is_dated: bool  # a row that was typed has no time
    has_revisions: bool  # files before release 0.4 have none
    is_edited: bool = False  # whether someone has changed the cell since the export
    content: bytes = b""  # of its attachment


class _OfferingRow:
    def __init__(self, row: Row, blank: Record) -> None:
        """`blank` is an empty record of the row's reader and scan."""
        self._place, self._blank = row.place, blank
        self._cells = defaultdict(str, row.cells)

    def _answer(self, topic: Topic, value: str) -> Record:
        cells = self._cells
        if cells["role"].lower() == ADJUDICATOR:
            topic = topic._replace(kind=Kind.ADJUDICATION)
        return replace(
            self._blank,
            topic=topic,
            value=value,
            blind=cells["blind"].lower() in YES,
            shown=parse_calls(cells["shown"]),
            selection=parse_selection(cells["worklist"]),
        )

    def _time(self, column: str) -> str:
        text = self._cells[column]
        if not text:
            return ""
        try:
            moment = datetime.fromisoformat(text)
        except ValueError as error:
            advice = "Write it as 2026-01-31T14:05:00+00:00, or leave it empty."
            raise UserError(f"{self._place}: {column} is {text!r}. {advice}") from error
        if moment.tzinfo is None:
            return moment.replace(tzinfo=UTC).isoformat()
        return text


class AnswerRow(_OfferingRow):
    def answer(self, question: Question) -> Offer:
        cells = self._cells
        revisions = cells["revisions"].split()
        typed = cells["answer"].upper() if question.is_diagnosis else cells["answer"]
        is_as_exported = bool(revisions) and is_revision_of(revisions[-1], typed)
        try:
            value = question.parse(typed, is_on_record=is_as_exported)
        except UserError as error:
            raise UserError(f"{self._place}, {question.code}: {error}") from error
        if cells["unit"] not in ("", question.unit):
            raise UserError(f"{self._place}: {question.code} is not measured in {cells['unit']}.")
        record = replace(self._answer(topic_of(question), value), question=question, proposed_by=cells["proposed_by"])
        return _offer(record, self._time("time"), revisions)


def question_of(row: Row, form: Form) -> Question:
    """An exported row brings its own question. A typed one names a question of this project's form."""
    name, item = row.cells["question"], row.cells.get("question_id", "")
    if row.cells.get("definition"):
        question = _parsed(row.place, "definition", row.cells["definition"], QUESTION)
        if name.lower() not in (question.code, question.item) or item not in ("", question.item):
            raise UserError(f"{row.place}: the definition is not that of {name!r}. Leave it empty in a typed row.")
        return question
    known = form.by_item | form.by_code | {question.text.lower(): question for question in form.questions}
    if item and item not in form.by_item:
        raise UserError(f"{row.place}: {item} is no question of this project's form, and the row has no definition.")
    if not item and name.lower() not in known:
        raise UserError(f"{row.place}: {name!r} is none of this project's questions: {', '.join(form.by_code)}.")
    return known[item or name.lower()]


class GradesRow(_OfferingRow):
    def __init__(self, row: Row, blank: Record) -> None:
        super().__init__(row, blank)
        self._revisions = self._json("revisions", REVISIONS)

    def grade(self, classes: set[str]) -> Offer:
        cells = self._cells
        value = cells["grade"].upper()
        # A digest shows that octreview wrote the row, so an unknown class there is no slip of the hand.
        if value and value not in classes and not cells["digest"]:
            raise UserError(f"{self._place}: {cells['grade']!r} is none of {', '.join(sorted(classes))}.")
        return self._offer(self._answer(GRADE, value), self._time("time"))

    def annotations(self, topics_here: list[Topic]) -> list[Offer]:
        """A topic that the row leaves empty is offered as taken back, if the row or this project knows the topic."""
        marks = [name.removeprefix("mark ") for name in self._revisions if name.startswith("mark ")]
        values = dict.fromkeys([FLAG, NOTE, *topics_here, *(Topic(Kind.MARK, mark) for mark in marks)], "")
        if self._cells["flag"].lower() in YES:
            values[FLAG] = "yes"
        values[NOTE] = self._cells["note"]
        for name, mark in self._json("marks", MARKS).items():
            values[Topic(Kind.MARK, name)] = mark.model_dump_json()
        time = self._time("annotated")
        return [
            self._offer(replace(self._blank, topic=topic, value=value), time)
            for topic, value in values.items()
            if value or not self._revisions or topic_name(topic) in self._revisions
        ]

    def more(self) -> list[Offer]:
        return [
            Offer(packed.unpacked(self._blank), is_dated=True, has_revisions=True, content=packed.content)
            for packed in _parsed(self._place, "column more", self._cells["more"] or "[]", PACKED_RECORDS)
        ]

    def _offer(self, record: Record, time: str) -> Offer:
        return _offer(record, time, self._revisions.get(topic_name(record.topic), "").split())

    def _json(self, column: str, adapter: TypeAdapter) -> dict:
        return _parsed(self._place, column, self._cells[column] or "{}", adapter)


def _offer(record: Record, time: str, revisions: list[str]) -> Offer:
    record = replace(record, time=time or record.time)
    has_revisions = bool(revisions)
    is_edited = has_revisions and not is_revision_of(revisions[-1], record.value)
    if not revisions:
        revisions = [revision_of(record.time, record.value)]
    elif is_edited:
        revisions = [*revisions, revision_of(revisions[-1], record.value)]
    record = replace(record, imported_as=revisions[-1], replaces=tuple(revisions[:-1]))
    return Offer(record, bool(time), has_revisions, is_edited)


def _parsed(place: str, name: str, text: str, adapter: TypeAdapter[Parsed]) -> Parsed:
    try:
        return adapter.validate_json(text)
    except ValidationError as error:
        raise UserError(f"{place}: the {name} cannot be read ({cause_of(error)}).") from error
