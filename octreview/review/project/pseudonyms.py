"""Names for patients and scans in reports. They are numbered as first needed, so they say nothing themselves."""

from collections.abc import Sequence
from pathlib import Path

from octreview.review.entry import Entry
from octreview.review.project.file import Project
from octreview.support.storage import storable
from octreview.support.tables import write_table

PATIENT, SCAN = "P", "S"


def pseudonyms(project: Project, root: Path, entries: Sequence[Entry]) -> dict[Entry, tuple[str, str]]:
    """Each scan's own, and its patient's. The same folder keeps them from one report to the next."""
    names = {entry: ((SCAN, storable(entry.title)), (PATIENT, storable(entry.scan.patient))) for entry in entries}
    wanted = [name for own in names.values() for name in own if name[1]]
    numbers = project.pseudonyms(storable(root), wanted) if wanted else {}
    return {
        entry: (_alias(SCAN, numbers[own]), _alias(PATIENT, numbers[patient]) if entry.scan.patient else "")
        for entry, (own, patient) in names.items()
    }


def _alias(kind: str, number: int) -> str:
    return f"{kind}-{number:04}"


def write_key(project: Project, root: Path, path: Path) -> int:
    rows = [(_alias(kind, number), name) for (kind, name), number in project.pseudonyms(storable(root), ()).items()]
    write_table(path, ("pseudonym", "stands for"), sorted(rows))
    return len(rows)
