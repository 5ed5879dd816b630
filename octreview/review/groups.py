"""Scans that belong together, and what a model says of them as a whole."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from octreview.domain.classes import NORMAL
from octreview.domain.patient import GroupKey, Patient, group_key
from octreview.domain.prediction import UNFAMILIAR, UNSURE
from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.review.entry import Entry
from octreview.scans.folder import ScanFolder

LARGEST_GROUP = 2048  # past this it is a data set in one file, not an eye
FEWEST_FOR_EN_FACE = 5
MOST_RUNS = 4
URGENCY = {"CNV": 0, "DME": 0, "ABNORMAL": 0, "AMD": 0, UNFAMILIAR: 2, NORMAL: 3}  # any other disease is 1


def urgency(entry: Entry) -> tuple:
    """By the most urgent of the models' calls: the surest disease first, then unfamiliar scans, and the least sure
    NORMAL first."""
    ranks = (
        (URGENCY.get(each.call, 1), each.confidence if each.call == NORMAL else -each.confidence)
        for each in entry.predictions.values()
    )
    return min((*ranks, *[(1, 0)] * bool(entry.declined)), default=(2, 0))


class Groups:
    def __init__(self) -> None:
        self._members: dict[GroupKey, list[int]] = defaultdict(list)
        self._by_patient: dict[str, list[GroupKey]] = defaultdict(list)
        self._most_urgent: dict[GroupKey | None, Entry] = {}
        self.any_shared = False

    def add(self, index: int, scan: Scan) -> None:
        if key := group_key(scan):
            if key not in self._members:
                self._by_patient[scan.patient].append(key)
            self._members[key].append(index)
            self.any_shared |= len(self._members[key]) > 1

    def around(self, scan: Scan) -> list[int]:
        """Empty for a scan on its own."""
        members = self._members.get(key, []) if (key := group_key(scan)) else []
        return members if 1 < len(members) <= LARGEST_GROUP else []

    def note_answer(self, entry: Entry, entries: Sequence[Entry]) -> None:
        if members := self.around(entry.scan):
            best = self._most_urgent.get(key := group_key(entry.scan), entry)
            rivals = map(entries.__getitem__, members) if best is entry else (best, entry)  # its own may have dropped
            self._most_urgent[key] = min(
                rivals, key=lambda each: (not (each.predictions or each.declined), urgency(each))
            )

    def stands_for_its_group(self, entry: Entry) -> bool:
        """As its most urgent scan so far, or as one that nobody has seen because it cannot be read."""
        return (
            bool(entry.problem) or not self.around(entry.scan) or self._most_urgent.get(group_key(entry.scan)) is entry
        )

    def at_other_visit(self, index: int, entries: Sequence[Entry]) -> int | None:
        """Find the slice at the same relative place in the same eye, at the visit before or else the one after."""
        scan = entries[index].scan
        if not (scan.patient and scan.eye and scan.date and (key := group_key(scan))):
            return None
        indices = {
            entries[each].scan: each for group in self._by_patient[scan.patient] for each in self._members[group]
        }
        eye = Patient.of(indices).eye(scan.eye)
        visit = eye.visit_to_compare_with(scan.date) if eye else None
        if visit is None:
            return None
        own = self._members[key]
        other = min(visit.groups, key=lambda series: abs(len(series.scans) - len(own))).scans
        return indices[other[int((own.index(index) + 0.5) / len(own) * len(other))]]


def summarise_group(entries: Sequence[Entry], model: int) -> str:
    """Every disease that any slice is called, the most urgent first, with the slices behind it. A mean would let one
    small lesion vanish among normal slices."""
    noun = "slice" if entries[0].scan.volume else "scan"
    called: dict[str, list[int]] = defaultdict(list)
    for place, entry in enumerate(entries, 1):
        called[UNFAMILIAR if model in entry.declined else entry.call(model)].append(place)
    unanswered, normal = called.pop("", []), called.pop(NORMAL, [])
    parts = [
        f"{name} on {places_in_words(places, noun)}"
        for name, places in sorted(called.items(), key=lambda item: (URGENCY.get(item[0], 1), -len(item[1])))
    ]
    parts += [f"NORMAL on {'the other ' if called else 'all ' * (not unanswered)}{len(normal)}"] * bool(normal)
    if unsure := [
        place for place, entry in enumerate(entries, 1) if (own := entry.answer(model)) and own.status == UNSURE
    ]:
        parts.append(f"{UNSURE} of {places_in_words(unsure, noun)}")
    parts += [f"no answer for {len(unanswered)}"] * bool(unanswered)
    return "; ".join(parts)


def places_in_words(places: list[int], noun: str) -> str:
    runs = [[place for _, place in run] for _, run in groupby(enumerate(places), lambda pair: pair[1] - pair[0])]
    named = ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:MOST_RUNS])
    more = sum(map(len, runs[MOST_RUNS:]))
    return f"{noun}{'s' * (len(places) > 1)} {named}" + f" and {more} more" * bool(more)


def en_face(folder: ScanFolder, scans: Sequence[Scan], wanted: Callable[[], bool]) -> NDArray | None:
    """A row a slice: its mean brightness along each A-scan. None once it is no longer wanted."""
    rows: list[NDArray] = []
    for scan in scans:
        if not wanted():
            return None
        if (pixels := folder.read(scan).pixels) is None or (rows and pixels.shape[1] != len(rows[0])):
            raise UserError("An en-face view needs readable slices of one width.")
        rows.append(pixels.mean(0))
    low, high = np.percentile(rows, [1, 99])
    return (np.clip((np.array(rows) - low) / max(high - low, 1e-6), 0, 1) * 255).astype(np.uint8)
