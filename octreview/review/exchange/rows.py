"""A row of a grades file or an answers table becomes records, whichever release wrote it, or if a person typed it."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from octreview.domain.form import Form
from octreview.domain.question import Question, plain_wording
from octreview.errors import UserError, cause_of
from octreview.review.exchange.columns import ADJUDICATOR, topic_name
from octreview.review.exchange.packing import EXPORTED_ANSWER, PACKED_RECORDS, ExportedAnswer, eye_grade_in
from octreview.review.exchange.spreadsheets import LONGEST_CELL, is_rewritten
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
from octreview.support.tables import YES, Row

Parsed = TypeVar("Parsed")
MARKS = TypeAdapter(dict[str, Mark])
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


@dataclass(frozen=True)
class Asked:
    """This is what a row of an answers table is about."""

    question: Question
    exported: ExportedAnswer | None = None  # none in a typed row


class AnswerRow(_OfferingRow):
    def answer(self, asked: Asked) -> Offer:
        cells, question, exported = self._cells, asked.question, asked.exported
        typed = cells["answer"]
        # An answer on record may date from other choices or limits, and so is not checked against them.
        is_as_exported = exported is not None and is_rewritten(typed, exported.answer)
        try:
            value = question.parse(exported.answer if exported and is_as_exported else typed, is_as_exported)
        except UserError as error:
            raise UserError(f"{self._place}, {question.code}: {error}") from error
        if not is_as_exported and cells["unit"] not in ("", question.unit):
            raise UserError(f"{self._place}: {question.code} is not measured in {cells['unit']}.")
        record = replace(self._answer(topic_of(question), value), question=question, proposed_by=cells["proposed_by"])
        return _offer(record, self._time("time"), list(exported.revisions) if exported else [])


def read_question(row: Row, form: Form) -> Asked:
    """An exported row brings its own question, and gets back a reader's name such as 007 that has lost its zeros."""
    cells = row.cells
    if not cells["question"]:
        raise UserError(f"{row.place}: the question is missing.")
    if not cells.get("exported"):
        return Asked(_question_in_form(row, form))
    exported = _parsed(row.place, "column exported", cells["exported"], EXPORTED_ANSWER)
    question = exported.question
    is_named = cells["question"].lower() in (question.short_name, question.item)
    if not is_named or cells.get("question_id", "") not in ("", question.item):
        advice = "In a row that you have copied for another question, empty question_id and exported."
        raise UserError(f"{row.place}: this row was exported for {question.short_name}. {advice}")
    if is_rewritten(cells["reader"], exported.reader):
        cells["reader"] = exported.reader
    return Asked(question, exported)


def _question_in_form(row: Row, form: Form) -> Question:
    name, item = row.cells["question"], row.cells.get("question_id", "")
    by_text = {plain_wording(question.text): question for question in form.questions}
    question = (by_text | form.by_code | form.by_item).get(plain_wording(name))
    if question is None:
        raise UserError(f"{row.place}: {name!r} is none of this project's questions: {', '.join(form.by_code)}.")
    if item not in ("", question.item):
        raise UserError(f"{row.place}: {item} is not this project's version of the question {name}.")
    return question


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
        text = self._cells["more"]
        if len(text) == LONGEST_CELL and not text.endswith("]"):
            raise UserError(f"{self._place}: a spreadsheet has cut the column more short. Merge the file as exported.")
        records = _parsed(self._place, "column more", text or "[]", PACKED_RECORDS)
        eye_grade = self._cells["eye_grade"].upper()
        if eye_grade and not is_rewritten(eye_grade, eye_grade_in(records)):
            raise UserError(f"{self._place}: eye_grade cannot be changed in this file. Use a table of answers.")
        return [
            Offer(packed.unpacked(self._blank), is_dated=True, has_revisions=True, content=packed.content)
            for packed in records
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
        record = replace(record, blind=False)  # nobody knows what was in sight
    record = replace(record, imported_as=revisions[-1], replaces=tuple(revisions[:-1]))
    return Offer(record, bool(time), has_revisions, is_edited)


def _parsed(place: str, name: str, text: str, adapter: TypeAdapter[Parsed]) -> Parsed:
    try:
        return adapter.validate_json(text)
    except ValidationError as error:
        raise UserError(f"{place}: the {name} cannot be read ({cause_of(error)}).") from error
