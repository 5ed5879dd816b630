"""A `ScanFolder` lists and decodes the scans of a folder, and never writes there."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path

from numpy.typing import NDArray

from octreview.cache import Cache
from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.imaging.crop import Box
from octreview.imaging.depth import Pixels
from octreview.imaging.frames.framing import Framing
from octreview.scans.corrections import NO_TABLE, Corrections, ListingNotes, frame_name, size_name
from octreview.scans.decoding.decode import (
    BY_SUFFIX,
    PICTURES,
    PREPROCESSING_VERSION,
    READABLE,
    Frame,
    read_frame,
    suffix_of,
)
from octreview.scans.decoding.digests import digests_of
from octreview.scans.labels.table import TABLE_SUFFIXES, LabelTable, is_label_table, read_label_table
from octreview.scans.labels.table_facts import apply_tables
from octreview.scans.limits import UnreadableScan
from octreview.scans.listing.identities import IdentityFinder, with_identity
from octreview.scans.listing.numbered import without_mixed_volumes
from octreview.scans.listing.page_listing import LOOKED_AT_ONCE, PageListing
from octreview.scans.listing.walk import DICOM_INDEX, JUNK_STARTS, Walk
from octreview.support.parallel import QUICK_ITEMS, Progress, batches, giving_way, in_parallel, no_progress, watched
from octreview.support.tables import NoSuchTable

CHECKED_AT_ONCE = 32
CROPPED_SHARE = 0.5  # of a panel lies within a crop that means it


class FolderGone(UserError):
    """Its message leaves out the name, which a blinded reader may not see."""


@dataclass(frozen=True, slots=True)
class Reading:
    """The result of reading a scan is its digest, and either its pixels or the problem."""

    scan: Scan
    digest: str = ""
    size: int = 0  # of the file
    pixels: Pixels | None = None
    problem: str = ""
    native: NDArray | None = None  # the pixels at the file's own depth, unless they were framed
    levels: tuple[float, float] = (0, 255)  # black and white in those
    crop: Box | None = None  # the user's, or else the B-scan's panel where a framing would not find it
    region: Box | None = None  # what the viewer shows as the B-scan: the user's crop, or what was found
    fundus: Box | None = None  # the fundus image beside the B-scan
    part: Box | None = None  # the panel that was found, if this B-scan is one part of a printout

    @property
    def own_pixels(self) -> Pixels:
        """The whole picture, or just this B-scan's part of a printout. No crop changes it."""
        assert self.pixels is not None
        return self.pixels[self.part.slices] if self.part else self.pixels


class ScanFolder:
    """This is a folder of scans, or a single file taken as a folder that holds only it."""

    def __init__(self, path: Path, corrections: Corrections | None = None) -> None:
        self.corrections = corrections or Corrections()
        self.path = Path(os.path.abspath(path))  # noqa: PTH100 (resolve() would trade a link's name for its target's)
        if not self.path.exists():
            raise UserError(f"{path} does not exist.")
        if self.path.name.upper() == DICOM_INDEX and self.path.is_file():  # it stands for all the files below it
            self.path = self.path.parent
        self.root = self.path if self.path.is_dir() else self.path.parent
        self.was_gone = False
        self.restated: set[tuple[str, int]] = set()  # the paths and frames of scans with a reader's identity
        self._crops_by_size = sorted((key, box) for key, box in self.corrections.crops.items() if "×" in key)

    def walk(self, findings: ListingNotes | None = None, only: Collection[str] | None = None) -> Iterator[Scan]:
        """Yield scans in natural order: as they are found, or with a table once all are.

        `only` gives the prefixes of the subfolders that are wanted. A table is matched to all scans even so.
        """
        scans = self._walk(findings or ListingNotes(), only)
        return self._with_identities(scans) if self.corrections.identities else scans

    def _with_identities(self, scans: Iterator[Scan]) -> Iterator[Scan]:
        with closing(Cache()) as cache:
            for scan, identity in IdentityFinder(self.corrections.identities, self.root, cache).identified(scans):
                if identity:
                    self.restated.add((scan.path, scan.frame))
                yield with_identity(scan, identity) if identity else scan

    def _walk(self, notes: ListingNotes, only: Collection[str] | None) -> Iterator[Scan]:
        tables: list[LabelTable] = []
        with _table_errors_handled(notes):
            tables = self._read_tables(notes)
        with closing(Cache()) as cache:
            walk = Walk(self.corrections, notes, {table.path.name for table in tables}, cache, None if tables else only)
            found = walk.scans(self.root, only_file="" if self.path == self.root else self.path.name)
            if not tables:
                yield from found
                return
            scans = list(found)
        with _table_errors_handled(notes):
            scans = without_mixed_volumes(apply_tables(tables, scans, self.root, notes))
        yield from scans

    def overlooked(self, listed: Sequence[Scan], is_wanted: Callable[[], bool]) -> list[Scan]:
        """Return the B-scans that a quick walk has passed over. It gives up once it is no longer wanted."""
        all_paths = (scan.path for scan in giving_way(listed, QUICK_ITEMS))
        paths = list(dict.fromkeys(path for path in all_paths if BY_SUFFIX.get(suffix_of(path)) in PICTURES))
        frames: set[tuple[str, int]] = set()
        with closing(Cache()) as cache:
            pages = PageListing(cache)
            for batch in giving_way(batches(paths, LOOKED_AT_ONCE)):
                if not is_wanted():
                    return []
                for path, numbers in pages.printouts(self.root, batch).items():
                    frames.update((path, number) for number in numbers)
        frames.difference_update((scan.path, scan.frame) for scan in listed)
        if not frames:
            return []
        everything = giving_way(self.walk(ListingNotes(tolerant=True)))  # which gives them their labels and patients
        return [scan for scan in everything if (scan.path, scan.frame) in frames]

    def scans(self, findings: ListingNotes | None = None) -> list[Scan]:
        """Return all scans, of which there must be at least one."""
        notes = findings or ListingNotes()
        if scans := list(self.walk(notes)):
            return scans
        message = f"{self.path} holds no B-scans as {READABLE} files."
        for reason, skipped in islice(notes.skipped.items(), 2):
            message += f" Skipped {skipped.examples[0]}: {reason}."
        raise UserError(message)

    def prefix_in(self, root: Path) -> str:
        """Return what goes before its scans' paths to name them from a folder above."""
        return "".join(f"{part}/" for part in self.root.relative_to(root).parts)

    def label_tables(self) -> list[Path]:
        """Return the chosen table and those in the folder, whether or not they are in use at present."""
        tables = [path for path in self._table_files() if is_label_table(path)]
        if self.corrections.table not in ("", NO_TABLE):
            tables.append(Path(self.corrections.table))
        return tables

    def _table_files(self) -> list[Path]:
        if self.path != self.root:
            return []
        try:
            names = [name for name in os.listdir(self.root) if name.lower().endswith(TABLE_SUFFIXES)]  # noqa: PTH208
        except OSError:  # the walk will say so
            return []
        paths = [self.root / name for name in sorted(names) if not name.startswith(JUNK_STARTS)]
        return [path for path in paths if path.is_file()]

    def _read_tables(self, notes: ListingNotes) -> list[LabelTable]:
        if self.corrections.table == NO_TABLE:
            return []
        if self.corrections.table:
            table = read_label_table(Path(self.corrections.table), chosen=True)
            if not table.lines:
                raise UserError(f"No line of {table.path} names a file.")
            return [table]
        tables = []
        for path in self._table_files():
            try:
                tables.append(read_label_table(path, chosen=False))
            except NoSuchTable as error:
                notes.warnings.append(f"Not used for labels: {error}")
        return [table for table in tables if table.lines]

    def check_present(self) -> None:
        """Raise `FolderGone` if a drive has gone, since its files are then neither unreadable nor ungraded.

        An empty folder counts as gone, because that is what an unmounted drive leaves behind.
        """
        with suppress(OSError), os.scandir(self.root) as entries:
            if next(entries, None):
                return
        self.was_gone = True
        raise FolderGone("The folder of scans is gone. Connect its drive or put it back.")

    def read(self, scan: Scan, framing: Framing | None = None) -> Reading:
        """Decode a scan, at its own size or as a model sees it. A bad file gives a problem, never an exception."""
        if scan.problem:
            return Reading(scan, problem=scan.problem)
        try:
            frame, crop = self._frame_and_crop(scan)
        except UnreadableScan as error:
            return Reading(scan, problem=str(error))
        crop = crop or frame.panel
        if framing:
            return Reading(scan, frame.digest, frame.size, framing.framed(frame.pixels, crop))
        whole = Reading(scan, frame.digest, frame.size, frame.pixels, native=frame.native, levels=frame.levels)
        return replace(whole, crop=crop, fundus=frame.fundus, part=frame.panel if frame.is_part else None)

    def _frame_and_crop(self, scan: Scan) -> tuple[Frame, Box | None]:
        """Decode a frame, and return it with the user's crop."""
        frame = read_frame(self.root / scan.path, scan.frame)
        crops = self.corrections.crops
        unturned_shape = frame.pixels.shape[::-1] if frame.turns % 2 else frame.pixels.shape
        of_file = crops.get(frame.digest) or crops.get(size_name(unturned_shape))
        if not frame.is_part:
            return frame, of_file
        of_frame = crops.get(frame_name(frame.digest, scan.frame))
        if not of_file or of_frame:
            return frame, of_frame
        # A crop of a whole printout chose its only scan, whose grades are filed under the first frame. So that frame
        # keeps the crop, and the frame whose panel the crop has taken shows the first panel in exchange.
        crop = of_file.turned(frame.turns, unturned_shape)
        if not scan.frame:
            return frame, crop
        if _is_within(frame, crop):
            first = read_frame(self.root / scan.path)
            if not _is_within(first, of_file.turned(first.turns, unturned_shape)):
                return first, None
        return frame, None

    def read_all(self, scans: Sequence[Scan], framing: Framing | None = None) -> list[Reading]:
        return self._unless_gone([self.read(scan, framing) for scan in scans])

    def _unless_gone(self, readings: list[Reading]) -> list[Reading]:
        if any(reading.problem for reading in readings):
            self.check_present()
        return readings

    def content_key(self, scan: Scan, digest: str) -> str:
        """Name the pixels that a model is given, wherever the file lies."""
        crops = self.corrections.crops
        crop = crops.get(frame_name(digest, scan.frame)) or crops.get(digest) or self._crops_by_size
        return f"{PREPROCESSING_VERSION} {digest} {scan.frame} {crop}"

    def identify(self, scans: Sequence[Scan], cache: Cache) -> list[Reading]:
        """Do as `check` does, and add the sizes of the files."""
        return [
            reading if reading.problem else replace(reading, size=(self.root / reading.scan.path).stat().st_size)
            for reading in self.check(scans, cache)
        ]

    def check(self, scans: Sequence[Scan], cache: Cache, progress: Progress = no_progress) -> list[Reading]:
        """Return each scan's digest or problem. Content that has been decoded before is not decoded again."""
        checked = in_parallel(partial(self._check_batch, cache), batches(scans, CHECKED_AT_ONCE))
        return list(watched(chain.from_iterable(checked), "Checking scans", len(scans), progress))

    def _check_batch(self, cache: Cache, scans: Sequence[Scan]) -> list[Reading]:
        digests = digests_of([self.root / scan.path for scan in scans], cache)
        known_readable = cache.get(list(map(_readable_key, scans, digests)))
        readings = []
        for scan, digest, is_readable in zip(scans, digests, known_readable, strict=True):
            if is_readable and not scan.problem:
                readings.append(Reading(scan, digest))
            else:
                readings.append(replace(self.read(scan), pixels=None, native=None))
        if not all(known_readable):
            cache.put(
                {_readable_key(reading.scan, reading.digest): b"1" for reading in readings if not reading.problem}
            )
        return self._unless_gone(readings)


def _is_within(frame: Frame, crop: Box) -> bool:
    return frame.panel is not None and frame.panel.share_within(crop) > CROPPED_SHARE


def _readable_key(scan: Scan, digest: str) -> str:
    return f"readable {PREPROCESSING_VERSION} {digest} {scan.frame}"


@contextmanager
def _table_errors_handled(notes: ListingNotes) -> Iterator[None]:
    """A bad table stops a command, and is only a warning in the window."""
    try:
        yield
    except UserError as error:
        if not notes.tolerant:
            raise UserError(f"{error} To do without the table, pass --labels none.") from error
        notes.warnings.append(f"No table is used. {error}")
