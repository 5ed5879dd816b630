"""A row of a grades file becomes records, whether this release wrote it, an earlier one did, or a person typed it."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from pydantic import TypeAdapter, ValidationError

from octreview.errors import UserError, cause_of
from octreview.review.exchange.columns import ADJUDICATOR, topic_name
from octreview.review.marks import Mark
from octreview.review.project.circumstances import parse_calls, parse_selection
from octreview.review.project.record import (
    ADJUDICATION,
    FLAG,
    GRADE,
    NOTE,
    Kind,
    Record,
    Topic,
    is_revision_of,
    revision_of,
)
from octreview.support.tables import Row

YES = ("yes", "true", "1", "y", "x")
MARKS = TypeAdapter(dict[str, Mark])
REVISIONS = TypeAdapter(dict[str, str])


@dataclass(frozen=True)
class Offer:
    """A record that a file proposes, with how much the file knows about it."""

    record: Record
    is_dated: bool  # a row that was typed has no time
    has_revisions: bool  # files before release 0.4 have none


class GradesRow:
    def __init__(self, row: Row, blank: Record) -> None:
        """`blank` is an empty record of the row's reader and scan."""
        self._place, self._blank = row.place, blank
        self._cells = defaultdict(str, row.cells)
        self._revisions = self._json("revisions", REVISIONS)

    def grade(self, classes: set[str]) -> Offer:
        cells = self._cells
        value = cells["grade"].upper()
        # A digest shows that octreview wrote the row, so an unknown class there is no slip of the hand.
        if value and value not in classes and not cells["digest"]:
            raise UserError(f"{self._place}: {cells['grade']!r} is none of {', '.join(sorted(classes))}.")
        record = replace(
            self._blank,
            topic=ADJUDICATION if cells["role"].lower() == ADJUDICATOR else GRADE,
            value=value,
            blind=cells["blind"].lower() in YES,
            shown=parse_calls(cells["shown"]),
            selection=parse_selection(cells["worklist"]),
        )
        return self._offer(record, self._time("time"))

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

    def _offer(self, record: Record, time: str) -> Offer:
        record = replace(record, time=time or record.time)
        revisions = self._revisions.get(topic_name(record.topic), "").split()
        has_revisions = bool(revisions)
        if not revisions:
            revisions.append(revision_of(record.time, record.value))
        elif not is_revision_of(revisions[-1], record.value):  # someone has changed the cell since the export
            revisions.append(revision_of(revisions[-1], record.value))
        record = replace(record, imported_as=revisions[-1], replaces=tuple(revisions[:-1]))
        return Offer(record, bool(time), has_revisions)

    def _json(self, column: str, adapter: TypeAdapter) -> dict:
        try:
            return adapter.validate_json(self._cells[column] or "{}")
        except ValidationError as error:
            raise UserError(f"{self._place}: the {column} cannot be read ({cause_of(error)}).") from error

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
