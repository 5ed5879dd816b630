"""A group is the scans that are read together: one volume, or the lone scans of one eye at one visit."""

from collections import defaultdict
from collections.abc import Sequence

from octreview.domain.patient import GroupKey, Patient, Series, group_key
from octreview.review.entry import Entry
from octreview.review.urgency import urgency

LARGEST_GROUP = 2048  # past this it is a data set in one file, not an eye


class Groups:
    """It keeps the groups of a list of entries up to date while that list grows."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._entries = entries
        self._members: dict[GroupKey, list[int]] = defaultdict(list)
        self._by_patient: dict[str, list[GroupKey]] = defaultdict(list)
        self._most_urgent: dict[GroupKey | None, Entry] = {}
        self.any_shared = False  # whether any group has several scans

    def add(self, index: int) -> None:
        key = group_key(self._entries[index].scan)
        if key is None:
            return
        if key in self._members:
            self.any_shared = True
        else:
            self._by_patient[key.patient].append(key)
        self._members[key].append(index)

    def around(self, entry: Entry) -> list[int]:
        """Return the indices of the entry's group, or none for a scan on its own."""
        key = group_key(entry.scan)
        members = self._members.get(key, []) if key else []
        return members if 1 < len(members) <= LARGEST_GROUP else []

    def series_of(self, indices: Sequence[int]) -> Series:
        return Series(tuple(self._entries[index].scan for index in indices))

    def note_answer(self, entry: Entry) -> None:
        members = self.around(entry)
        if not members:
            return
        key = group_key(entry.scan)
        best = self._most_urgent.get(key, entry)
        # If it was the most urgent itself, its new answer may have put it behind any of the others.
        rivals = [self._entries[index] for index in members] if best is entry else [best, entry]
        self._most_urgent[key] = min(rivals, key=_answered_and_urgent_first)

    def stands_for_its_group(self, entry: Entry) -> bool:
        """It does as the most urgent scan so far, or as one that nobody has seen because it cannot be read."""
        if entry.problem or not self.around(entry):
            return True
        return self._most_urgent.get(group_key(entry.scan)) is entry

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


def _answered_and_urgent_first(entry: Entry) -> tuple:
    is_answered = bool(entry.predictions or entry.declined)
    return not is_answered, urgency(entry)
