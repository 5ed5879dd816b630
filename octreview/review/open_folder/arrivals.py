"""When a subfolder has changed, it is listed again and compared with the scans that are already known."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from octreview.cache import Cache
from octreview.domain.scan import GONE, Scan
from octreview.scans.corrections import ListingNotes
from octreview.scans.folder import Reading, ScanFolder
from octreview.scans.listing.watch import Change, FolderWatch
from octreview.support.parallel import QUICK_ITEMS, batches, giving_way

PATIENCE_S = 30  # for so long, a new scan that cannot be read is taken to be half written
CHECKED_AT_ONCE = 64


@dataclass
class Differences:
    scans: list[Scan] = field(default_factory=list)  # new and changed ones, with the rest of their volumes, in order
    gone: list[Scan] = field(default_factory=list)
    indices: dict[tuple[str, int], int] = field(default_factory=dict)  # of the known ones, by path and frame
    rewritten: list[tuple[int, Reading]] = field(default_factory=list)  # known scans whose files were written to


class Arrivals:
    """`known` is the owner's list of scans, which it keeps up to date with the differences."""

    def __init__(
        self, folder: ScanFolder, cache: Cache, known: Sequence[Scan], notes: ListingNotes, listed_at_ns: int
    ) -> None:
        self.watch = FolderWatch(folder.root, notes.folder_times, listed_at_ns)
        self._folder, self._cache, self._known = folder, cache, known
        self._by_subfolder: dict[str, list[int]] = defaultdict(list)
        self._indexed = 0
        self._unreadable_since: dict[str, float] = {}  # by path
        self._unchecked: set[str] = set()  # paths that were written to, and have not been reported yet

    def try_again(self, changes: Sequence[Change]) -> None:
        self._unchecked.update(*(change.written for change in changes))
        self.watch.list_again(change.prefix for change in changes)

    def differences(self, changes: Sequence[Change], is_cancelled: Callable[[], bool]) -> Differences:
        for index in giving_way(range(self._indexed, len(self._known)), QUICK_ITEMS):
            self._by_subfolder[_subfolder_of(self._known[index])].append(index)
        self._indexed = len(self._known)

        present = defaultdict(list)
        notes = ListingNotes(tolerant=True)
        walk = self._folder.walk(notes, {change.prefix for change in changes})
        for scan in takewhile(lambda _: not is_cancelled(), giving_way(walk)):
            present[_subfolder_of(scan)].append(scan)
        if any(change.written.intersection(notes.tables) for change in changes):  # which may speak of any scan
            unchanged = present.keys() - {change.prefix for change in changes}
            changes = [*changes, *(Change(prefix, set()) for prefix in sorted(unchanged))]
        differences = Differences()
        for change in changes:
            self._compare(change, present[change.prefix], differences, is_cancelled)
        return differences

    def _compare(
        self, change: Change, present: list[Scan], differences: Differences, is_cancelled: Callable[[], bool]
    ) -> None:
        indices = {_place(self._known[index]): index for index in self._by_subfolder[change.prefix]}
        before = {self._known[index] for index in indices.values()}
        written = change.written | self._unchecked
        to_check = [scan for scan in present if scan not in before or scan.path in written]
        readings: list[Reading] = []
        for batch in takewhile(lambda _: not is_cancelled(), batches(to_check, CHECKED_AT_ONCE)):
            readings += self._folder.check(batch, self._cache)

        waiting = self._half_written(readings)
        self._unchecked.difference_update(scan.path for scan in present)
        if waiting:
            self.try_again([Change(change.prefix, {scan.path for scan in to_check if _series(scan) in waiting})])
        if any(name.lower().endswith(".xml") for name in waiting):  # it will say what all the pictures beside it are
            return
        ready = [reading for reading in readings if _series(reading.scan) not in waiting]
        places = {_place(scan) for scan in present}
        gone = [scan for scan in before if _place(scan) not in places and scan.problem != GONE and not waiting]
        changed = {_series(reading.scan) for reading in ready if reading.scan not in before}
        changed.update(map(_series, gone))
        differences.scans += [scan for scan in present if _series(scan) in changed]
        differences.gone += gone
        differences.indices |= indices
        differences.rewritten += [(indices[_place(one.scan)], one) for one in ready if _place(one.scan) in indices]

    def _half_written(self, readings: Sequence[Reading]) -> set[str]:
        """Name the series that are to wait, whole, since one of their files may still be being written."""
        now = time.monotonic()
        unreadable = [reading.scan for reading in readings if reading.problem]
        for scan in unreadable:
            self._unreadable_since.setdefault(scan.path, now)
        return {_series(scan) for scan in unreadable if now - self._unreadable_since[scan.path] < PATIENCE_S}


def _subfolder_of(scan: Scan) -> str:
    return scan.path[: scan.path.rfind("/") + 1]


def _place(scan: Scan) -> tuple[str, int]:
    return scan.path, scan.frame


def _series(scan: Scan) -> str:
    return scan.volume or scan.path
