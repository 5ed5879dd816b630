"""A folder of scans, which is only ever read."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from numpy.typing import NDArray

from octreview.cache import Cache
from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.imaging.crop import Box
from octreview.imaging.depth import Pixels
from octreview.imaging.framing import Framing
from octreview.scans.corrections import NO_TABLE, Corrections, ListingNotes, size_name
from octreview.scans.decode import PREPROCESSING_VERSION, READABLE, read_frame
from octreview.scans.digests import digests_of
from octreview.scans.label_table import TABLE_SUFFIXES, Line, apply_lines, read_lines
from octreview.scans.limits import UnreadableScan
from octreview.scans.walk import JUNK_STARTS, Place, Walk
from octreview.support.parallel import Progress, batches, in_parallel, no_progress, watched
from octreview.support.tables import NoSuchTable

CHECKED_AT_ONCE = 32


class FolderGone(UserError):
    """Its message leaves out the name, which a blinded reader may not see."""


@dataclass(frozen=True, slots=True)
class Reading:
    """What reading a scan gave: its digest, and either its pixels or the problem."""

    scan: Scan
    digest: str = ""
    size: int = 0  # of the file
    pixels: Pixels | None = None
    problem: str = ""
    native: NDArray | None = None  # the pixels at the file's own depth, unless they were framed
    levels: tuple[float, float] = (0, 255)  # black and white in those
    crop: Box | None = None  # the user's
    region: Box | None = None  # what the viewer shows as the B-scan: the user's crop, or what was found


class ScanFolder:
    """A folder of scans, or a single file taken as a folder that holds only it."""

    def __init__(self, path: Path, corrections: Corrections | None = None) -> None:
        self.corrections = corrections or Corrections()
        self.path = Path(os.path.abspath(path))  # noqa: PTH100 (resolve() would trade a link's name for its target's)
        if not self.path.exists():
            raise UserError(f"{path} does not exist.")
        self.root = self.path if self.path.is_dir() else self.path.parent
        self.was_gone = False
        self._crops_by_size = sorted(pair for pair in self.corrections.crops.items() if "×" in pair[0])

    def walk(self, findings: ListingNotes | None = None) -> Iterator[Scan]:
        """Yield scans in natural order: as they are found, or with a table once all are."""
        findings = findings or ListingNotes()
        tables: dict[Path, list[Line]] = {}
        with self._doing_without_tables(findings):
            tables = self._tables(findings)
        walk, place = Walk(self.corrections, findings, {path.name for path in tables}), Place(self.root, "")
        found = walk.folder(place) if self.path == self.root else walk.files(place, [self.path.name])
        if not tables:
            yield from found
            return
        scans = list(found)
        with self._doing_without_tables(findings):
            scans = self._with_tables(scans, tables, findings)
        yield from scans

    def scans(self, findings: ListingNotes | None = None) -> list[Scan]:
        findings = findings or ListingNotes()
        if scans := list(self.walk(findings)):
            return scans
        skipped = "".join(
            f" Skipped {own.examples[0]}: {reason}." for reason, own in list(findings.skipped.items())[:2]
        )
        raise UserError(f"{self.path} holds no B-scans as {READABLE} files.{skipped}")

    def check_present(self) -> None:
        """For when files cannot be read: if a drive has gone, they are neither unreadable nor ungraded. The place where
        one was mounted stays behind, empty."""
        with suppress(OSError), os.scandir(self.root) as entries:
            if next(entries, None):
                return
        self.was_gone = True
        raise FolderGone("The folder of scans is gone. Connect its drive or put it back.")

    def _tables(self, findings: ListingNotes) -> dict[Path, list[Line]]:
        if self.corrections.table:
            chosen = Path(self.corrections.table)
            return {} if self.corrections.table == NO_TABLE else {chosen: read_lines(chosen, chosen=True)}
        tables = {}
        for path in sorted(self.root.glob("*.*") if self.path == self.root else ()):
            if path.suffix.lower() in TABLE_SUFFIXES and not path.name.startswith(JUNK_STARTS) and path.is_file():
                try:
                    tables[path] = read_lines(path, chosen=False)
                except NoSuchTable as error:
                    findings.warnings.append(f"Not used for labels: {error}")
        return {path: lines for path, lines in tables.items() if lines}

    def _with_tables(self, scans: list[Scan], tables: dict[Path, list[Line]], findings: ListingNotes) -> list[Scan]:
        scans, unmatched = apply_lines(list(chain(*tables.values())), scans, self.root)
        missed = {line.place for line in unmatched}
        for path, lines in tables.items():
            own = [line for line in lines if line.place in missed]
            if len(own) == len(lines) and self.corrections.table:
                raise UserError(f"No line of {path} names a scan in {self.path}.")
            findings.tables += [path.name] * (len(own) < len(lines))
            if own:
                findings.warnings.append(
                    f"{len(own):,} of {len(lines):,} lines name no scan, the first being {own[0].place}."
                )
        return scans

    @contextmanager
    def _doing_without_tables(self, findings: ListingNotes) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            if not findings.tolerant:
                raise UserError(f"{error} To do without the table, pass --labels none.") from error
            findings.warnings.append(f"No table is used. {error}")

    def read(self, scan: Scan, framing: Framing | None = None) -> Reading:
        """Decode a scan, at its own size or as a model sees it. A bad file gives a problem, never an exception."""
        if scan.problem:
            return Reading(scan, problem=scan.problem)
        try:
            frame = read_frame(self.root / scan.path, scan.frame)
        except UnreadableScan as error:
            return Reading(scan, problem=str(error))
        crop = self.corrections.crops.get(frame.digest) or self.corrections.crops.get(size_name(frame.pixels.shape))
        if framing:
            return Reading(scan, frame.digest, frame.size, framing.framed(frame.pixels, crop))
        return Reading(scan, frame.digest, frame.size, frame.pixels, "", frame.native, frame.levels, crop)

    def read_all(self, scans: Sequence[Scan], framing: Framing | None = None) -> list[Reading]:
        return self._unless_gone([self.read(scan, framing) for scan in scans])

    def _unless_gone(self, readings: list[Reading]) -> list[Reading]:
        if any(reading.problem for reading in readings):
            self.check_present()
        return readings

    def content_key(self, scan: Scan, digest: str) -> str:
        """Names the pixels that a model is given, wherever the file lies."""
        return (
            f"{PREPROCESSING_VERSION} {digest} {scan.frame} {self.corrections.crops.get(digest) or self._crops_by_size}"
        )

    def identify(self, scans: Sequence[Scan], cache: Cache) -> list[Reading]:
        """As `check`, with the sizes of the files."""
        readings = self.check(scans, cache)
        return [
            each if each.problem else replace(each, size=(self.root / each.scan.path).stat().st_size)
            for each in readings
        ]

    def check(self, scans: Sequence[Scan], cache: Cache, progress: Progress = no_progress) -> list[Reading]:
        """Each scan's digest or problem. Content that has been decoded before is not decoded again."""

        def key(scan: Scan, digest: str) -> str:
            return f"readable {PREPROCESSING_VERSION} {digest} {scan.frame}"

        def check_batch(batch: Sequence[Scan]) -> list[Reading]:
            digests = digests_of([self.root / scan.path for scan in batch], cache)
            known = cache.get(list(map(key, batch, digests)))
            readings = [
                Reading(scan, digest)
                if readable and not scan.problem
                else replace(self.read(scan), pixels=None, native=None)
                for scan, digest, readable in zip(batch, digests, known, strict=True)
            ]
            if not all(known):
                cache.put({key(each.scan, each.digest): b"1" for each in readings if not each.problem})
            return self._unless_gone(readings)

        readings = chain.from_iterable(in_parallel(check_batch, batches(scans, CHECKED_AT_ONCE)))
        return list(watched(readings, "Checking scans", len(scans), progress))
