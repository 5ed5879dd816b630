"""Which of a project's grades stand for the scans of a folder."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from octreview.cache import Cache
from octreview.errors import UserError
from octreview.review.project import Grade, Project
from octreview.scans.digests import digests_of
from octreview.scans.folder import ScanFolder
from octreview.scans.scan import Scan
from octreview.tables import write_table

UNGRADABLE, OTHER = "UNGRADABLE", "OTHER"
GRADE_COLUMNS = ("path", "frame", "reader", "grade", "time", "patient", "label", "shown", "digest")


def stored_path(scan: Scan) -> str:
    """SQLite refuses the surrogates that stand for undecodable bytes in a file name."""
    return scan.path.encode(errors="backslashreplace").decode()


class GradeBook:
    """The project as it was when this was made, seen from one folder."""

    def __init__(self, project: Project, folder: ScanFolder, cache: Cache) -> None:
        self._root, self._cache = folder.root, cache
        self._by_content: dict[tuple[str, int], list[Grade]] = defaultdict(list)
        self._sizes = set()
        for grade in project.history():
            self._by_content[grade.digest, grade.frame].append(grade)
            self._sizes.add(grade.size)

    def standing(self, scans: Sequence[Scan]) -> list[dict[str, Grade]]:
        """For each scan, each reader's latest grade unless it was taken back."""
        candidates = [scan for scan in scans if self._sizes and self._size(scan) in self._sizes]
        digests = digests_of([self._root / scan.path for scan in candidates], self._cache)
        found = {scan: self._latest(scan, digest) for scan, digest in zip(candidates, digests, strict=True)}
        return [found.get(scan, {}) for scan in scans]

    def _size(self, scan: Scan) -> int | None:
        try:
            return (self._root / scan.path).stat().st_size
        except OSError:
            return None

    def _latest(self, scan: Scan, digest: str) -> dict[str, Grade]:
        """A grade follows its content to a new path, but does not spread to a copy beside the original."""
        path = stored_path(scan)
        given = self._by_content.get((digest, scan.frame), [])
        own = [grade for grade in given if grade.path == path or not self._is_still_there(grade)]
        # Among identical files that all moved, each keeps the grade given under its own name.
        own.sort(key=lambda grade: PurePosixPath(grade.path).name == PurePosixPath(path).name)
        return {reader: grade for reader, grade in {grade.reader: grade for grade in own}.items() if grade.grade}

    def _is_still_there(self, grade: Grade) -> bool:
        return digests_of([self._root / grade.path], self._cache) == [grade.digest]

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
            for scan, grades in zip(scans, self.standing(scans), strict=True)
            for reader, grade in grades.items()
        ]
        write_table(path, GRADE_COLUMNS, rows)
        return len(rows)

    def as_labels(self, scans: Sequence[Scan], reader: str) -> list[Scan]:
        """The scans that `reader` put in a class, with that grade in place of the data set's label."""
        standing = self.standing(scans)
        graded = [
            replace(scan, label=grades[reader].grade)
            for scan, grades in zip(scans, standing, strict=True)
            if reader in grades and grades[reader].grade not in (UNGRADABLE, OTHER)
        ]
        if not graded:
            readers = ", ".join(sorted({name for grades in standing for name in grades})) or "none"
            raise UserError(f"These scans have no grades by {reader!r}. Readers with grades here: {readers}.")
        return graded
