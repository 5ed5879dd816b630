"""A row of a grades file finds its scan by content, so that a renamed file is found and a changed one is not."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.review.exchange.columns import blinded_path
from octreview.review.project.grade_book import GradeBook, shared_ending
from octreview.scans.decoding.digests import digests_of
from octreview.scans.decoding.pixel_digests import cached_pixel_digest, has_patient_header
from octreview.scans.labels.table import split_path
from octreview.support.storage import storable
from octreview.support.tables import Row


class ScanMatcher:
    def __init__(self, book: GradeBook, scans: Sequence[Scan]) -> None:
        self._book, self._scans = book, scans
        self._by_path: dict[tuple[object, int], list[Scan]] = defaultdict(list)
        for scan in scans:
            self._by_path[split_path(storable(scan.path)), scan.frame].append(scan)
        self._files_of_several_frames = {split_path(storable(scan.path)) for scan in scans if scan.frame}
        self._digests: dict[str, str] = {}  # by path, since a table of answers has many rows for a file
        self._by_pixels: dict[int, dict[str, list[Scan]]] = {}  # by frame, once a row has needed that frame

    def match(self, row: Row) -> Scan | None:
        path, frame = row.cells["path"].replace("\\", "/"), self._frame(row)
        digest, pixels = row.cells.get("digest", "").lower(), row.cells.get("pixels", "").lower()
        named = sorted(self._by_path.get((split_path(path), frame), ()), key=lambda scan: scan.path != path)
        for scan in named:
            present_digest = self.digest_of(scan)
            if present_digest and digest in ("", present_digest):
                return scan
            if pixels and self._pixels_of(scan) == pixels:
                return scan
        if not digest:
            return None
        alike = self._by_digest.get((digest, frame), [])
        if pixels and not alike:
            alike = self._with_pixels(pixels, frame)

        def likeness(scan: Scan) -> tuple[bool, int]:
            return blinded_path(scan) == path, shared_ending(Path(scan.path), Path(path))

        return max(alike, key=likeness, default=None)

    def digest_of(self, scan: Scan) -> str:
        if scan.path not in self._digests:
            (self._digests[scan.path],) = digests_of([self._book.root / scan.path], self._book.cache)
        return self._digests[scan.path]

    def _frame(self, row: Row) -> int:
        if row.cells.get("frame"):
            return int(row.number("frame"))
        path = row.cells["path"]
        if split_path(path) in self._files_of_several_frames:
            raise UserError(f"{row.place}: {path} has several frames. Give the frame, counted from 0.")
        return 0

    @cached_property
    def _by_digest(self) -> dict[tuple[str, int], list[Scan]]:
        digests = digests_of([self._book.root / scan.path for scan in self._scans], self._book.cache)
        scans = defaultdict(list)
        for scan, digest in zip(self._scans, digests, strict=True):
            scans[digest, scan.frame].append(scan)
        return scans

    def _with_pixels(self, pixels: str, frame: int) -> list[Scan]:
        if frame not in self._by_pixels:
            self._by_pixels[frame] = defaultdict(list)
            for scan in self._scans:
                if scan.frame == frame and has_patient_header(scan.path):
                    self._by_pixels[frame][self._pixels_of(scan)].append(scan)
        return self._by_pixels[frame].get(pixels, [])

    def _pixels_of(self, scan: Scan) -> str:
        return cached_pixel_digest(self._book.root / scan.path, scan.frame, self._book.cache)
