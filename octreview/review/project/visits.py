"""A record of a series or a visit is filed under one of its scans, and holds for all of them."""

from bisect import insort
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping

from octreview.domain.patient import group_key, visit_key
from octreview.domain.scan import Scan
from octreview.review.project.record import AMENDMENT, SIGN_OFF, Record, Scope, Slot, Topic, Work

# These are filed under each series of their visit, so that a signature never covers a series that came after it.
FOR_EACH_SERIES = (SIGN_OFF, AMENDMENT)
Unit = tuple[Scope, Hashable]  # a scan, a series or a visit


def unit_of(scan: Scan, scope: Scope) -> Unit:
    """A lone picture is a series of one, and a series of an unknown patient is a visit of its own."""
    if scope == Scope.VISIT and (group := group_key(scan)):
        return scope, visit_key(group)
    if scope == Scope.SERIES and scan.volume:
        return scope, scan.volume
    return scope, (scan.path, scan.frame)


def reach_of(topic: Topic) -> Scope:
    """Tell how far one record on the topic holds."""
    return Scope.SERIES if topic in FOR_EACH_SERIES else topic.scope


class Visits:
    """It knows the series and the visit of each scan of a growing list, and the records that they share.

    Scans are named by their index in that list.
    """

    def __init__(self, work_of: Callable[[int], Work]) -> None:
        self._work_of = work_of
        self._scans: list[Scan] = []
        self._members: dict[Unit, list[int]] = defaultdict(list)  # of volumes, and of visits that have been asked for
        self._unsorted: dict[str, list[int]] = defaultdict(list)  # by patient, which lists a large folder faster
        self._records: dict[Unit, dict[Slot, Record]] = {}

    def add(self, scan: Scan) -> None:
        self._scans.append(scan)
        self._put_in(len(self._scans) - 1)

    def replace(self, index: int, scan: Scan) -> list[int]:
        """Take a new description of a listed scan, and return the scans whose shared records that may change."""
        if all(unit_of(scan, scope) == self.unit(index, scope) for scope in Scope):
            self._scans[index] = scan
            return []
        former_visit = self.members(index, Scope.VISIT)
        for scope in (Scope.SERIES, Scope.VISIT):
            unit = self.unit(index, scope)
            self._records.pop(unit, None)
            self._members[unit] = [member for member in self.members(index, scope) if member != index]
        self._scans[index] = scan
        self._put_in(index)
        for member in former_visit:
            if member == index or has_shared_records(self._work_of(member)):
                self.gather(member)
        return [*former_visit, *self.members(index, Scope.VISIT)]

    def unit(self, index: int, scope: Scope) -> Unit:
        return unit_of(self._scans[index], scope)

    def members(self, index: int, scope: Scope) -> list[int]:
        """Return the scans of this scan's series or visit, in the order of the list."""
        if scope == Scope.SCAN:
            return [index]
        if scope == Scope.VISIT:
            for new in self._unsorted.pop(self._scans[index].patient, ()):
                insort(self._members[self.unit(new, scope)], new)
        return self._members.get(self.unit(index, scope)) or [index]

    def _put_in(self, index: int) -> None:
        scan = self._scans[index]
        if scan.volume:
            insort(self._members[self.unit(index, Scope.SERIES)], index)
        if scan.patient:
            self._unsorted[scan.patient].append(index)
        elif scan.volume:
            insort(self._members[self.unit(index, Scope.VISIT)], index)

    def middle(self, index: int) -> int:
        """Return the middle slice of this scan's series."""
        series = self.members(index, Scope.SERIES)
        return series[len(series) // 2]

    def series_of_visit(self, index: int) -> list[int]:
        """Return the first scan of each series of this scan's visit."""
        firsts: dict[Unit, int] = {}
        for member in self.members(index, Scope.VISIT):
            firsts.setdefault(self.unit(member, Scope.SERIES), member)
        return list(firsts.values())

    def gather(self, index: int) -> None:
        """Find the records of this scan's series and visit again, after a change to those filed under it."""
        for scope in (Scope.SERIES, Scope.VISIT):
            works = map(self._work_of, self.members(index, scope))
            filed = [record for work in works for record in work.latest.values() if reach_of(record.topic) == scope]
            # Two scans hold the same slot only where two visits have been made one, and the later record then stands.
            filed.sort(key=lambda record: record.moment)
            self._records[self.unit(index, scope)] = {record.slot: record for record in filed}

    def shared(self, index: int) -> Mapping[Slot, Record]:
        if not self._records:
            return {}
        of_visit = self._records.get(self.unit(index, Scope.VISIT), {})
        return of_visit | self._records.get(self.unit(index, Scope.SERIES), {})


def has_shared_records(work: Work) -> bool:
    """Tell whether any record of a series or a visit is filed under the scan."""
    return any(topic.scope != Scope.SCAN for _, topic in work.latest)
