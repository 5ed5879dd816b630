"""Merging adds the changes in a grades file or an answers table that are new to this project.

Each change has a revision, and a file lists the revisions that each of its changes replaced. So a change is taken once,
and never over one that came after it, whatever the two computers' clocks say.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from enum import Enum
from pathlib import Path

from octreview.domain.form import Form
from octreview.domain.question import Scope
from octreview.domain.scan import Scan
from octreview.domain.vocabulary import OTHER, UNGRADABLE
from octreview.errors import UserError
from octreview.review.exchange.columns import has_own_column
from octreview.review.exchange.matching import ScanMatcher
from octreview.review.exchange.rows import AnswerRow, Asked, GradesRow, Offer, read_question
from octreview.review.project.contents import learn_pixels
from octreview.review.project.grade_book import GradeBook, ScanRecords
from octreview.review.project.readers import reader_key, tidy_name
from octreview.review.project.record import (
    ADJUDICATION,
    ANSWER_KINDS,
    GRADE,
    SIGN_OFF,
    UNLOCKED_KINDS,
    Record,
    Slot,
    revisions_in,
)
from octreview.review.project.visits import Unit, unit_of
from octreview.scans.labels.from_paths import SURE_CLASSES
from octreview.support.parallel import Progress, no_progress, watched
from octreview.support.tables import Place, Row, has_columns, open_table

EITHER_NEEDS = ("path", "reader", ("grade", "answer"))
SignOffs = dict[tuple[Unit, str], Record]  # by series and reader


class RowOutcome(Enum):
    ADDED = "added"
    KNOWN = "already here"
    NEWER_HERE = "changed here since"
    LOCKED = "left out because the visit is signed"
    UNMATCHED = "naming no scan in this folder"


@dataclass(frozen=True)
class Merged:
    rows: Counter[RowOutcome]
    first_unmatched: str  # the row's place in the file
    readers: list[str]
    backup_failure: str
    other_questions: list[str]  # the titles of those that were answered, but are not in this project's form


@dataclass(frozen=True)
class ScanOffers:
    """This is what one row offers for its scan."""

    scan: Scan
    offers: list[Offer]  # its grade or answer comes first


def import_grades(book: GradeBook, scans: Sequence[Scan], path: Path, progress: Progress = no_progress) -> Merged:
    """Merge all of the file or, on an error, none of it."""
    progress("Reading the file", 0, 0)
    rows, questions = _read(path, book)
    matcher = ScanMatcher(book, scans)
    matches = [matcher.match(row) for row in watched(rows, "Finding the scans", len(rows), progress)]
    here = dict(zip(scans, book.look_up(scans), strict=True))
    if questions:
        matches = _where_filed(matches, rows, questions, here)
    classes = _known_classes(book, scans)

    outcomes: Counter[RowOutcome] = Counter()
    spellings = {reader_key(name): name for name in book.all_readers}
    first_rows: dict[tuple[Unit, Slot], tuple[Row, Record]] = {}
    offered = []
    for row, scan in watched(zip(rows, matches, strict=True), "Checking the rows", len(rows), progress):
        name = tidy_name(row.cells["reader"])
        if not name:
            raise UserError(f"{row.place}: the reader is missing.")
        if scan is None:
            outcomes[RowOutcome.UNMATCHED] += 1
            continue
        reader = spellings.setdefault(reader_key(name), name)
        blank = _blank_for(row, book.new_record(scan, matcher.digest_of(scan), here[scan], reader))
        if questions:
            offers = [AnswerRow(row, blank).answer(questions[row.location])]
        else:
            offers = _offers_of(row, blank, here[scan], classes)
        answer = offers[0].record
        first_row, first = first_rows.setdefault((unit_of(scan, answer.topic.scope), answer.slot), (row, answer))
        if first_row is row or (first.value == answer.value and row.cells.get("more")):
            offered.append(ScanOffers(scan, offers))
        elif first.value == answer.value:
            outcomes[RowOutcome.KNOWN] += 1
        elif questions and first_row.cells.get("exported") and first.place != answer.place:
            offered.append(ScanOffers(scan, offers))  # two visits there are one here
        else:
            noun = "answers" if questions else "grades"
            raise UserError(f"{first_row.place} and {row.place} give one reader two {noun} for {scan.path}.")

    records, added = _decide(offered, here)
    contents = {offer.record.attachment: offer.content for row in offered for offer in row.offers}
    progress("Saving", 0, 0)  # the last report, since a report may cancel the merge
    backup_failure = _add_with_backups(book, records, contents)
    unmatched = next((row.place for row, scan in zip(rows, matches, strict=True) if scan is None), "")
    readers = sorted({row.cells["reader"] for row in rows})
    return Merged(outcomes + added, unmatched, readers, backup_failure, _other_questions(records, book.form))


def _other_questions(records: list[Record], form: Form) -> list[str]:
    questions = (record.question for record in records if record.question and record.value)
    return list(dict.fromkeys(question.title for question in questions if question.item not in form.by_item))


def _read(path: Path, book: GradeBook) -> tuple[list[Row], dict[Place, Asked]]:
    """Return the rows and, if they are those of an answers table, the question of each."""
    with open_table(path, EITHER_NEEDS) as table:
        rows = list(table.rows)
    if has_columns(table.columns, ["grade"]):
        return rows, {}
    if not has_columns(table.columns, ["question", "answer"]):
        raise UserError(f"{path} needs the column grade, or the columns question and answer.")
    questions = {row.location: read_question(row, book.form) for row in rows}
    for row in rows:
        if questions[row.location].question.asked_of != Scope.SCAN and not row.cells.get("frame"):
            row.cells["frame"] = "0"
    return rows, questions


def _where_filed(
    matches: list[Scan | None], rows: list[Row], questions: dict[Place, Asked], here: dict[Scan, ScanRecords]
) -> list[Scan | None]:
    """A typed answer for a series or a visit may name any of its scans, and joins the reader's earlier ones."""
    holders = {
        (unit_of(scan, topic.scope), reader_key(reader), topic.item): scan
        for scan, found in here.items()
        for reader, topic in found.work.latest
        if topic.scope != Scope.SCAN and found.work.record(reader, topic) is found.work.latest[reader, topic]
    }
    filed: list[Scan | None] = []
    for scan, row in zip(matches, rows, strict=True):
        question = questions[row.location].question
        if scan and not row.cells.get("digest"):
            key = unit_of(scan, question.asked_of), reader_key(row.cells["reader"]), question.item
            filed.append(holders.get(key, scan))
        else:
            filed.append(scan)
    return filed


def _known_classes(book: GradeBook, scans: Sequence[Scan]) -> set[str]:
    """Return the grades that a typed row may give."""
    labels = {scan.label for scan in scans}
    return {*SURE_CLASSES, *book.project.vocabulary().classes, OTHER, UNGRADABLE, *book.all_grades, *labels} - {""}


def _blank_for(row: Row, blank: Record) -> Record:
    if not blank.pixels and row.cells.get("digest", "").lower() == blank.digest:
        return replace(blank, pixels=row.cells.get("pixels", "").lower())  # so that the file need not be decoded
    return blank


def _offers_of(row: Row, blank: Record, here: ScanRecords, classes: set[str]) -> list[Offer]:
    parsed = GradesRow(row, blank)
    grade = parsed.grade(classes)
    topics_here = []
    if grade.record.topic != ADJUDICATION:
        of_reader = (topic for reader, topic in here.work.latest if reader == blank.reader)
        topics_here = [topic for topic in of_reader if topic != GRADE and has_own_column(topic)]
    return [grade, *parsed.annotations(topics_here), *parsed.more()]


def _decide(offered: list[ScanOffers], here: dict[Scan, ScanRecords]) -> tuple[list[Record], Counter[RowOutcome]]:
    now = datetime.now(UTC)
    clock_is_fast = any(offer.is_dated and offer.record.moment > now for row in offered for offer in row.offers)
    new_sign_offs = _new_sign_offs(offered, here, clock_is_fast)
    records: list[Record] = []
    outcomes: Counter[RowOutcome] = Counter()
    for row in offered:
        before = here[row.scan]
        new: list[Record] = []
        any_locked = False
        for offer in row.offers:
            gained = _records_for(offer, before, clock_is_fast)
            if gained and _is_locked(offer, row.scan, before, new_sign_offs):
                any_locked = True
            else:
                new += gained
        records += new
        outcomes[RowOutcome.LOCKED if any_locked else _outcome(row.offers, before.work.after(new).latest)] += 1
    return records, outcomes


def _outcome(offers: list[Offer], standing: Mapping[Slot, Record]) -> RowOutcome:
    offered = [offer.record for offer in offers]
    if any(standing.get(record.slot) is record for record in offered):
        return RowOutcome.ADDED
    given = (record for record in offered if record.value)
    if all(record.slot in standing and standing[record.slot].substance == record.substance for record in given):
        return RowOutcome.KNOWN
    return RowOutcome.NEWER_HERE


def _new_sign_offs(offered: list[ScanOffers], here: dict[Scan, ScanRecords], clock_is_fast: bool) -> SignOffs:
    """Return those that the file gives or lifts."""
    sign_offs = {}
    for row in offered:
        for offer in row.offers:
            record = offer.record
            if record.topic == SIGN_OFF and _records_for(offer, here[row.scan], clock_is_fast) == [record]:
                sign_offs[unit_of(row.scan, Scope.SERIES), record.reader] = record
    return sign_offs


def _is_locked(offer: Offer, scan: Scan, here: ScanRecords, new_sign_offs: SignOffs) -> bool:
    """Signed work changes only with a file that also brings the amendment, and never by an edited cell."""
    record = offer.record
    if record.topic.kind in UNLOCKED_KINDS or record.topic == SIGN_OFF:
        return False
    if sign_off := new_sign_offs.get((unit_of(scan, Scope.SERIES), record.reader)):
        return bool(sign_off.value) and offer.is_edited
    return bool(here.work.value(record.reader, SIGN_OFF))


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
    if theirs.substance == ours.substance:
        return []
    # Theirs goes into the history and ours is put back over it, so that no later merge can decide otherwise.
    return [theirs, ours]


def _is_news(offer: Offer, ours: Record | None, history: Sequence[Record]) -> bool:
    theirs = offer.record
    if theirs.revision in revisions_in(history, theirs.slot):
        return False
    is_grade = theirs.topic.kind in ANSWER_KINDS
    # An empty grade counts too, so that an older file cannot bring back what was withdrawn.
    if offer.has_revisions or (is_grade and offer.is_dated):
        return True
    # Here the row does not say when this very value was given, so it is taken only if it has never been here.
    if theirs.value:
        return not any(record.slot == theirs.slot and record.value == theirs.value for record in history)
    # What the row lacks may be this computer's own work, so it takes back only what a file has brought.
    return offer.is_dated and ours is not None and bool(ours.value and ours.imported_as) and ours.moment < theirs.moment


def _add_with_backups(book: GradeBook, records: list[Record], contents: dict[str, bytes]) -> str:
    """Return why a backup failed, if one did."""
    if not records:
        return ""
    with suppress(UserError):  # the one after it would fail alike
        book.project.back_up()
    attachments = [contents[record.attachment] for record in records if contents.get(record.attachment)]
    book.project.add(*records, attachments=attachments)
    # A later frame's row does not give the pixels of the first, by which a volume is found.
    files = {(record.place, record.digest, record.frame) for record in records if record.frame or not record.pixels}
    try:
        learn_pixels(book.project, book.cache, files)
        book.project.back_up()
    except UserError as error:
        return str(error)
    return ""
