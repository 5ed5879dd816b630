"""Merging adds the changes in a grades file that are new to this project.

Each change has a revision, and a file lists the revisions that each of its changes replaced. So a change is taken once,
and never over one that came after it, whatever the two computers' clocks say.
"""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from enum import Enum
from pathlib import Path

from octreview.domain.scan import Scan
from octreview.domain.vocabulary import OTHER, UNGRADABLE
from octreview.errors import UserError
from octreview.review.exchange.matching import ScanMatcher
from octreview.review.exchange.rows import GradesRow, Offer
from octreview.review.project.contents import learn_pixels
from octreview.review.project.grade_book import GradeBook, ScanRecords
from octreview.review.project.readers import reader_key, tidy_name
from octreview.review.project.record import ADJUDICATION, GRADE, Record, Slot, revisions_in
from octreview.scans.labels.from_paths import SURE_CLASSES
from octreview.support.parallel import Progress, no_progress, watched
from octreview.support.tables import Row, read_table


class RowOutcome(Enum):
    ADDED = "added"
    KNOWN = "already here"
    NEWER_HERE = "changed here since"
    UNMATCHED = "naming no scan in this folder"


@dataclass(frozen=True)
class Merged:
    rows: Counter[RowOutcome]
    first_unmatched: str  # the row's place in the file
    readers: list[str]
    backup_failure: str


@dataclass(frozen=True)
class ScanOffers:
    """This is what one row offers for its scan."""

    scan: Scan
    grade: Offer
    annotations: list[Offer]


def import_grades(book: GradeBook, scans: Sequence[Scan], path: Path, progress: Progress = no_progress) -> Merged:
    """Merge all of the file or, on an error, none of it."""
    progress("Reading the file", 0, 0)
    rows = read_table(path, ("path", "reader", "grade")).rows
    matcher = ScanMatcher(book, scans)
    matches = [matcher.match(row) for row in watched(rows, "Finding the scans", len(rows), progress)]
    matched_scans = list(dict.fromkeys(scan for scan in matches if scan))
    here = dict(zip(matched_scans, book.look_up(matched_scans), strict=True))
    classes = _known_classes(book, scans)

    outcomes: Counter[RowOutcome] = Counter()
    spellings = {reader_key(name): name for name in book.all_readers}
    first_rows: dict[tuple[Scan, Slot], Row] = {}
    offered = []
    for row, scan in watched(zip(rows, matches, strict=True), "Checking the rows", len(rows), progress):
        name = tidy_name(row.cells["reader"])
        if not name:
            raise UserError(f"{row.place}: the reader is missing.")
        if scan is None:
            outcomes[RowOutcome.UNMATCHED] += 1
            continue
        reader = spellings.setdefault(reader_key(name), name)
        blank = book.new_record(scan, matcher.digest_of(scan), here[scan], reader)
        offers = _offers_of(row, scan, blank, here[scan], classes)
        grade = offers.grade.record
        first = first_rows.setdefault((scan, grade.slot), row)
        if first is row:
            offered.append(offers)
        elif first.cells["grade"].upper() == grade.value:
            outcomes[RowOutcome.KNOWN] += 1
        else:
            raise UserError(f"{first.place} and {row.place} give one reader two grades for {scan.path}.")

    records, added = _decide(offered, here)
    progress("Saving", 0, 0)  # the last report, since a report may cancel the merge
    backup_failure = _add_with_backups(book, records)
    unmatched = next((row.place for row, scan in zip(rows, matches, strict=True) if scan is None), "")
    return Merged(outcomes + added, unmatched, sorted({row.cells["reader"] for row in rows}), backup_failure)


def _known_classes(book: GradeBook, scans: Sequence[Scan]) -> set[str]:
    """Return the grades that a typed row may give."""
    labels = {scan.label for scan in scans}
    return {*SURE_CLASSES, *book.project.vocabulary().classes, OTHER, UNGRADABLE, *book.all_grades, *labels} - {""}


def _offers_of(row: Row, scan: Scan, blank: Record, here: ScanRecords, classes: set[str]) -> ScanOffers:
    if not blank.pixels and row.cells.get("digest", "").lower() == blank.digest:
        blank = replace(blank, pixels=row.cells.get("pixels", "").lower())  # so that the file need not be decoded
    parsed = GradesRow(row, blank)
    grade = parsed.grade(classes)
    topics_here = []
    if grade.record.topic != ADJUDICATION:
        topics_here = [topic for reader, topic in here.work.latest if reader == blank.reader and topic != GRADE]
    return ScanOffers(scan, grade, parsed.annotations(topics_here))


def _decide(offered: list[ScanOffers], here: dict[Scan, ScanRecords]) -> tuple[list[Record], Counter[RowOutcome]]:
    now = datetime.now(UTC)
    clock_is_fast = any(
        offer.is_dated and offer.record.moment > now for row in offered for offer in (row.grade, *row.annotations)
    )
    records: list[Record] = []
    outcomes: Counter[RowOutcome] = Counter()
    for row in offered:
        before = here[row.scan]
        offers = [row.grade, *row.annotations]
        new = [record for offer in offers for record in _records_for(offer, before, clock_is_fast)]
        records += new
        after = before.work.after(new)
        if any(after.latest.get(offer.record.slot) is offer.record for offer in offers):
            outcomes[RowOutcome.ADDED] += 1
        elif all(after.value(*offer.record.slot) == offer.record.value for offer in offers if offer.record.value):
            outcomes[RowOutcome.KNOWN] += 1
        else:
            outcomes[RowOutcome.NEWER_HERE] += 1
    return records, outcomes


def _records_for(offer: Offer, here: ScanRecords, clock_is_fast: bool) -> list[Record]:
    """Return what the project gains from one offer."""
    theirs = offer.record
    ours = here.work.latest.get(theirs.slot)
    if not _is_news(offer, ours, here.history):
        return []
    if ours is None or not offer.is_dated or ours.revision in theirs.replaces:
        return [theirs]
    # Each side has changed it without knowing of the other's change, and only the clocks can say which came later.
    times_compare = bool(ours.imported_as) or not clock_is_fast
    if times_compare and theirs.moment >= ours.moment:
        return [theirs]
    if theirs.value == ours.value:
        return []
    # Theirs goes into the history and ours is put back over it, so that no later merge can decide otherwise.
    return [theirs, ours]


def _is_news(offer: Offer, ours: Record | None, history: Sequence[Record]) -> bool:
    theirs = offer.record
    if theirs.revision in revisions_in(history, theirs.slot):
        return False
    is_grade = theirs.topic in (GRADE, ADJUDICATION)
    # An empty grade counts too, so that an older file cannot bring back what was withdrawn.
    if offer.has_revisions or (is_grade and offer.is_dated):
        return True
    # Here the row does not say when this very value was given, so it is taken only if it has never been here.
    if theirs.value:
        return not any(record.slot == theirs.slot and record.value == theirs.value for record in history)
    # What the row lacks may be this computer's own work, so it takes back only what a file has brought.
    return offer.is_dated and ours is not None and bool(ours.value and ours.imported_as) and ours.moment < theirs.moment


def _add_with_backups(book: GradeBook, records: list[Record]) -> str:
    """Return why a backup failed, if one did."""
    if not records:
        return ""
    with suppress(UserError):  # the one after it would fail alike
        book.project.back_up()
    book.project.add(*records)
    # A later frame's row does not give the pixels of the first, by which a volume is found.
    files = {(record.place, record.digest, record.frame) for record in records if record.frame or not record.pixels}
    try:
        learn_pixels(book.project, book.cache, files)
        book.project.back_up()
    except UserError as error:
        return str(error)
    return ""
