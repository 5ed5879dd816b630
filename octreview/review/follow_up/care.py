"""Readers enter an eye's injections and visual acuities, each for one day."""

import datetime
import json
from collections.abc import Iterable
from typing import NamedTuple

from octreview.errors import UserError
from octreview.review.follow_up.acuity import parse_acuity
from octreview.review.project.record import Kind, Record, Scope, Topic, Work

DRUGS = (
    "aflibercept",  # before its doses, so that completing the name adds no dose that nobody typed
    "aflibercept 2 mg",
    "aflibercept 8 mg",
    "bevacizumab",
    "brolucizumab",
    "faricimab",
    "ranibizumab",
    "dexamethasone implant",
    "fluocinolone implant",
    "triamcinolone",
)
LONGEST_DRUG = 60  # characters
EARLIEST = datetime.date(1990, 1, 1)


class CareEvent(NamedTuple):
    kind: Kind  # `INJECTION` or `ACUITY`
    date: datetime.date
    text: str  # the drug, or the acuity as it was written; empty removes the day's entry

    @classmethod
    def checked(cls, kind: Kind, date: datetime.date, written: str) -> "CareEvent":
        text = " ".join(written.split())
        if not EARLIEST <= date <= datetime.date.today():
            raise UserError(f"Give a date between {EARLIEST} and today.")
        if kind == Kind.ACUITY:
            parse_acuity(text)
        elif not 0 < len(text) <= LONGEST_DRUG:
            raise UserError(f"Name the drug, in at most {LONGEST_DRUG} characters.")
        return cls(kind, date, text)

    @property
    def topic(self) -> Topic:
        return Topic(self.kind, self.date.isoformat(), Scope.VISIT)

    @property
    def value(self) -> str:
        """A removal has a value too, so that it holds against what another reader entered."""
        summary = f"{self.text or 'none'} on {self.date}"
        return json.dumps({"text": self.text, "summary": summary}, ensure_ascii=False)


def care_events(works: Iterable[Work], kind: Kind) -> list[CareEvent]:
    """Return them by date, given the work on one eye. They are facts, so the last word counts whoever had it."""
    records = {record for work in works for record in work.of_kind(kind)}
    events = map(_event_of, sorted(records, key=lambda record: record.moment))
    by_date = {event.date: event for event in events if event}
    return sorted(event for event in by_date.values() if event.text)


def _event_of(record: Record) -> CareEvent | None:
    try:
        date, text = datetime.date.fromisoformat(record.topic.item), str(json.loads(record.value)["text"])
        if text and record.topic.kind == Kind.ACUITY:
            parse_acuity(text)
    except (ValueError, KeyError, TypeError, UserError):  # it was changed in a grades file
        return None
    return CareEvent(record.topic.kind, date, text)
