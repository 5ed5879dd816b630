"""Reports name patients and scans by numbers, which are given as first needed and so say nothing themselves."""

from collections.abc import Mapping
from pathlib import Path

from octreview.domain.scan import Scan
from octreview.review.project.file import Project
from octreview.review.project.folders import recognise_folder, remember_folder
from octreview.scans.folder import ScanFolder
from octreview.support.storage import storable
from octreview.support.tables import write_table

PATIENT, SCAN = "P", "S"


def pseudonyms(project: Project, folder: ScanFolder, titles: Mapping[Scan, str]) -> dict[Scan, tuple[str, str]]:
    """Return each scan's pseudonym and its patient's. The same folder keeps them from one report to the next."""
    if not titles:
        return {}
    first_path = remember_folder(project, ScanFolder(folder.root), list(titles))
    with project.writing() as database:
        insert = "INSERT OR IGNORE INTO pseudonyms VALUES (NULL, ?, ?, ?)"
        for scan, title in titles.items():
            database.execute(insert, (first_path, SCAN, storable(title)))
            if scan.patient:
                database.execute(insert, (first_path, PATIENT, storable(scan.patient)))
    known = _known_pseudonyms(project, first_path)
    return {
        scan: (known[SCAN, storable(title)], known.get((PATIENT, storable(scan.patient)), ""))
        for scan, title in titles.items()
    }


def write_key(project: Project, folder: ScanFolder, path: Path) -> int:
    """Write what each pseudonym stands for, and return how many there are."""
    first_path, _ = recognise_folder(project, ScanFolder(folder.root))
    rows = [(pseudonym, name) for (_, name), pseudonym in _known_pseudonyms(project, first_path).items()]
    write_table(path, ("pseudonym", "stands for"), sorted(rows))
    return len(rows)


def _known_pseudonyms(project: Project, first_path: str) -> dict[tuple[str, str], str]:
    with project.reading() as database:
        rows = database.execute("SELECT kind, name, id FROM pseudonyms WHERE folder = ?", (first_path,))
        return {(kind, name): f"{kind}-{number:04}" for kind, name, number in rows}
