"""The grades file, by which readers on different computers bring their work together."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from octreview.domain.scan import Scan
from octreview.errors import UserError, cause_of
from octreview.review.marks import Mark
from octreview.review.project.grade_book import GradeBook, Standing, shared_ending
from octreview.review.project.record import (
    ADJUDICATION,
    FLAG,
    GRADE,
    MARK,
    NOTE,
    OTHER,
    UNGRADABLE,
    Record,
    now,
    slot_of,
)
from octreview.scans.digests import digests_of
from octreview.scans.label_table import split_path
from octreview.scans.labels import SURE_CLASSES
from octreview.support.storage import storable
from octreview.support.tables import Row, read_table, write_table

GRADE_COLUMNS = (
    *("path", "frame", "reader", "grade", "time", "patient", "label", "shown", "digest"),
    *("role", "blind", "worklist", "flag", "note", "marks", "annotated"),
)
ROLES = {GRADE: "reader", ADJUDICATION: "adjudicator"}
YES = ("yes", "true", "1", "y", "x")
MARKS = TypeAdapter(dict[str, Mark])
IMPORTED = "imported"  # in place of the worklist, on annotations
FIRST_EXPORT = ("", "first export")


def export_grades(book: GradeBook, scans: Sequence[Scan], path: Path, blinded_reader: str = "") -> int:
    """A row for each reader's work on each scan. Gives the number of grades. A blinded reader's file must not unblind
    them, so it holds their rows alone, with codes for paths."""
    first_export = book.project.setting(*FIRST_EXPORT)
    rows = [
        row | {"path": _coded(scan)} if blinded_reader else row
        for scan, standing in zip(scans, book.standing(scans), strict=True)
        for row in _rows(scan, standing, first_export)
        if blinded_reader in ("", row["reader"])
    ]
    write_table(path, GRADE_COLUMNS, ([row.get(name, "") for name in GRADE_COLUMNS] for row in rows))
    if rows and not first_export:
        with suppress(UserError):  # nothing can be taken back in a project that cannot be written
            book.project.set_setting(*FIRST_EXPORT, now())
    return sum(bool(row.get("grade")) for row in rows)


def _coded(scan: Scan) -> str:
    """It still tells identical files apart."""
    return "blinded-" + hashlib.sha256(storable(scan.path).encode()).hexdigest()[:12]


def _rows(scan: Scan, standing: Standing, first_export: str) -> Iterator[dict[str, object]]:
    """What was taken back is written, as empty, only if someone else may hold it from an earlier export."""
    rows: dict[tuple[str, str], list[Record]] = defaultdict(list)
    for record in standing.work.latest.values():
        rows[record.reader, ROLES.get(record.kind, "reader")].append(record)
    for (reader, role), records in rows.items():
        if not any(
            each.value or (first_export and each.moment >= datetime.fromisoformat(first_export)) for each in records
        ):
            continue
        row: dict[str, object] = {"path": scan.path, "frame": scan.frame, "reader": reader, "role": role}
        row |= {"patient": scan.patient, "label": scan.label, "digest": standing.digest}
        for grade in (each for each in records if each.kind in ROLES):
            row |= {"grade": grade.value, "time": grade.time, "shown": grade.shown, "worklist": grade.worklist}
            row["blind"] = "yes" if grade.blind else "no"
        if notes := [each for each in records if each.kind not in ROLES]:
            row |= {each.kind: each.value for each in notes if each.kind in (FLAG, NOTE)}
            marks = {
                each.kind.removeprefix(MARK): json.loads(each.value)
                for each in notes
                if each.kind.startswith(MARK) and each.value
            }
            row |= {
                "marks": json.dumps(marks) if marks else "",
                "annotated": max(notes, key=lambda each: each.moment).time,
            }
        yield row


@dataclass(frozen=True)
class Merged:
    rows: Counter[str]  # by what became of them
    first_unmatched: str
    readers: list[str]


ADDED, KNOWN, NEWER_HERE, UNMATCHED = "added", "already here", "changed here since", "naming no scan in this folder"


def import_grades(book: GradeBook, scans: Sequence[Scan], path: Path) -> Merged:
    """All of the file or, on an error, none. For each reader and scan the later change stands."""
    rows = read_table(path, ("path", "reader", "grade")).rows
    matched = list(map(_Matcher(book, scans).match, rows))
    named = list(dict.fromkeys(scan for scan, _ in filter(None, matched)))
    standings = dict(zip(named, book.standing(named), strict=True))
    readers = {name.casefold(): name for name in book.all_readers}
    classes = {*SURE_CLASSES, OTHER, UNGRADABLE, "", *(scan.label for scan in scans), *book.all_grades}
    records: list[Record] = []
    outcomes: Counter[str] = Counter()
    said: dict[tuple[Scan, str, str], Row] = {}
    for row, found in zip(rows, matched, strict=True):
        if not row.cells["reader"]:
            raise UserError(f"{row.place}: the reader is missing.")
        if found is None:
            outcomes[UNMATCHED] += 1
            continue
        scan, digest = found
        reader = readers.setdefault(row.cells["reader"].casefold(), row.cells["reader"])
        blank = book.new_record(scan, digest, standings[scan].origin, reader)
        grade = _grade(row, blank, classes)
        if (first := said.setdefault((scan, *slot_of(reader, grade.kind)), row)) is not row:
            if first.cells["grade"].upper() != grade.value:
                raise UserError(f"{first.place} and {row.place} give one reader two grades for {scan.path}.")
            outcomes[KNOWN] += 1
            continue
        news = [*_new_grade(grade, row, standings[scan]), *_new_annotations(blank, row, standings[scan])]
        records += news
        same = standings[scan].work.value(reader, grade.kind) == grade.value
        outcomes[ADDED if news else KNOWN if same or not grade.value else NEWER_HERE] += 1
    if records:
        book.project.back_up()
        book.project.add(*records)
        book.project.back_up()
    unmatched = next((row.place for row, found in zip(rows, matched, strict=True) if found is None), "")
    return Merged(outcomes, unmatched, sorted({row.cells["reader"] for row in rows}))


def _grade(row: Row, blank: Record, classes: set[str]) -> Record:
    cells = defaultdict(str, row.cells)
    # A digest shows that octreview wrote the row, so an unknown class there is no slip of the hand.
    if (grade := cells["grade"].upper()) not in classes and not cells["digest"]:
        raise UserError(f"{row.place}: {cells['grade']!r} is none of {', '.join(sorted(classes - {''}))}.")
    facts: dict[str, Any] = {
        "shown": cells["shown"],
        "worklist": cells["worklist"],
        "time": _time(row, "time") or blank.time,
    }
    kind = ADJUDICATION if cells["role"].lower() == ROLES[ADJUDICATION] else GRADE
    return replace(blank, kind=kind, value=grade, blind=cells["blind"].lower() in YES, **facts)


def _time(row: Row, column: str) -> str:
    if not (text := row.cells.get(column, "")):
        return ""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError as error:
        raise UserError(
            f"{row.place}: {column} is {text!r}. Write it as 2026-01-31T14:05:00+00:00, or leave it empty."
        ) from error
    return text if moment.tzinfo else moment.replace(tzinfo=UTC).isoformat()


def _new_grade(grade: Record, row: Row, standing: Standing) -> list[Record]:
    here = standing.work.record(grade.reader, grade.kind)
    if not row.cells.get("time"):
        return [grade] * bool(grade.value and not _ever_had(grade, standing))
    if here is None:
        return [grade]  # even if empty, so that an older file cannot bring back what was withdrawn
    tied = grade.moment == here.moment and not _ever_had(grade, standing)
    return [grade] * (grade.moment > here.moment or tied)


def _ever_had(record: Record, standing: Standing) -> bool:
    return any(
        (each.reader, each.kind, each.value) == (record.reader, record.kind, record.value) for each in standing.history
    )


def _new_annotations(blank: Record, row: Row, standing: Standing) -> list[Record]:
    cells = defaultdict(str, row.cells)
    try:
        marks = MARKS.validate_json(cells["marks"] or "{}")
    except ValidationError as error:
        raise UserError(f"{row.place}: the marks cannot be read ({cause_of(error)}).") from error
    wanted = {FLAG: "yes" * (cells["flag"].lower() in YES), NOTE: cells["note"]}
    wanted |= {MARK + name: mark.model_dump_json() for name, mark in marks.items()}
    if not (time := _time(row, "annotated")):
        given = (replace(blank, kind=kind, value=value) for kind, value in wanted.items() if value)
        return [record for record in given if not _ever_had(record, standing)]
    here = {
        kind: each
        for (reader, kind), each in standing.work.latest.items()
        if reader == blank.reader and kind not in ROLES
    }
    moment = datetime.fromisoformat(time)

    def replaces(old: Record | None, value: str) -> bool:
        """What the file lacks may be this computer's own work, so a file takes back only what a file brought."""
        if old is None:
            return bool(value)
        return old.value != value and old.moment < moment and (bool(value) or old.worklist == IMPORTED)

    return [
        replace(blank, kind=kind, value=value, time=time, worklist=IMPORTED)
        for kind, value in (dict.fromkeys(here, "") | wanted).items()
        if replaces(here.get(kind), value)
    ]


class _Matcher:
    """By content where the file gives it, so that a renamed folder is no obstacle and a changed scan gets nothing."""

    def __init__(self, book: GradeBook, scans: Sequence[Scan]) -> None:
        self._book, self._scans = book, scans
        self._by_path: dict[tuple[object, int], list[Scan]] = defaultdict(list)
        for scan in scans:
            self._by_path[split_path(storable(scan.path)), scan.frame].append(scan)
        self._volumes = {split_path(storable(scan.path)) for scan in scans if scan.frame}
        self._by_content: dict[tuple[str, int], list[Scan]] | None = None

    def match(self, row: Row) -> tuple[Scan, str] | None:
        path, wanted = row.cells["path"].replace("\\", "/"), row.cells.get("digest", "").lower()
        if not row.cells.get("frame") and split_path(path) in self._volumes:
            raise UserError(f"{row.place}: {path} has several frames. Give the frame, counted from 0.")
        frame = int(row.number("frame")) if row.cells.get("frame") else 0
        named = sorted(self._by_path.get((split_path(path), frame), ()), key=lambda scan: scan.path != path)
        for scan, digest in zip(named, self._digests(named), strict=True):
            if digest and wanted in ("", digest):
                return scan, digest
        if not wanted:
            return None
        if self._by_content is None:
            self._by_content = defaultdict(list)
            for scan, digest in zip(self._scans, self._digests(self._scans), strict=True):
                self._by_content[digest, scan.frame].append(scan)
        if not (alike := self._by_content.get((wanted, frame))):
            return None
        return max(alike, key=lambda scan: (_coded(scan) == path, shared_ending(Path(scan.path), Path(path)))), wanted

    def _digests(self, scans: Sequence[Scan]) -> list[str]:
        return digests_of([self._book.root / scan.path for scan in scans], self._book.cache)
