"""A group is the scans that are read together: one volume, or the lone scans of one eye at one visit."""

import datetime
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

from octreview.domain.patient import GroupKey, Patient, Series, group_key
from octreview.domain.scan import STACK, Laterality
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


def series_among(entries: Sequence[Entry], indices: Iterable[int]) -> tuple[tuple[int, ...], ...]:
    """Part the scans of one visit into their series."""
    series = defaultdict(list)
    for index in indices:
        series[entries[index].scan.volume or index].append(index)
    return tuple(map(tuple, series.values()))


class Groups:
    """It keeps the groups of a list of entries up to date while that list grows."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._entries = entries
        self._members: dict[GroupKey, list[int]] = defaultdict(list)
        self._by_visit: dict[Hashable, list[int]] = defaultdict(list)
        self._by_patient: dict[str, dict[Hashable, None]] = defaultdict(dict)  # the visits' keys, as an ordered set
        self._most_urgent: dict[GroupKey | None, int] = {}
        self._last_alike: tuple = ()
        self._last_lists: list[list[int]] = []
        self.any_shared = False  # whether any group has several scans
        self.any_examination = False  # whether any scan is as a clinic has them, and not as a data set has

    def add(self, index: int) -> None:
        entry = self._entries[index]
        scan = entry.scan
        if entry.is_gone:
            return
        # The keys are worked out once for a run of scans, which lists a large folder faster.
        alike = (scan.patient, scan.eye, scan.date, scan.volume, entry.hidden_visit)
        if alike != self._last_alike:
            self._last_alike, self._last_lists = alike, self._lists_for(entry)
        for members in self._last_lists:
            members.append(index)
        if not self.any_shared and (scan.patient or scan.volume):
            self.any_shared = len(self._last_lists[0]) > 1

    def _lists_for(self, entry: Entry) -> list[list[int]]:
        """Return the members of the entry's group and of its visit, as far as it has those."""
        scan, group, visit = entry.scan, group_key(entry.scan), entry.visit_key
        if scan.date or (scan.volume and scan.source != STACK):
            self.any_examination = True
        if scan.patient:
            self._by_patient[scan.patient][visit] = None
        lists = []
        if group is not None:
            lists.append(self._members[group])
        if visit is not None:
            lists.append(self._by_visit[visit])
        return lists

    def remove(self, index: int) -> None:
        """Call this before the entry's scan is changed, and `add` after it."""
        entry = self._entries[index]
        key = group_key(entry.scan)
        for members in (self._members.get(key) if key else None, self._by_visit.get(entry.visit_key)):
            if members and index in members:
                members.remove(index)

    def around(self, entry: Entry) -> list[int]:
        """Return the indices of the entry's group, or none for a scan on its own."""
        key = group_key(entry.scan)
        members = self._members.get(key, []) if key and not entry.is_gone else []
        return members if 1 < len(members) <= LARGEST_GROUP else []

    def series_of(self, indices: Sequence[int]) -> Series:
        return Series(tuple(self._entries[index].scan for index in indices))

    def series_around(self, index: int) -> list[int]:
        """Return the indices of a scan's series. A patient's lone scans are read together, but each is a series."""
        entry = self._entries[index]
        volume = self.around(entry) if entry.scan.volume else []
        return volume.copy() or [index]

    def visit_members(self, index: int) -> list[int]:
        """Return the indices of a scan's visit. A scan that nothing ties to another is a visit of its own."""
        entry = self._entries[index]
        members = [] if entry.is_gone else self._by_visit.get(entry.visit_key, [])
        return members if 1 < len(members) <= LARGEST_GROUP else [index]

    def visit_around(self, index: int) -> ListedVisit:
        scan = self._entries[index].scan
        return ListedVisit(scan.patient, scan.eye, scan.date, series_among(self._entries, self.visit_members(index)))

    def of_patient(self, patient: str) -> list[int]:
        return [member for visit in self._by_patient.get(patient, ()) for member in self._by_visit[visit]]

    def patient_members(self, index: int) -> list[int]:
        """Return the indices of all scans of a scan's patient or, if that is unknown, of its visit."""
        return self.of_patient(self._entries[index].scan.patient) or self.visit_members(index)

    def eyes_of_patient(self, index: int) -> dict[Laterality, list[ListedVisit]]:
        """Return the visits of each eye of a scan's patient, oldest first. Of an unknown patient there is only one."""
        of_patient = (self._by_visit[key] for key in self._by_patient.get(self._entries[index].scan.patient, ()))
        visits = [self.visit_around(members[0]) for members in of_patient if 0 < len(members) <= LARGEST_GROUP]
        if not any(index in series for visit in visits for series in visit.series):
            visits.append(self.visit_around(index))
        visits.sort(key=lambda visit: visit.date or datetime.date.min)
        by_eye = {eye: [visit for visit in visits if visit.eye == eye] for eye in Laterality}
        return {eye: of_eye for eye, of_eye in by_eye.items() if of_eye}

    def visits_of_eye(self, index: int) -> list[ListedVisit]:
        """Return the visits of a scan's eye, oldest first. Scans that name no eye are not joined."""
        eye = self._entries[index].scan.eye
        return self.eyes_of_patient(index)[eye] if eye else [self.visit_around(index)]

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
        if not (key and scan.patient and scan.eye and scan.date) or self._entries[index].is_gone:
            return None
        indices = {self._entries[member].scan: member for member in self.patient_members(index)}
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
