"""A reader's mask and lines are each one record of a scan, with the arrays as its attachment."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from octreview.cache import Cache
from octreview.domain.outline import NO_DRAWING, Drawing, FindingMask, OutlineOutcome, Part, Provenance, Source
from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.review.drawing.packing import unpack
from octreview.review.entry import Entry
from octreview.review.project.file import Project
from octreview.review.project.grade_book import GradeBook
from octreview.review.project.readers import known_spelling
from octreview.review.project.record import NO_WORK, SIGN_OFF, Kind, Record, Topic, Work
from octreview.scans.folder import ScanFolder
from octreview.support.text import joined

MASK = Topic(Kind.MASK)
LINES = Topic(Kind.LINE)
TOPICS = (MASK, LINES)


def topic_of(part: Part) -> Topic:
    return MASK if isinstance(part, FindingMask) else LINES


def value_of(provenance: Provenance) -> str:
    """The record itself holds the reader and the model."""
    summary = joined(provenance.action, beginning_in_words(provenance), by="; ")
    fields = {"action": provenance.action, "began_as": provenance.began_as, "based_on": provenance.based_on}
    return json.dumps(fields | {"summary": summary}, ensure_ascii=False)


def beginning_in_words(provenance: Provenance) -> str:
    words = {
        Source.NONE: "",
        Source.MODEL: "began as a model's proposal",
        Source.SCANNER: "began as the scanner's lines",
        Source.DATA_SET: "began as the data set's outline",
        Source.READER: f"began as {provenance.based_on}'s",
        Source.FILE: "began as an imported file",
    }
    return words[provenance.began_as]


def provenance_of(record: Record) -> Provenance:
    action, began_as, based_on = _fields(record.value)
    return Provenance(record.reader, began_as, record.proposed_by, based_on, action)


@lru_cache(256)
def _fields(value: str) -> tuple[str, Source, str]:
    try:
        fields = json.loads(value)
        return str(fields["action"]), Source(fields["began_as"]), str(fields["based_on"])
    except (ValueError, KeyError, TypeError):  # it was changed in a grades file, so where it came from is unknown
        return "imported", Source.FILE, ""


def drawn_records(work: Work) -> list[Record]:
    """Return every reader's standing mask and lines."""
    return [record for record in work.latest.values() if record.value and record.topic in TOPICS]


def readers_who_drew(works: Iterable[Work]) -> list[str]:
    return sorted({record.reader for work in works for record in drawn_records(work)})


def checked_reader(reader: str, readers: Sequence[str], what: str = "outlines") -> str:
    """Return the name as the project spells it, and refuse one that is not among the readers."""
    spelling = known_spelling(reader, readers)
    if spelling not in readers:
        names = ", ".join(readers) or "none"
        raise UserError(f"These scans have no {what} by {reader!r}. Readers with {what} here: {names}.")
    return spelling


class Whose(NamedTuple):
    """It says whose corrections count: this reader's, and where they have none, whoever's are the latest."""

    reader: str = ""
    only: bool = False  # nobody else's count

    def among(self, records: Sequence[Record], work: Work) -> list[Record]:
        """Pick at most one mask and one set of lines from the records of a scan, whose `work` holds any signature.

        What others draw after the reader has signed does not change what was signed for.
        """
        signature = work.record(self.reader, SIGN_OFF)
        if signature and signature.value:
            records = [
                record for record in records if record.reader == self.reader or record.moment <= signature.moment
            ]
        chosen = []
        for topic in TOPICS:
            on_topic = [record for record in records if record.topic == topic]
            own = [record for record in on_topic if record.reader == self.reader]
            if own or (on_topic and not self.only):
                chosen.append(max(own or on_topic, key=lambda record: record.moment))
        return chosen

    def corrections_in(self, work: Work) -> list[Record]:
        """Return a scan's mask and lines that count, and the grid's centre if this reader has moved it."""
        centres = [record for record in work.of_kind(Kind.GRID_CENTRE) if record.reader == self.reader]
        return [*self.among(drawn_records(work), work), *centres]


def read_parts(project: Project, records: Sequence[Record]) -> list[Part]:
    if not records:
        return []
    stored = project.attachments(records)
    return [part_of(content, provenance_of(record)) for record, content in zip(records, stored, strict=True)]


def part_of(content: bytes, provenance: Provenance) -> Part:
    return replace(unpack(content), provenance=provenance)


def drawing_of(parts: Iterable[Part]) -> Drawing:
    drawing = NO_DRAWING
    for part in parts:
        drawing = drawing.with_part(part)
    return drawing


class Drawings:
    """It gives the corrections that count for some scans, as they stood when it was made. It is thread-safe."""

    def __init__(self, project: Project, entries: Iterable[Entry], whose: Whose) -> None:
        self._project = project
        self._records: dict[tuple[str, int], tuple[str, list[Record]]] = {}  # with the digest of the scan's file
        self._centred: dict[tuple[str, int], Work] = {}  # of the scans whose series has a moved grid
        self.reader = whose.reader
        for entry in entries:
            if entry.work.shared and entry.work.of_kind(Kind.GRID_CENTRE):
                self._centred[entry.scan.path, entry.scan.frame] = entry.work
            if entry.work.latest and (records := whose.among(drawn_records(entry.work), entry.work)):
                self._records[entry.scan.path, entry.scan.frame] = entry.digest, records

    @classmethod
    def of_entries(cls, project: Project, entries: Iterable[Entry], reader: str = "") -> "Drawings":
        """Take the corrections that this reader's window shows."""
        return cls(project, entries, Whose(reader))

    @classmethod
    def of_folder(
        cls, project: Project, folder: ScanFolder, cache: Cache, scans: Sequence[Scan], reader: str = ""
    ) -> "Drawings":
        """Take only this reader's corrections or, without a name, the latest of each scan."""
        entries = worked_entries(GradeBook(project, folder, cache), scans)
        if reader:
            movers = {record.reader for entry in entries for record in entry.work.of_kind(Kind.GRID_CENTRE)}
            reader = checked_reader(reader, sorted({*readers_who_drew(entry.work for entry in entries), *movers}))
        return cls(project, entries, Whose(reader, only=bool(reader)))

    def __bool__(self) -> bool:
        return bool(self._records or self._centred)

    def work_with_centre(self, scan: Scan) -> Work:
        """Return the scan's work if anybody has moved its series' grid."""
        return self._centred.get((scan.path, scan.frame), NO_WORK)

    def of_scans(self, scans: Sequence[Scan]) -> list[Drawing]:
        by_scan = [self._records.get((scan.path, scan.frame), ("", []))[1] for scan in scans]
        parts = iter(read_parts(self._project, [record for records in by_scan for record in records]))
        return [drawing_of(next(parts) for _ in records) for records in by_scan]

    def added_to(self, outcomes: Sequence[OutlineOutcome]) -> list[OutlineOutcome]:
        """A file that has changed since its corrections were looked up gets none."""
        added = []
        for outcome, drawing in zip(outcomes, self.of_scans([outcome.scan for outcome in outcomes]), strict=True):
            digest, _ = self._records.get((outcome.scan.path, outcome.scan.frame), ("", []))
            is_same_file = outcome.digest in ("", digest) and not outcome.problem
            added.append(replace(outcome, drawing=drawing) if drawing.parts and is_same_file else outcome)
        return added


def worked_entries(book: GradeBook, scans: Sequence[Scan]) -> list[Entry]:
    """Return an entry for each scan that has any record, or whose series has."""
    found = zip(scans, book.look_up(scans), strict=True)
    return [
        Entry(scan, known.digest, known.origin, known.work)
        for scan, known in found
        if known.work.latest or known.work.shared
    ]
