"""Finding the scans under a folder, which is only ever read."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from natsort import natsort_keygen, ns

from octreview.cache import Cache
from octreview.errors import UserError, cause_of
from octreview.parallel import Progress, batches, in_parallel, no_progress, watched
from octreview.scans.decode import (
    PREPROCESSING_VERSION,
    SUFFIXES,
    Pixels,
    ScanFile,
    UnreadableScan,
    count_pages,
    resized,
)
from octreview.scans.digests import digests_of
from octreview.scans.labels import describe
from octreview.scans.scan import Scan

CHECKED_AT_ONCE = 32
natural_order = natsort_keygen(alg=ns.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Reading:
    """What reading a scan gave: its digest, and either its pixels or the problem."""

    scan: Scan
    digest: str = ""
    size: int = 0  # of the file
    pixels: Pixels | None = None
    problem: str = ""


class ScanFolder:
    """A folder of scans, or a single file taken as a folder that holds only it."""

    def __init__(self, path: Path) -> None:
        self.path = Path(os.path.abspath(path))  # noqa: PTH100 (resolve() would trade a link's name for its target's)
        if not self.path.exists():
            raise UserError(f"{path} does not exist.")
        self.root = self.path if self.path.is_dir() else self.path.parent

    def walk(self) -> Iterator[Scan]:
        """Yield scans in natural order, each folder's as soon as it is listed."""
        if self.path == self.root:
            yield from self._walk(self.root, "", set())
        else:
            yield from self._frames(self.path.name)

    def scans(self) -> list[Scan]:
        if scans := list(self.walk()):
            return scans
        raise UserError(f"{self.path} holds no JPEG, PNG, BMP or TIFF files.")

    def _walk(self, folder: Path, prefix: str, visited: set[Path]) -> Iterator[Scan]:
        if (target := folder.resolve()) in visited:
            return
        visited.add(target)
        try:
            with os.scandir(folder) as listing:
                entries = [entry for entry in listing if not entry.name.startswith((".", "__MACOSX"))]
        except OSError as error:
            if not prefix:
                raise UserError(f"Cannot open {folder}: {cause_of(error)}.") from error
            # Listed in its own right, so that it shows as unreadable instead of vanishing with its scans.
            yield Scan(prefix)
            return
        subfolders = []
        for entry in sorted(entries, key=lambda entry: natural_order(entry.name)):
            if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():  # noqa: PTH112 (survives link loops)
                subfolders.append(entry.name)
            elif entry.name[entry.name.rfind(".") :].lower() in SUFFIXES:
                yield from self._frames(prefix + entry.name)
        for name in subfolders:
            yield from self._walk(folder / name, f"{prefix}{name}/", visited)

    def _frames(self, path: str) -> Iterator[Scan]:
        frames = count_pages(self.root / path) if path.lower().endswith((".tif", ".tiff")) else 1
        return (describe(path, frame, self.root.name) for frame in range(frames))

    def read(self, scan: Scan, side: int | None = None) -> Reading:
        """Decode a scan, at its own size or resized to `side`. A bad file gives a problem, never an exception."""
        digest = ""
        try:
            file = ScanFile.read(self.root / scan.path)
            digest = file.digest
            pixels = file.decode(scan.frame)
        except UnreadableScan as error:
            return Reading(scan, digest, problem=str(error))
        return Reading(scan, digest, len(file.content), pixels if side is None else resized(pixels, side))

    def check(self, scans: Sequence[Scan], cache: Cache, progress: Progress = no_progress) -> list[Reading]:
        """Each scan's digest or problem. Content that has been decoded before is not decoded again."""

        def key(scan: Scan, digest: str) -> str:
            return f"readable {PREPROCESSING_VERSION} {digest} {scan.frame}"

        def check_batch(batch: Sequence[Scan]) -> list[Reading]:
            digests = digests_of([self.root / scan.path for scan in batch], cache)
            known = cache.get(list(map(key, batch, digests)))
            readings = [
                Reading(scan, digest) if readable else replace(self.read(scan), pixels=None)
                for scan, digest, readable in zip(batch, digests, known, strict=True)
            ]
            if not all(known):
                cache.put({key(each.scan, each.digest): b"1" for each in readings if not each.problem})
            return readings

        readings = chain.from_iterable(in_parallel(check_batch, batches(scans, CHECKED_AT_ONCE)))
        return list(watched(readings, "Checking scans", len(scans), progress))
