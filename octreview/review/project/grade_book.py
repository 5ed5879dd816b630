"""A grade book finds the project's records for the scans of one folder."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from octreview.cache import Cache
from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.review.project.contents import Content, ContentFinder, content_of
from octreview.review.project.file import Project
from octreview.review.project.record import GRADE, NO_WORK, Record, Work
from octreview.review.project.references import NOT_A_CLASS, checked_reference, references_in
from octreview.review.project.visits import Visits, has_shared_records
from octreview.scans.decoding.digests import digests_of
from octreview.scans.folder import ScanFolder
from octreview.support.storage import storable


@dataclass(frozen=True, slots=True)
class ScanRecords:
    """This is what the project holds for one scan."""

    digest: str = ""  # of its file as that is now
    origin: str = ""
    work: Work = NO_WORK
    history: Sequence[Record] = ()


NO_RECORDS = ScanRecords()


def blank_record(root: Path, scan: Scan, digest: str, size: int, origin: str, reader: str) -> Record:
    origin = origin or storable(root / scan.path)
    return Record(storable(root), storable(scan.path), origin, scan.frame, digest, size, reader, "")


class GradeBook:
    """It shows the project as it was when the book was made.

    Records with one content and one origin are the history of one scan, whatever its file was called at the time.
    """

    def __init__(self, project: Project, folder: ScanFolder, cache: Cache, recover_drafts: bool = True) -> None:
        """A window that is open does not recover drafts, since its reader may be typing one."""
        self.project = project
        self.folder = folder
        self.cache = cache
        self.root = folder.root
        if recover_drafts:
            with suppress(UserError):  # they stay safe as drafts in a project that cannot be written
                project.recover_drafts()
        records = project.history()
        self.form = project.form()
        self.last_id = records[-1].id if records else 0
        self._finder = ContentFinder(project, records, self.root, cache)
        self._histories: dict[Content, dict[str, list[Record]]] = defaultdict(dict)
        for record in records:
            self._histories[content_of(record)].setdefault(record.origin, []).append(record)
        self._by_place: dict[Content, dict[Path, list[Record]]] = {}  # filled as `_histories_by_place` needs it
        self.all_readers = sorted({record.reader for record in records})
        self.all_grades = {record.value for record in records if record.topic == GRADE}

    def look_up(self, scans: Sequence[Scan]) -> list[ScanRecords]:
        """A scan shares the records of its series and its visit, as far as those are among `scans`."""
        found = {}
        for scan, (digest, content) in self._finder.find(scans).items():
            if history := self._history_of(scan, content):
                found[scan.path, scan.frame] = ScanRecords(digest, history[0].origin, NO_WORK.after(history), history)
        if scans:
            self.folder.check_present()
        if not found:
            return [NO_RECORDS] * len(scans)
        return _with_shared(scans, [found.get((scan.path, scan.frame), NO_RECORDS) for scan in scans])

    def new_record(self, scan: Scan, digest: str, known: ScanRecords, reader: str) -> Record:
        blank = blank_record(self.root, scan, digest, self._finder.size_of(scan) or 0, known.origin, reader)
        return replace(blank, pixels=known.work.pixels)

    def references(self, scans: Sequence[Scan]) -> list[str]:
        return references_in([found.work for found in self.look_up(scans)])

    def as_labels(self, scans: Sequence[Scan], reference: str) -> list[Scan]:
        """Return the scans that a reader or the adjudication put in a class, with that class as their label."""
        works = [found.work for found in self.look_up(scans)]
        reference = checked_reference(reference, works)
        grades = [work.reference(reference) for work in works]
        return [
            replace(scan, label=grade) for scan, grade in zip(scans, grades, strict=True) if grade not in NOT_A_CLASS
        ]

    def _history_of(self, scan: Scan, content: Content) -> list[Record]:
        """Records follow their file to a new place, but do not spread to an identical file that is another scan."""
        place = Path(storable(self.root / scan.path))
        if made_here := self._histories_by_place(content).get(place):
            return made_here
        moved = [history for history in self._histories[content].values() if self._may_have_moved_to(history, scan)]
        return max(moved, key=lambda history: (shared_ending(history[-1].place, place), history[-1].id), default=[])

    def _histories_by_place(self, content: Content) -> dict[Path, list[Record]]:
        """A data set may hold one picture thousands of times, so each copy must not search all the others' records."""
        if content not in self._by_place:
            histories = self._histories[content].values()
            self._by_place[content] = {record.place: history for history in histories for record in history}
        return self._by_place[content]

    def _may_have_moved_to(self, history: list[Record], scan: Scan) -> bool:
        if any(record.path == storable(scan.path) for record in history):
            return True  # the whole folder was moved, copied or mounted elsewhere
        last, place = history[-1], self.root / scan.path
        likelier_places = {last.place, self.root / last.path, place.with_name(last.place.name)} - {place}
        return last.digest not in digests_of(list(likelier_places), self.cache)


def _with_shared(scans: Sequence[Scan], found: list[ScanRecords]) -> list[ScanRecords]:
    holders = [index for index, records in enumerate(found) if has_shared_records(records.work)]
    if not holders:
        return found
    visits = Visits(lambda index: found[index].work)
    for scan in scans:
        visits.add(scan)
    for index in holders:
        visits.gather(index)
    return [
        replace(records, work=Work(records.work.latest, visits.shared(index))) for index, records in enumerate(found)
    ]


def shared_ending(first: Path, second: Path) -> int:
    """Count the parts at the end of two paths that are the same."""
    pairs = zip(reversed(first.parts), reversed(second.parts), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
