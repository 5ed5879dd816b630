"""A record is one change that a reader made. A scan's work is what its records add up to."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from octreview.review.project.circumstances import Calls, Selection

ADJUDICATED = "adjudicated"  # as a reference, in place of a reader's name
DIAGNOSIS = "diagnosis"  # the question whose answer is a scan's grade
VALUE_DIGITS = 4  # of a revision


class Kind(StrEnum):
    ANSWER = "answer"
    ADJUDICATION = "adjudication"
    FLAG = "flag"
    NOTE = "note"
    MARK = "mark"
    MASK = "mask"
    LINE = "line"
    KEY_SLICE = "key-slice"  # chosen for the printed page
    GRID_CENTRE = "grid-centre"  # of the ETDRS grid
    SIGN_OFF = "sign-off"
    AMENDMENT = "amendment"  # the reason for taking a sign-off back
    JUDGEMENT = "judgement"  # of a model's error
    INJECTION = "injection"
    ACUITY = "acuity"


# These tell of the patient's care, a label or a model, so a blinded reader does not get even their own.
UNBLINDING_KINDS = (Kind.JUDGEMENT, Kind.INJECTION, Kind.ACUITY)
# These are no part of a reader's reading of a visit, so a sign-off does not lock them.
UNLOCKED_KINDS = (Kind.ADJUDICATION, Kind.AMENDMENT, *UNBLINDING_KINDS)


class Scope(StrEnum):
    """A record of a series or a visit is filed under its first scan, so that it too belongs to pixels."""

    SCAN = "scan"
    SERIES = "series"
    VISIT = "visit"


class Topic(NamedTuple):
    """What a record is about. Each topic has its own records, so two windows never undo each other's other work."""

    kind: Kind
    item: str = ""  # the question, the mark's id, the mask's finding or the line's layer
    scope: Scope = Scope.SCAN


GRADE = Topic(Kind.ANSWER, DIAGNOSIS)
ADJUDICATION = Topic(Kind.ADJUDICATION, DIAGNOSIS)
FLAG = Topic(Kind.FLAG)
NOTE = Topic(Kind.NOTE)
EYE_GRADE = Topic(Kind.ANSWER, DIAGNOSIS, Scope.VISIT)
SIGN_OFF = Topic(Kind.SIGN_OFF, scope=Scope.VISIT)
AMENDMENT = Topic(Kind.AMENDMENT, scope=Scope.VISIT)

Slot = tuple[str, Topic]  # a later record replaces an earlier one of the same reader and topic


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


@dataclass(frozen=True, slots=True)
class Record:
    folder: str  # the one that was open
    path: str
    origin: str  # where the file was at its first record, which ties its records together across renames
    frame: int
    digest: str  # of the file
    size: int  # of the file, so that only files of a recorded size need hashing to find their records
    reader: str
    value: str  # empty takes an earlier one back
    topic: Topic = GRADE
    attachment: str = ""  # the digest of content that is too large for the value, such as a mask
    proposed_by: str = ""  # the model whose proposal the reader accepted or edited
    time: str = field(default_factory=now)  # for people to read; the order of records never rests on it
    shown: Calls = ()
    selection: Selection = ()
    blind: bool = False
    blind_period: str = ""  # names the unbroken stretch of blinded reading in which it was made
    imported_as: str = ""  # its revision in the grades file that brought it
    replaces: tuple[str, ...] = ()  # earlier revisions, of which this project may hold no record
    pixels: str = field(default="", compare=False)  # the digest of the frame's pixels, once it is known
    id: int = field(default=0, compare=False)  # its place in the project's order, once it has been read from there

    @property
    def place(self) -> Path:
        return Path(self.folder, self.path)

    @property
    def moment(self) -> datetime:
        return datetime.fromisoformat(self.time)

    @property
    def slot(self) -> Slot:
        return slot_of(self.reader, self.topic)

    @property
    def substance(self) -> str:
        """Two records of one slot say the same if this is equal."""
        return self.value + self.attachment

    @property
    def revision(self) -> str:
        """This names the change on every computer, so that a merge can tell whether it has met it before."""
        return self.imported_as or revision_of(self.time, self.substance)


def revision_of(time: str, value: str) -> str:
    """Its last digits depend on the value alone, which shows when a grades file has been edited by hand."""
    return _digits(time)[:8] + _digits(value)[:VALUE_DIGITS]


def is_revision_of(revision: str, value: str) -> bool:
    return revision.endswith(_digits(value)[:VALUE_DIGITS])


def revisions_in(history: Iterable[Record], slot: Slot) -> list[str]:
    """Return every revision that the slot has had or passed over. The last is the one that stands."""
    revisions = []
    for record in history:
        if record.slot == slot:
            revisions += [*record.replaces, record.revision]
    return list(dict.fromkeys(reversed(revisions)))[::-1]


def attachment_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest() if content else ""


def _digits(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def slot_of(reader: str, topic: Topic) -> Slot:
    """A question has one adjudication, whoever gave it."""
    if topic.kind == Kind.ADJUDICATION:
        return "", topic
    return reader, topic


@dataclass(frozen=True, slots=True)
class Work:
    """It holds the latest record of each reader and topic. It never changes, so any thread may read it."""

    latest: Mapping[Slot, Record]  # those that are filed under this scan
    shared: Mapping[Slot, Record] = field(default_factory=dict)  # those of its series and visit, wherever filed

    def after(self, records: Iterable[Record]) -> "Work":
        return Work({**self.latest, **{record.slot: record for record in records}}, self.shared)

    def record(self, reader: str, topic: Topic) -> Record | None:
        return self._of_scope(topic.scope).get(slot_of(reader, topic))

    def value(self, reader: str, topic: Topic) -> str:
        record = self.record(reader, topic) if self.latest or self.shared else None
        return record.value if record else ""

    def standing(self, topic: Topic) -> list[Record]:
        """Return every reader's record on the topic, less those taken back."""
        return [record for record in self._of_scope(topic.scope).values() if record.value and record.topic == topic]

    def of_kind(self, kind: Kind) -> list[Record]:
        """Return the standing records of that kind for the scan, its series and its visit."""
        of_scan = [record for record in self.latest.values() if record.topic.scope == Scope.SCAN]
        return [record for record in (*of_scan, *self.shared.values()) if record.value and record.topic.kind == kind]

    def _of_scope(self, scope: Scope) -> Mapping[Slot, Record]:
        return self.latest if scope == Scope.SCAN else self.shared

    @property
    def marks(self) -> list[Record]:
        return [record for record in self.latest.values() if record.value and record.topic.kind == Kind.MARK]

    @property
    def grades(self) -> dict[str, str]:
        return {record.reader: record.value for record in self.standing(GRADE)}

    @property
    def flagged(self) -> bool:
        return bool(self.latest and self.standing(FLAG))

    @property
    def pixels(self) -> str:
        return next((record.pixels for record in self.latest.values() if record.pixels), "")

    @property
    def disputed(self) -> bool:
        return len(self.latest) > 1 and len(set(self.grades.values())) > 1

    @property
    def adjudication(self) -> str:
        return self.value("", ADJUDICATION)

    @property
    def adjudicated(self) -> str:
        """This is the adjudicator's class, or else the one that two or more readers all gave."""
        if self.adjudication:
            return self.adjudication
        grades = list(self.grades.values())
        if len(grades) > 1 and not self.disputed:
            return grades[0]
        return ""

    def reference(self, name: str) -> str:
        """Return the grade of the reader with that name, or the adjudicated class."""
        grade = self.value(name, GRADE)
        if not grade and name == ADJUDICATED:
            return self.adjudicated
        return grade

    def behind(self, reference: str) -> list[Record]:
        """Return the grades that a reference rests on. Each counts as blind only if any adjudication was too.

        An adjudication always comes from the list of disagreements, so the readers' worklist chose the scan.
        """
        if reference and (grade := self.record(reference, GRADE)):
            return [grade]
        if reference != ADJUDICATED:
            return []
        adjudications = self.standing(ADJUDICATION)
        adjudicated_blind = all(record.blind for record in adjudications)
        grades = [replace(grade, blind=grade.blind and adjudicated_blind) for grade in self.standing(GRADE)]
        return grades or adjudications


NO_WORK = Work({})
