"""A shown visit is one eye's scans on a page, which numbers its volumes and its lone scans."""

from collections.abc import Sequence
from typing import NamedTuple

from octreview.domain.patient import Series
from octreview.review.entry import Entry
from octreview.review.groups import ListedVisit
from octreview.support.text import capitalised, counted, joined


class Group(NamedTuple):
    """It is one volume, or all the lone scans of a visit."""

    noun: str
    name: str  # empty if it is the visit's only group
    entries: list[Entry]


class ShownVisit:
    def __init__(self, visit: ListedVisit, entries: Sequence[Entry]) -> None:
        self.eye, self.date = visit.eye, visit.date
        self.entries = [entries[index] for index in visit.indices]
        self.series = {
            Series(tuple(entries[index].scan for index in members)): [entries[index] for index in members]
            for members in visit.series
        }

    def groups(self) -> list[Group]:
        volumes = [entries for series, entries in self.series.items() if series.is_volume]
        lone_scans = [entries[0] for series, entries in self.series.items() if not series.is_volume]
        has_several = len(volumes) + bool(lone_scans) > 1
        groups = [
            Group("slice", f"Volume {number}" if has_several else "", entries)
            for number, entries in enumerate(volumes, 1)
        ]
        if lone_scans:
            groups.append(Group("scan", "", lone_scans))
        return groups

    def series_with(self, entry: Entry) -> Series:
        return next(series for series, entries in self.series.items() if entry in entries)

    def group_of(self, entry: Entry) -> Group:
        return next(group for group in self.groups() if entry in group.entries)

    def name_of(self, entry: Entry) -> str:
        """Give such as "Slice 25" or "Volume 2, slice 25"."""
        group = self.group_of(entry)
        return capitalised(joined(group.name, f"{group.noun} {group.entries.index(entry) + 1}", by=", "))

    @property
    def description(self) -> str:
        return "; ".join(
            joined(group.name, counted(len(group.entries), group.noun), by=": ") for group in self.groups()
        )
