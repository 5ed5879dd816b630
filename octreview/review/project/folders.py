"""A folder is recognised by a few of its scans, so that its corrections and pseudonyms outlast a new name."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from octreview.domain.scan import Scan
from octreview.review.project.file import Project
from octreview.scans.decoding.pixel_digests import pixel_digest
from octreview.scans.folder import ScanFolder
from octreview.support.storage import storable

SAMPLES = 5


class Sample(NamedTuple):
    path: str  # within its folder
    frame: int
    pixels: str

    @classmethod
    def of(cls, scan: Scan, root: Path) -> "Sample":
        return cls(scan.path, scan.frame, pixel_digest(root / scan.path, scan.frame))

    def is_in(self, root: Path) -> bool:
        return bool(self.pixels) and pixel_digest(root / self.path, self.frame) == self.pixels


def recognise_folder(project: Project, folder: ScanFolder) -> tuple[str, bool]:
    """Return the path under which the project first knew the folder, and whether it was found here by its scans."""
    here = storable(folder.path)
    with project.reading() as database:
        rows = database.execute("SELECT first_path, path, samples FROM folders ORDER BY id DESC").fetchall()
    rows.sort(key=lambda row: row[1] != here)
    for first_path, path, stored in rows:
        samples = [Sample(*fields) for fields in json.loads(stored)]
        if _holds_most(folder, samples):
            return first_path, path == here
    # A folder whose scans come and go, such as a scanner's outbox, is known by its path alone.
    return next((first_path for first_path, path, _ in rows if path == here), here), False


def remember_folder(project: Project, folder: ScanFolder, scans: Sequence[Scan]) -> str:
    """Return the path under which the project first knew it."""
    first_path, is_known = recognise_folder(project, folder)
    if is_known:
        return first_path
    spread = scans[:: max(1, len(scans) // SAMPLES)][:SAMPLES]
    samples = [sample for scan in spread if (sample := Sample.of(scan, folder.root)).pixels]
    if samples:
        with project.writing() as database:
            cells = (first_path, storable(folder.path), json.dumps(samples))
            database.execute("INSERT INTO folders VALUES (NULL, ?, ?, ?)", cells)
    return first_path


def _holds_most(folder: ScanFolder, samples: list[Sample]) -> bool:
    if folder.path != folder.root and any(sample.path != folder.path.name for sample in samples):
        return False  # one file is open, not the folder around it
    needed = len(samples) // 2 + 1
    for sample in samples:
        if sample.is_in(folder.root):
            needed -= 1
        if not needed:
            return True
    return False
