"""Work belongs to pixels, so a file keeps its records when only its header is rewritten."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from octreview.cache import Cache
from octreview.domain.scan import Scan
from octreview.review.project.file import Project
from octreview.review.project.record import Record
from octreview.review.project.schema import insert_pixels
from octreview.scans.decoding.digests import digests_of
from octreview.scans.decoding.pixel_digests import cached_pixel_digest, has_patient_header
from octreview.support.storage import storable

Content = tuple[str, int]  # the digest of the pixels, or of the file until that is known; and the frame


def content_of(record: Record) -> Content:
    return record.pixels or record.digest, record.frame


def learn_pixels(project: Project, cache: Cache, files: Iterable[tuple[Path, str, int]]) -> None:
    """Store the digests of the pixels of these frames, each given by its path, its file's digest and its number.

    A file's first frame is stored too. By that one frame, a long list of volumes can be searched for the file.
    """
    learned = {}
    for path, digest, frame in files:
        pixels = {(digest, number): cached_pixel_digest(path, number, cache) for number in {0, frame}}
        if digests_of([path], cache) == [digest]:  # or these are another file's pixels
            learned.update(pixels)
    if any(learned.values()):
        with project.writing() as database:
            for (digest, frame), pixels_digest in learned.items():
                if pixels_digest:
                    insert_pixels(database, digest, frame, pixels_digest)


class ContentFinder:
    """It tells which scans of a folder have a content that is on record, and reads as few files as it can."""

    def __init__(self, project: Project, records: Sequence[Record], root: Path, cache: Cache) -> None:
        self._root, self._cache = root, cache
        self._by_digest = {(record.digest, record.frame): content_of(record) for record in records}
        self._contents = set(self._by_digest.values())
        self._frames = {frame for _, frame in self._contents}
        self._sizes = {record.size for record in records}
        self._paths = {record.path for record in records}
        self._names = {record.path.rpartition("/")[2] for record in records}
        self._places = {(record.folder, record.path) for record in records}
        self._any_has_header = any(map(has_patient_header, self._paths))
        self._may_be_rewritten: dict[str, bool] = {}  # by path
        with project.reading() as database:
            self._first_frames = {
                pixels for (pixels,) in database.execute("SELECT pixels FROM contents WHERE frame = 0")
            }

    def find(self, scans: Sequence[Scan]) -> dict[Scan, tuple[str, Content]]:
        """Return the file's present digest and the content, for each scan whose content is on record."""
        if not self._contents:
            return {}
        of_known_size = [scan for scan in scans if self.size_of(scan) in self._sizes]
        found = {}
        for scan, digest in zip(of_known_size, self._digests(of_known_size), strict=True):
            if content := self._by_digest.get((digest, scan.frame)):
                found[scan] = digest, content
        for scan in scans:
            if scan.frame in self._frames and self._is_worth_decoding(scan.path) and scan not in found:
                found.update(self._find_by_pixels(scan))
        return found

    def size_of(self, scan: Scan) -> int | None:
        try:
            return os.stat(f"{self._root}/{scan.path}").st_size  # noqa: PTH116 (a Path for each would double the time)
        except OSError:
            return None

    def _is_worth_decoding(self, path: str) -> bool:
        """A picture is looked into only where a recorded one was, so that a large folder still lists quickly."""
        if self._any_has_header and has_patient_header(path):
            return True
        if path in self._paths:
            return True
        if path.rpartition("/")[2] not in self._names:
            return False
        place = Path(storable(self._root / path))
        as_seen_from = ((str(parent), place.relative_to(parent).as_posix()) for parent in place.parents)
        return not self._places.isdisjoint(as_seen_from)

    def _find_by_pixels(self, scan: Scan) -> dict[Scan, tuple[str, Content]]:
        path = self._root / scan.path
        if scan.path not in self._may_be_rewritten:
            self._may_be_rewritten[scan.path] = cached_pixel_digest(path, 0, self._cache) in self._first_frames
        if not self._may_be_rewritten[scan.path]:
            return {}
        content = cached_pixel_digest(path, scan.frame, self._cache), scan.frame
        if content not in self._contents:
            return {}
        return {scan: (self._digests([scan])[0], content)}

    def _digests(self, scans: Sequence[Scan]) -> list[str]:
        return digests_of([self._root / scan.path for scan in scans], self._cache)
