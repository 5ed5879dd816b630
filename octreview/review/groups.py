"""A group is the scans that are read together: one volume, or the lone scans of one eye at one visit."""

import datetime
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from octreview.domain.patient import GroupKey, Patient, Series, group_key, visit_key
from octreview.domain.scan import Laterality
from octreview.review.entry import Entry

LARGEST_GROUP = 2048  # past this it is a data set in one file, not an eye


@dataclass(frozen=True, slots=True)
class ListedVisit:
    """It is one eye on one day, with each of its series as the indices of their entries."""

    patient: str
    eye: Laterality
    date: datetime.date | None
    series: tuple[tuple[int, ...], ...]

    @property
    def indices(self) -> list[int]:
        return [index for series in self.series for index in series]


class Groups:
    """It keeps the groups of a list of entries up to date while that list grows."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._entries = entries
        self._members: dict[GroupKey, list[int]] = defaultdict(list)
        self._by_patient: dict[str, list[GroupKey]] = defaultdict(list)
        self._by_visit: dict[GroupKey, list[GroupKey]] = defaultdict(list)
        self._most_urgent: dict[GroupKey | None, int] = {}
        self.any_shared = False  # whether any group has several scans

    def add(self, index: int) -> None:
        key = group_key(self._entries[index].scan)
        if key is None:
            return
        if key in self._members:
            self.any_shared = True
        else:
            self._by_patient[key.patient].append(key)
            self._by_visit[visit_key(key)].append(key)
        self._members[key].append(index)

    def around(self, entry: Entry) -> list[int]:
        """Return the indices of the entry's group, or none for a scan on its own."""
        key = group_key(entry.scan)
        members = self._members.get(key, []) if key else []
        return members if 1 < len(members) <= LARGEST_GROUP else []

    def series_of(self, indices: Sequence[int]) -> Series:
        return Series(tuple(self._entries[index].scan for index in indices))

    def series_around(self, index: int) -> list[int]:
        """Return the indices of a scan's series. A patient's lone scans are read together, but each is a series."""
        entry = self._entries[index]
        volume = self.around(entry) if entry.scan.volume else []
        return volume.copy() or [index]

    def visit_around(self, index: int) -> ListedVisit:
        """Return a scan's visit. A scan that nothing ties to another is a visit of its own."""
        scan = self._entries[index].scan
        key = group_key(scan)
        if key is None or len(self._members[key]) > LARGEST_GROUP:
            return ListedVisit(scan.patient, scan.eye, scan.date, ((index,),))
        return self._visit(visit_key(key))

    def eyes_of_patient(self, index: int) -> dict[Laterality, list[ListedVisit]]:
        """Return the visits of each eye of a scan's patient, oldest first. Of an unknown patient there is only one."""
        scan = self._entries[index].scan
        keys = dict.fromkeys(map(visit_key, self._by_patient[scan.patient])) if scan.patient else {}
        visits = [visit for key in keys if (visit := self._visit(key)).series]
        if not any(index in series for visit in visits for series in visit.series):
            visits.append(self.visit_around(index))
        visits.sort(key=lambda visit: visit.date or datetime.date.min)
        by_eye = {eye: [visit for visit in visits if visit.eye == eye] for eye in Laterality}
        return {eye: of_eye for eye, of_eye in by_eye.items() if of_eye}

    def visits_of_eye(self, index: int) -> list[ListedVisit]:
        """Return the visits of a scan's eye, oldest first. Scans that name no eye are not joined."""
        eye = self._entries[index].scan.eye
        return self.eyes_of_patient(index)[eye] if eye else [self.visit_around(index)]

    def _visit(self, key: GroupKey) -> ListedVisit:
        series: list[tuple[int, ...]] = []
        for group in self._by_visit[key]:
            members = self._members[group]
            if len(members) > LARGEST_GROUP:
                continue
            if group.volume:
                series.append(tuple(members))
            else:
                series += [(index,) for index in members]
        return ListedVisit(key.patient, key.eye, key.date, tuple(series))

    def choose_most_urgent(self, entries: Iterable[Entry]) -> list[int]:
        """Choose again in the groups of these entries. Return the scans that had that place, and that have it now."""
        changed = []
        for key, entry in {group_key(entry.scan): entry for entry in entries}.items():
            if members := self.around(entry):
                before = self._most_urgent.get(key, members[0])
                self._most_urgent[key] = min(members, key=lambda index: self._entries[index].reading_order)
                changed += [before, self._most_urgent[key]]
        return changed

    def stands_for_its_group(self, entry: Entry) -> bool:
        """It does as the most urgent scan so far, or as one that nobody has seen because it cannot be read."""
        if entry.problem or not self.around(entry):
            return True
        most_urgent = self._most_urgent.get(group_key(entry.scan))
        return most_urgent is not None and self._entries[most_urgent] is entry

    def at_other_visit(self, index: int) -> int | None:
        """Find the slice at the same place in the same eye, at the visit before or else the one after."""
        scan = self._entries[index].scan
        key = group_key(scan)
        if not (key and scan.patient and scan.eye and scan.date):
            return None
        indices = {
            self._entries[member].scan: member
            for group in self._by_patient[scan.patient]
            for member in self._members[group]
        }
        eye = Patient.of(indices).eye(scan.eye)
        visit = eye.visit_to_compare_with(scan.date) if eye else None
        if visit is None:
            return None
        own, number = self.series_of(self._members[key]), self._members[key].index(index)
        for other in sorted(visit.groups, key=lambda series: abs(len(series.scans) - len(own.scans))):
            match = own.matching_slice(number, other)
            if match is not None:
                return indices[other.scans[match]]
        return None
