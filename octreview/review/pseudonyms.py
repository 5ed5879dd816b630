"""Names for patients and scans in reports. They are numbered as first needed, so they say nothing themselves."""

from collections.abc import Sequence
from pathlib import Path

from octreview.review.grades import storable
from octreview.review.project import Project
from octreview.scans.scan import Scan
from octreview.tables import write_table

PATIENT, SCAN = "P", "S"


def pseudonyms(project: Project, root: Path, scans: Sequence[Scan]) -> dict[Scan, tuple[str, str]]:
    """Each scan's own, and its patient's. The same folder keeps them from one report to the next."""
    names = {scan: ((SCAN, f"{storable(scan.path)}, frame {scan.frame}"), (PATIENT, scan.patient)) for scan in scans}
    wanted = [name for own in names.values() for name in own if name[1]]
    numbers = project.pseudonyms(storable(root), wanted) if wanted else {}
    return {
        scan: (_alias(SCAN, numbers[own]), _alias(PATIENT, numbers[patient]) if scan.patient else "")
        for scan, (own, patient) in names.items()
    }


def _alias(kind: str, number: int) -> str:
    return f"{kind}-{number:04}"


def write_key(project: Project, root: Path, path: Path) -> int:
    rows = [(_alias(kind, number), name) for (kind, name), number in project.pseudonyms(storable(root), ()).items()]
    write_table(path, ("pseudonym", "stands for"), sorted(rows))
    return len(rows)
