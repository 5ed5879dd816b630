"""A record is one change that a reader made. A scan's work is what its records add up to."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from octreview.domain.form import DEFAULT_FORM
from octreview.domain.question import DIAGNOSIS, EYE_DIAGNOSIS, AnswerType, Question, Scope
from octreview.review.project.circumstances import Calls, Selection

ADJUDICATED = "adjudicated"  # as a reference, in place of a reader's name
REFERENCE_TO_QUESTION = re.compile(rf"(.+):(\w+@[0-9a-f]+|{EYE_DIAGNOSIS})")
SLICE_DIAGNOSIS = DEFAULT_FORM.by_item[DIAGNOSIS]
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


ANSWER_KINDS = (Kind.ANSWER, Kind.ADJUDICATION)
# These tell of the patient's care, a label or a model, so a blinded reader does not get even their own.
UNBLINDING_KINDS = (Kind.JUDGEMENT, Kind.INJECTION, Kind.ACUITY)
# These are no part of a reader's reading of a visit, so a sign-off does not lock them.
UNLOCKED_KINDS = (Kind.ADJUDICATION, Kind.AMENDMENT, *UNBLINDING_KINDS)


class Topic(NamedTuple):
    """What a record is about. Each topic has its own records, so two windows never undo each other's other work."""

    kind: Kind
    item: str = ""  # the question, the mark's id, the mask's finding or the line's layer
    scope: Scope = Scope.SCAN


GRADE = Topic(Kind.ANSWER, DIAGNOSIS)
ADJUDICATION = Topic(Kind.ADJUDICATION, DIAGNOSIS)
FLAG = Topic(Kind.FLAG)
NOTE = Topic(Kind.NOTE)
EYE_GRADE = Topic(Kind.ANSWER, EYE_DIAGNOSIS, Scope.VISIT)
SIGN_OFF = Topic(Kind.SIGN_OFF, scope=Scope.VISIT)
AMENDMENT = Topic(Kind.AMENDMENT, scope=Scope.VISIT)

Slot = tuple[str, Topic]  # a later record replaces an earlier one of the same reader and topic


def topic_of(question: Question, kind: Kind = Kind.ANSWER) -> Topic:
    return Topic(kind, question.item, question.asked_of)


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
    question: Question | None = field(default=None, compare=False)  # of an answer, whatever the form is by now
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
    def asked(self) -> Question:
        """This is the question of an answer or an adjudication. A grade needs to bring none."""
        return self.question or DEFAULT_FORM.by_item[self.topic.item]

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
        return [record for record in self._applying() if record.value and record.topic.kind == kind]

    def _applying(self) -> list[Record]:
        return [*(record for record in self.latest.values() if record.topic.scope == Scope.SCAN), *self.shared.values()]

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
    def questions(self) -> dict[str, Question]:
        """These are the questions that anyone has answered here, by their items."""
        answers = (record for record in self._applying() if record.value and record.topic.kind in ANSWER_KINDS)
        return {record.topic.item: record.asked for record in answers}

    def answers(self, question: Question) -> dict[str, str]:
        """Return each reader's answer."""
        return {record.reader: record.value for record in self.answer_records(question)}

    def answer_records(self, question: Question) -> list[Record]:
        """An edited table can leave an answer that its reader's earlier one rules out. That does not count."""
        records = self.standing(topic_of(question))
        condition = question.asked_if
        followed = self.questions.get(question.follows) if condition else None
        if followed is None or condition is None:
            return records
        answers = self.answers(followed)
        return [
            record
            for record in records
            if not self.value(record.reader, topic_of(followed)) or condition.is_met_by(answers.get(record.reader, ""))
        ]

    def decision(self, question: Question) -> str:
        """Return the adjudicator's answer."""
        return self.value("", topic_of(question, Kind.ADJUDICATION))

    def final_answer(self, question: Question) -> str:
        """It is the adjudicator's, or else the one that two or more readers all gave."""
        if not self._is_called_for(question):
            return ""
        if decision := self.decision(question):
            return decision
        answers = list(self.answers(question).values())
        return question.consensus(answers) if len(answers) > 1 else ""

    def differences(self) -> list[Question]:
        """Return the questions that need an adjudicator, whether or not one has answered them."""
        if len(self.latest) + len(self.shared) < 2:
            return []
        return [question for question in self.questions.values() if self._differs(question)]

    def _differs(self, question: Question) -> bool:
        """A question that only one reader was asked differs too, once the adjudicator has sided with them."""
        answers = list(self.answers(question).values())
        if question.type == AnswerType.TEXT or not answers or not self._is_called_for(question):
            return False
        if len(answers) > 1:
            return not question.consensus(answers)
        followed = self.questions.get(question.follows)
        return followed is not None and bool(self.final_answer(followed)) and self._differs(followed)

    def _is_called_for(self, question: Question) -> bool:
        """It is not if the final answer to the question that it depends on rules it out."""
        followed = self.questions.get(question.follows) if question.asked_if else None
        if followed is None or question.asked_if is None:
            return True
        if answer := self.final_answer(followed):
            return question.asked_if.is_met_by(answer)
        return self._is_called_for(followed)

    @property
    def disputed(self) -> bool:
        return bool(self.differences())

    @property
    def undecided(self) -> bool:
        return any(not self.decision(question) for question in self.differences())

    @property
    def adjudication(self) -> str:
        return self.value("", ADJUDICATION)

    @property
    def adjudicated(self) -> str:
        return self.final_answer(SLICE_DIAGNOSIS)

    def reference(self, reference: str) -> str:
        """Return the scan's class by a reader or the adjudication. An answer is a class in capitals, as labels are."""
        name, question = self._parts_of(reference)
        if question is None:
            return ""
        answer = self.answers(question).get(name, "") if question.asked_if else self.value(name, topic_of(question))
        if not answer and name == ADJUDICATED:
            answer = self.final_answer(question)
        return answer.upper()

    def behind(self, reference: str) -> list[Record]:
        """Return the answers that a reference rests on. Each counts as blind only if any adjudication was too.

        An adjudication always comes from the list of disagreements, so the readers' worklist chose the scan.
        """
        name, question = self._parts_of(reference)
        if question is None or not name:
            return []
        if answer := self.record(name, topic_of(question)):
            return [answer]
        if name != ADJUDICATED:
            return []
        adjudications = self.standing(topic_of(question, Kind.ADJUDICATION))
        adjudicated_blind = all(record.blind for record in adjudications)
        answers = self.standing(topic_of(question))
        return [replace(answer, blind=answer.blind and adjudicated_blind) for answer in answers] or adjudications

    def _parts_of(self, reference: str) -> tuple[str, Question | None]:
        name, item = split_reference(reference)
        return name, SLICE_DIAGNOSIS if item == DIAGNOSIS else self.questions.get(item)


def split_reference(reference: str) -> tuple[str, str]:
    """Return the reader's name, or `adjudicated`, and the item of the question."""
    match = REFERENCE_TO_QUESTION.fullmatch(reference)
    return (match[1], match[2]) if match else (reference, DIAGNOSIS)


NO_WORK = Work({})
