"""A grades file has a row for each reader's work on each scan, and an answers table a row for each answer."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from octreview.domain.question import AnswerType, Scope
from octreview.domain.scan import Scan
from octreview.domain.vocabulary import UNGRADABLE
from octreview.errors import UserError
from octreview.review.exchange.columns import (
    ANSWER_COLUMNS,
    GRADE_COLUMNS,
    blinded_path,
    has_own_column,
    role_of,
    topic_name,
)
from octreview.review.exchange.packing import PACKED_RECORDS, ExportedAnswer, PackedRecord, eye_grade_in
from octreview.review.project.circumstances import calls_in_words, selection_in_words
from octreview.review.project.grade_book import GradeBook, ScanRecords
from octreview.review.project.record import (
    ADJUDICATION,
    ANSWER_KINDS,
    FLAG,
    GRADE,
    NOTE,
    UNBLINDING_KINDS,
    Kind,
    Record,
    revisions_in,
)
from octreview.scans.decoding.pixel_digests import cached_pixel_digest
from octreview.support.tables import write_table

FIRST_EXPORT = "first export"  # a setting: the id of the project's last record at that time
Cells = dict[str, object]


class ScanWork(NamedTuple):
    """These are the standing records of one reader, in one role, that are filed under one scan."""

    scan: Scan
    found: ScanRecords
    records: list[Record]
    cells: Cells  # which name the scan and the reader


def export_grades(book: GradeBook, scans: Sequence[Scan], path: Path, blinded_reader: str = "") -> int:
    """Write all of the readers' work, and return the number of grades and other answers in it.

    A blinded reader's file must not unblind them, so it holds their rows alone, with codes for paths.
    """
    exported_after = _exported_after(book)
    works = [
        work
        for work in _scan_works(book, scans, blinded_reader)
        if any(_is_worth_writing(record, exported_after) for record in work.records)
    ]
    attached = [record for work in works for record in work.records if record.attachment]
    contents = dict(zip((record.attachment for record in attached), book.project.attachments(attached), strict=True))
    rows = [work.cells | _column_cells(work) | _more_cells(work, contents) for work in works]
    _write(book, path, GRADE_COLUMNS, rows)
    answers = (record for work in works for record in work.records if record.topic.kind in ANSWER_KINDS)
    return sum(bool(record.value) for record in answers)


def export_answers(book: GradeBook, scans: Sequence[Scan], path: Path, blinded_reader: str = "") -> int:
    """Write the answers as a tidy table, whichever form asked for them, and return how many there are."""
    exported_after = _exported_after(book)
    rows = [
        work.cells | _answer_cells(work, record)
        for work in _scan_works(book, scans, blinded_reader)
        for record in work.records
        if record.topic.kind in ANSWER_KINDS and _is_worth_writing(record, exported_after) and _stands(record, work)
    ]
    _write(book, path, ANSWER_COLUMNS, rows)
    return sum(row["answer"] != "" for row in rows)


def _exported_after(book: GradeBook) -> int:
    return int(book.project.setting(FIRST_EXPORT) or book.last_id)


def _is_worth_writing(record: Record, exported_after: int) -> bool:
    """What was taken back is written, as empty, only if someone may hold it from an earlier export."""
    return bool(record.value) or record.id > exported_after


def _stands(record: Record, work: ScanWork) -> bool:
    """An earlier answer may rule this one out. Where two visits have been made one, each may hold an answer."""
    of_scan = work.found.work
    if record.value and record.topic.kind != Kind.ADJUDICATION and record.asked.asked_if:
        return any(record is counting for counting in of_scan.answer_records(record.asked))
    return of_scan.record(record.reader, record.topic) is record


def _write(book: GradeBook, path: Path, columns: Sequence[str], rows: list[Cells]) -> None:
    if rows:
        book.folder.check_present()  # or they would lack the digests of their pixels
    write_table(path, columns, ([row.get(column, "") for column in columns] for row in rows))
    if rows and not book.project.setting(FIRST_EXPORT):
        with suppress(UserError):  # nothing can be taken back in a project that cannot be written
            book.project.set_setting(FIRST_EXPORT, str(book.last_id))


def _scan_works(book: GradeBook, scans: Sequence[Scan], blinded_reader: str) -> Iterator[ScanWork]:
    for scan, found in zip(scans, book.look_up(scans), strict=True):
        records: Iterable[Record] = found.work.latest.values()
        if blinded_reader:
            records = [record for record in records if _is_for_blinded(record, blinded_reader)]
        groups = defaultdict(list)
        for record in sorted(records, key=lambda record: record.topic != GRADE):
            groups[record.reader, role_of(record.topic)].append(record)
        for (reader, role), of_reader in groups.items():
            cells = _scan_cells(book, scan, found) | {"reader": reader, "role": role}
            if blinded_reader:
                cells |= {"path": blinded_path(scan), "volume": ""}
            yield ScanWork(scan, found, of_reader, cells)


def _is_for_blinded(record: Record, reader: str) -> bool:
    return record.reader == reader and record.topic.kind not in UNBLINDING_KINDS


def _scan_cells(book: GradeBook, scan: Scan, found: ScanRecords) -> Cells:
    return {
        "path": scan.path,
        "frame": scan.frame,
        "patient": scan.patient,
        "eye": scan.eye.value,
        "date": scan.iso_date,
        "volume": scan.volume,
        "label": scan.label,
        "digest": found.digest,
        "pixels": found.work.pixels or cached_pixel_digest(book.root / scan.path, scan.frame, book.cache),
    }


def _column_cells(work: ScanWork) -> Cells:
    records = [record for record in work.records if has_own_column(record.topic)]
    cells: Cells = {}
    marks, annotations = {}, []
    for record in records:
        if record.topic in (GRADE, ADJUDICATION):
            cells |= {"grade": record.value} | _circumstance_cells(record)
            continue
        annotations.append(record)
        if record.topic in (FLAG, NOTE):
            cells[topic_name(record.topic)] = record.value
        elif record.topic.kind == Kind.MARK and record.value:
            marks[record.topic.item] = json.loads(record.value)
    if marks:
        cells["marks"] = json.dumps(marks)
    if annotations:
        cells["annotated"] = max(annotations, key=lambda record: record.moment).time
    history = work.found.history
    revisions = {topic_name(record.topic): " ".join(revisions_in(history, record.slot)) for record in records}
    cells["revisions"] = json.dumps(revisions, sort_keys=True)
    return cells


def _more_cells(work: ScanWork, contents: dict[str, bytes]) -> Cells:
    packed = [
        PackedRecord.of(record, work.found.history, contents.get(record.attachment, b""))
        for record in work.records
        if not has_own_column(record.topic)
    ]
    if not packed:
        return {}
    return {"eye_grade": eye_grade_in(packed), "more": PACKED_RECORDS.dump_json(packed, exclude_defaults=True).decode()}


def _answer_cells(work: ScanWork, record: Record) -> Cells:
    question = record.asked
    answer: object = record.value
    if question.type == AnswerType.NUMBER and record.value not in ("", UNGRADABLE):
        answer = Decimal(record.value)  # as text, a negative number would be guarded like a formula
    revisions = tuple(revisions_in(work.found.history, record.slot))
    exported = ExportedAnswer(reader=record.reader, answer=record.value, revisions=revisions, question=question)
    cells = _circumstance_cells(record) | {
        "asked_of": question.asked_of.value,
        "question": question.short_name,
        "answer": answer,
        "unit": question.unit,
        "text": question.text,
        "type": question.type.value,
        "question_id": question.item,
        "proposed_by": record.proposed_by,
        "exported": exported.model_dump_json(exclude_defaults=True, exclude={"question": {"help"}}),
    }
    if question.asked_of == Scope.VISIT:
        cells["volume"] = ""
    return cells


def _circumstance_cells(answer: Record) -> Cells:
    return {
        "time": answer.time,
        "shown": calls_in_words(answer.shown),
        "worklist": selection_in_words(answer.selection),
        "blind": "yes" if answer.blind else "no",
    }
