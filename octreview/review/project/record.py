"""One change that a reader made to one scan, and what such changes add up to."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

GRADE, ADJUDICATION, FLAG, NOTE, MARK = "grade", "adjudication", "flag", "note", "mark "  # a mark's id follows
UNGRADABLE, OTHER = "UNGRADABLE", "OTHER"
ADJUDICATED = "adjudicated"  # as a reference, in place of a reader's name


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


@dataclass(frozen=True, slots=True)
class Record:
    """Each kind has records of its own, so that two windows changing different things undo nothing of each other's."""

    folder: str  # the one that was open
    path: str
    origin: str  # where the file was at its first record, which ties its records together across renames
    frame: int
    digest: str
    size: int  # of the file, so that only files of a recorded size need hashing to find their records
    reader: str
    value: str  # empty takes an earlier one back
    shown: str = ""  # the calls that the reader could see, such as "MoE: CNV"
    time: str = field(default_factory=now)
    blind: bool = False
    worklist: str = ""
    kind: str = GRADE

    @property
    def place(self) -> Path:
        return Path(self.folder, self.path)

    @property
    def moment(self) -> datetime:
        return datetime.fromisoformat(self.time)


def slot_of(reader: str, kind: str) -> tuple[str, str]:
    """A scan has one adjudication, whoever gave it."""
    return "" if kind == ADJUDICATION else reader, kind


@dataclass(frozen=True, slots=True)
class Work:
    """The latest record of each reader and kind. It never changes, so any thread may read it."""

    latest: Mapping[tuple[str, str], Record]

    def after(self, records: Iterable[Record]) -> "Work":
        return Work({**self.latest, **{slot_of(each.reader, each.kind): each for each in records}})

    def record(self, reader: str, kind: str) -> Record | None:
        return self.latest.get(slot_of(reader, kind))

    def value(self, reader: str, kind: str) -> str:
        return record.value if self.latest and (record := self.record(reader, kind)) else ""

    def standing(self, kind: str) -> list[Record]:
        """Every reader's, less those taken back."""
        return [each for each in self.latest.values() if each.value and each.kind.startswith(kind)]

    @property
    def grades(self) -> dict[str, str]:
        return {each.reader: each.value for each in self.standing(GRADE)}

    @property
    def disputed(self) -> bool:
        return len(self.latest) > 1 and len(set(self.grades.values())) > 1

    @property
    def adjudicated(self) -> str:
        """The adjudicator's class, or else the one that two or more readers all gave."""
        grades = list(self.grades.values())
        return self.value("", ADJUDICATION) or (grades[0] if len(grades) > 1 and not self.disputed else "")

    def reference(self, name: str) -> str:
        return self.value(name, GRADE) or (self.adjudicated if name == ADJUDICATED else "")

    def behind(self, reference: str) -> list[Record]:
        """The grades that a reference rests on, each blind only if any adjudication was too. An adjudication always
        comes from the list of disagreements, so what chose its scan is the readers' worklist."""
        if own := reference and self.record(reference, GRADE):
            return [own]
        if reference != ADJUDICATED:
            return []
        final = self.standing(ADJUDICATION)
        blind = all(each.blind for each in final)
        return [replace(each, blind=each.blind and blind) for each in self.standing(GRADE)] or final


NO_WORK = Work({})
