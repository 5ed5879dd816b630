"""Which of a project's records stand for the scans of a folder."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from octreview.cache import Cache
from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.review.entry import Entry
from octreview.review.project.file import Project
from octreview.review.project.record import ADJUDICATED, GRADE, NO_WORK, OTHER, UNGRADABLE, Record, Work
from octreview.scans.digests import digests_of
from octreview.scans.folder import ScanFolder
from octreview.support.storage import storable

NOT_A_CLASS = ("", UNGRADABLE, OTHER)


@dataclass(frozen=True, slots=True)
class Standing:
    """What the project holds for one scan."""

    digest: str = ""
    origin: str = ""
    work: Work = NO_WORK
    history: Sequence[Record] = ()


def blank_record(root: Path, scan: Scan, digest: str, size: int, origin: str, reader: str) -> Record:
    origin = origin or storable(root / scan.path)
    return Record(storable(root), storable(scan.path), origin, scan.frame, digest, size, reader, "")


class GradeBook:
    """The project as it was when this was made, seen from one folder.

    Records with one content and one origin are the history of one scan, whatever it was called at the time.
    """

    def __init__(self, project: Project, folder: ScanFolder, cache: Cache) -> None:
        self.project, self.root, self.cache, self._folder = project, folder.root, cache, folder
        self._histories: dict[tuple[str, int], dict[str, list[Record]]] = defaultdict(dict)
        records, self.cursor = project.since((0, 0))
        for record in records:
            self._histories[record.digest, record.frame].setdefault(record.origin, []).append(record)
        self._sizes = {record.size for record in records}
        self.all_readers = sorted({record.reader for record in records})
        self.all_grades = {record.value for record in records if record.kind == GRADE}

    def standing(self, scans: Sequence[Scan]) -> list[Standing]:
        candidates = [scan for scan in scans if self._sizes and self._size(scan) in self._sizes]
        digests = digests_of([self.root / scan.path for scan in candidates], self.cache)
        if scans:
            self._folder.check_present()
        found = {
            (scan.path, scan.frame): Standing(digest, history[0].origin, NO_WORK.after(history), history)
            for scan, digest in zip(candidates, digests, strict=True)
            if (history := self._history_of(scan, digest))
        }
        nothing = Standing()
        return [found.get((scan.path, scan.frame), nothing) for scan in scans]

    def entries(self, scans: Sequence[Scan]) -> list[tuple[Entry, Sequence[Record]]]:
        """Each scan with all its records."""
        found = zip(scans, self.standing(scans), strict=True)
        return [(Entry(scan, own.digest, own.origin, own.work), own.history) for scan, own in found]

    def new_record(self, scan: Scan, digest: str, origin: str, reader: str) -> Record:
        return blank_record(self.root, scan, digest, self._size(scan) or 0, origin, reader)

    def _size(self, scan: Scan) -> int | None:
        try:
            return os.stat(f"{self.root}/{scan.path}").st_size  # noqa: PTH116 (a Path for each file would double the time)
        except OSError:
            return None

    def _history_of(self, scan: Scan, digest: str) -> list[Record]:
        """Grades follow their file to a new place, but do not spread to an identical file that is another scan."""
        place = Path(storable(self.root / scan.path))
        histories = self._histories.get((digest, scan.frame), {}).values()
        if here := [each for each in histories if any(grade.place == place for grade in each)]:
            return here[-1]
        moved = [each for each in histories if self._may_have_come_to(each, scan)]
        return max(moved, key=lambda each: (shared_ending(_last(each).place, place), _last(each).time), default=[])

    def _may_have_come_to(self, history: list[Record], scan: Scan) -> bool:
        last, place = _last(history), self.root / scan.path
        if any(grade.path == storable(scan.path) for grade in history):
            return True  # the whole folder was moved, copied or mounted elsewhere
        likelier = {last.place, self.root / last.path, place.with_name(last.place.name)} - {place}
        return last.digest not in digests_of(list(likelier), self.cache)

    def references(self, scans: Sequence[Scan]) -> list[str]:
        return references_in([standing.work for standing in self.standing(scans)])

    def as_labels(self, scans: Sequence[Scan], reference: str) -> list[Scan]:
        """The scans that a reader, or the adjudication, put in a class, with that in place of the data set's label."""
        works = [each.work for each in self.standing(scans)]
        check_reference(reference, works)
        return [
            replace(scan, label=grade)
            for scan, work in zip(scans, works, strict=True)
            if (grade := work.reference(reference)) not in NOT_A_CLASS
        ]


def check_reference(reference: str, works: Sequence[Work]) -> None:
    if all(work.reference(reference) in NOT_A_CLASS for work in works):
        choices = ", ".join(references_in(works)) or "none"
        raise UserError(f"These scans have no grades by {reference!r}. Readers with grades here: {choices}.")


def references_in(works: Sequence[Work]) -> list[str]:
    """The readers who have graded any, after `adjudicated` if that gives any scan a class."""
    worked = [work for work in works if work.latest]
    readers = sorted({reader for work in worked for reader in work.grades} - {ADJUDICATED})
    return [ADJUDICATED] * any(work.reference(ADJUDICATED) for work in worked) + readers


def _last(history: list[Record]) -> Record:
    return max(reversed(history), key=lambda record: record.time)


def shared_ending(first: Path, second: Path) -> int:
    pairs = zip(reversed(first.parts), reversed(second.parts), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
