"""Which of a project's grades stand for the scans of a folder."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path

from octreview.cache import Cache
from octreview.errors import UserError
from octreview.review.project import Grade, Project
from octreview.scans.digests import digests_of
from octreview.scans.folder import ScanFolder
from octreview.scans.scan import Scan
from octreview.tables import write_table

UNGRADABLE, OTHER = "UNGRADABLE", "OTHER"
GRADE_COLUMNS = ("path", "frame", "reader", "grade", "time", "patient", "label", "shown", "digest")


@dataclass(frozen=True, slots=True)
class Standing:
    """What the project holds for one scan."""

    digest: str = ""
    origin: str = ""
    grades: dict[str, Grade] = field(default_factory=dict)  # each reader's latest, unless it was taken back


def storable(path: str | Path) -> str:
    """SQLite refuses the surrogates that stand for undecodable bytes in a file name."""
    return str(path).encode(errors="backslashreplace").decode()


class GradeBook:
    """The project as it was when this was made, seen from one folder.

    Grades with one content and one origin are the history of one scan, whatever it was called at the time.
    """

    def __init__(self, project: Project, folder: ScanFolder, cache: Cache) -> None:
        self._root, self._cache = folder.root, cache
        self._histories: dict[tuple[str, int], dict[str, list[Grade]]] = defaultdict(dict)
        self._sizes = set()
        for grade in project.history():
            self._histories[grade.digest, grade.frame].setdefault(grade.origin, []).append(grade)
            self._sizes.add(grade.size)

    def standing(self, scans: Sequence[Scan]) -> list[Standing]:
        candidates = [scan for scan in scans if self._sizes and self._size(scan) in self._sizes]
        digests = digests_of([self._root / scan.path for scan in candidates], self._cache)
        found = {}
        for scan, digest in zip(candidates, digests, strict=True):
            if history := self._history_of(scan, digest):
                latest = {grade.reader: grade for grade in history}
                found[scan] = Standing(
                    digest, history[0].origin, {name: own for name, own in latest.items() if own.grade}
                )
        nothing = Standing()
        return [found.get(scan, nothing) for scan in scans]

    def _size(self, scan: Scan) -> int | None:
        try:
            return (self._root / scan.path).stat().st_size
        except OSError:
            return None

    def _history_of(self, scan: Scan, digest: str) -> list[Grade]:
        """Grades follow their file to a new place, but do not spread to an identical file that is another scan."""
        place = Path(storable(self._root / scan.path))
        histories = self._histories.get((digest, scan.frame), {}).values()
        if here := [each for each in histories if any(grade.place == place for grade in each)]:
            return here[-1]
        moved = [each for each in histories if self._may_have_come_to(each, scan)]
        return max(moved, key=lambda each: (_shared_ending(each[-1].place, place), each[-1].time), default=[])

    def _may_have_come_to(self, history: list[Grade], scan: Scan) -> bool:
        last, place = history[-1], self._root / scan.path
        if any(grade.path == storable(scan.path) for grade in history):
            return True  # the whole folder was moved, copied or mounted elsewhere
        likelier = {last.place, self._root / last.path, place.with_name(last.place.name)} - {place}
        return last.digest not in digests_of(list(likelier), self._cache)

    def export(self, scans: Sequence[Scan], path: Path) -> int:
        """Write every reader's standing grades, and say how many there are."""
        rows = [
            (
                scan.path,
                scan.frame,
                reader,
                grade.grade,
                grade.time,
                scan.patient,
                scan.label,
                grade.shown,
                grade.digest,
            )
            for scan, standing in zip(scans, self.standing(scans), strict=True)
            for reader, grade in standing.grades.items()
        ]
        write_table(path, GRADE_COLUMNS, rows)
        return len(rows)

    def readers(self, scans: Sequence[Scan]) -> list[str]:
        return sorted({reader for standing in self.standing(scans) for reader in standing.grades})

    def as_labels(self, scans: Sequence[Scan], reader: str) -> list[Scan]:
        """The scans that `reader` put in a class, with that grade in place of the data set's label."""
        standing = [each.grades for each in self.standing(scans)]
        graded = [
            replace(scan, label=grades[reader].grade)
            for scan, grades in zip(scans, standing, strict=True)
            if reader in grades and grades[reader].grade not in (UNGRADABLE, OTHER)
        ]
        if not graded:
            readers = ", ".join(self.readers(scans)) or "none"
            raise UserError(f"These scans have no grades by {reader!r}. Readers with grades here: {readers}.")
        return graded


def _shared_ending(first: Path, second: Path) -> int:
    pairs = zip(reversed(first.parts), reversed(second.parts), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
