"""A grades file has a row for each reader's work on each scan."""

import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.review.exchange.columns import ADJUDICATOR, GRADE_COLUMNS, READER, blinded_path, topic_name
from octreview.review.project.circumstances import calls_in_words, selection_in_words
from octreview.review.project.grade_book import GradeBook, ScanRecords
from octreview.review.project.record import ADJUDICATION, FLAG, GRADE, NOTE, Kind, Record, revisions_in
from octreview.scans.pixel_digests import cached_pixel_digest
from octreview.support.tables import write_table

FIRST_EXPORT = "first export"  # a setting: the id of the project's last record at that time
Cells = dict[str, object]


def export_grades(book: GradeBook, scans: Sequence[Scan], path: Path, blinded_reader: str = "") -> int:
    """Return the number of grades written.

    A blinded reader's file must not unblind them, so it holds their rows alone, with codes for paths.
    """
    first_export = book.project.setting(FIRST_EXPORT)
    exported_after = int(first_export) if first_export else book.last_id
    rows = []
    for scan, found in zip(scans, book.look_up(scans), strict=True):
        for (reader, role), records in _by_reader_and_role(found).items():
            if blinded_reader and reader != blinded_reader:
                continue
            # What was taken back is written, as empty, only if someone may hold it from an earlier export.
            if any(record.value or record.id > exported_after for record in records):
                path_cell = blinded_path(scan) if blinded_reader else scan.path
                cells = _scan_cells(book, scan, found) | {"path": path_cell, "reader": reader, "role": role}
                rows.append(cells | _work_cells(records, found.history))
    write_table(path, GRADE_COLUMNS, ([row.get(column, "") for column in GRADE_COLUMNS] for row in rows))
    if rows and not first_export:
        with suppress(UserError):  # nothing can be taken back in a project that cannot be written
            book.project.set_setting(FIRST_EXPORT, str(book.last_id))
    return sum(bool(row.get("grade")) for row in rows)


def _by_reader_and_role(found: ScanRecords) -> dict[tuple[str, str], list[Record]]:
    groups = defaultdict(list)
    grades_first = sorted(found.work.latest.values(), key=lambda record: record.topic != GRADE)
    for record in grades_first:
        role = ADJUDICATOR if record.topic == ADJUDICATION else READER
        groups[record.reader, role].append(record)
    return groups


def _scan_cells(book: GradeBook, scan: Scan, found: ScanRecords) -> Cells:
    return {
        "frame": scan.frame,
        "patient": scan.patient,
        "label": scan.label,
        "digest": found.digest,
        "pixels": found.work.pixels or cached_pixel_digest(book.root / scan.path, scan.frame, book.cache),
    }


def _work_cells(records: list[Record], history: Sequence[Record]) -> Cells:
    cells: Cells = {}
    marks, annotations = {}, []
    for record in records:
        if record.topic in (GRADE, ADJUDICATION):
            cells |= _grade_cells(record)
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
    revisions = {topic_name(record.topic): " ".join(revisions_in(history, record.slot)) for record in records}
    cells["revisions"] = json.dumps(revisions, sort_keys=True)
    return cells


def _grade_cells(grade: Record) -> Cells:
    return {
        "grade": grade.value,
        "time": grade.time,
        "shown": calls_in_words(grade.shown),
        "worklist": selection_in_words(grade.selection),
        "blind": "yes" if grade.blind else "no",
    }
