"""Two columns hold JSON that only a merge reads: `more` in a grades file, and `exported` in an answers table."""

import base64
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Self

from pydantic import Field, TypeAdapter, field_validator, model_validator

from octreview.domain.question import EYE_DIAGNOSIS, Frozen, Question
from octreview.review.exchange.columns import has_own_column
from octreview.review.project.circumstances import calls_in_words, parse_calls, parse_selection, selection_in_words
from octreview.review.project.record import (
    ANSWER_KINDS,
    Kind,
    Record,
    Scope,
    Topic,
    attachment_digest,
    is_revision_of,
    revisions_in,
    topic_of,
)


class ExportedAnswer(Frozen):
    """It is an answer as the export wrote it, in a form that no spreadsheet takes for a number or a date."""

    reader: str
    answer: str
    revisions: tuple[str, ...] = Field(min_length=1)
    question: Question


class PackedRecord(Frozen):
    """It is one of a row's records that have no column of their own."""

    kind: Kind
    item: str = ""
    scope: Scope = Scope.SCAN
    value: str = ""
    time: str
    revisions: tuple[str, ...] = Field(min_length=1)
    blind: bool = False
    shown: str = ""
    worklist: str = ""
    proposed_by: str = ""
    question: Question | None = None
    attachment: str = ""  # the content itself, in base64

    @field_validator("time")
    @classmethod
    def _is_a_moment(cls, time: str) -> str:
        if datetime.fromisoformat(time).tzinfo is None:
            raise ValueError("it has no time zone")
        return time

    @model_validator(mode="after")
    def _is_as_it_was_written(self) -> Self:
        """Nothing here is meant to be edited, and whatever reads such a value relies on its form."""
        if has_own_column(self.topic):
            raise ValueError(f"that {self.kind} has a column of its own")
        if self.kind in ANSWER_KINDS and (self.question is None or topic_of(self.question, self.kind) != self.topic):
            raise ValueError("an answer does not fit its question")
        if not is_revision_of(self.revisions[-1], self.value + attachment_digest(self.content)):
            raise ValueError("it has been changed since the export")
        return self

    @classmethod
    def of(cls, record: Record, history: Sequence[Record], content: bytes) -> "PackedRecord":
        return cls(
            kind=record.topic.kind,
            item=record.topic.item,
            scope=record.topic.scope,
            value=record.value,
            time=record.time,
            revisions=tuple(revisions_in(history, record.slot)),
            blind=record.blind,
            shown=calls_in_words(record.shown),
            worklist=selection_in_words(record.selection),
            proposed_by=record.proposed_by,
            question=record.asked if record.topic.kind in ANSWER_KINDS else None,
            attachment=base64.b64encode(content).decode(),
        )

    @property
    def topic(self) -> Topic:
        return Topic(self.kind, self.item, self.scope)

    @property
    def content(self) -> bytes:
        return base64.b64decode(self.attachment, validate=True)

    def unpacked(self, blank: Record) -> Record:
        """`blank` is an empty record of the row's reader and scan."""
        return replace(
            blank,
            topic=self.topic,
            value=self.value,
            attachment=attachment_digest(self.content),
            proposed_by=self.proposed_by,
            question=self.question,
            time=self.time,
            blind=self.blind,
            shown=parse_calls(self.shown),
            selection=parse_selection(self.worklist),
            imported_as=self.revisions[-1],
            replaces=self.revisions[:-1],
        )


def eye_grade_in(records: Sequence[PackedRecord]) -> str:
    """A grades file repeats this in a column, for people to read."""
    return next(
        (record.value for record in records if record.kind in ANSWER_KINDS and record.item == EYE_DIAGNOSIS), ""
    )


PACKED_RECORDS = TypeAdapter(list[PackedRecord])
EXPORTED_ANSWER = TypeAdapter(ExportedAnswer)
