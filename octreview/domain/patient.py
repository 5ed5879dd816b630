"""A patient has eyes, an eye has visits, a visit has series, and a series has scans."""

import datetime
import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

from octreview.domain.geometry import Geometry, Position
from octreview.domain.scan import Laterality, Scan

Key = TypeVar("Key")
SAME_PLACE_MM = 0.15


@dataclass(frozen=True)
class Series:
    """The scans of one acquisition, in order. A lone picture is a series of one."""

    scans: tuple[Scan, ...]

    @property
    def is_volume(self) -> bool:
        return bool(self.scans[0].volume)

    @cached_property
    def geometry(self) -> Geometry:
        first = self.scans[0]
        positions = tuple(scan.position for scan in self.scans if scan.position)
        if len(positions) < len(self.scans):
            positions = ()
        return Geometry(first.pattern, first.spacing, positions, first.slice_gap, first.starts_below)

    def matching_slice(self, number: int, other: "Series") -> int | None:
        """Find the slice of another series that cuts the retina where this series' slice `number` does.

        It is None if the other series has none there. Without positions, the same share of the way through is taken.
        """
        here, there = self.geometry, other.geometry
        if not (here.positions and there.positions):
            if here.pattern and there.pattern and here.pattern != there.pattern:
                return None
            return int((number + 0.5) / len(self.scans) * len(other.scans))
        distances = [_distance(here.positions[number], position) for position in there.positions]
        nearest = min(distances)
        if nearest > max(SAME_PLACE_MM, (there.slice_spacing or 0) / 2):
            return None
        return distances.index(nearest)


@dataclass(frozen=True)
class Visit:
    """All series of one eye on one day."""

    date: datetime.date | None
    series: tuple[Series, ...]

    @property
    def groups(self) -> list[Series]:
        """Give the scans as they are read together: each volume, and then all lone scans as if they were one."""
        volumes = [series for series in self.series if series.is_volume]
        lone_scans = tuple(series.scans[0] for series in self.series if not series.is_volume)
        if lone_scans:
            return [*volumes, Series(lone_scans)]
        return volumes


@dataclass(frozen=True)
class Eye:
    """Its visits run from the oldest to the latest. Scans without a date form a visit before them all."""

    laterality: Laterality
    visits: tuple[Visit, ...]

    def visit_to_compare_with(self, date: datetime.date) -> Visit | None:
        """Return the visit before that date, or else the one after it."""
        earlier = [visit for visit in self.visits if visit.date and visit.date < date]
        if earlier:
            return earlier[-1]
        return next((visit for visit in self.visits if visit.date and visit.date > date), None)


@dataclass(frozen=True)
class Patient:
    """The right eye comes first, then the left, then any scans that name no eye."""

    id: str  # empty if it is unknown
    eyes: tuple[Eye, ...]

    @classmethod
    def of(cls, scans: Iterable[Scan]) -> "Patient":
        """Arrange the scans of one person."""
        by_eye = _grouped(scans, lambda scan: scan.eye)
        first_scan = next(iter(by_eye.values()))[0]
        return cls(first_scan.patient, tuple(_eye(by_eye[side]) for side in Laterality if side in by_eye))

    def eye(self, laterality: Laterality) -> Eye | None:
        return next((eye for eye in self.eyes if eye.laterality == laterality), None)


class GroupKey(NamedTuple):
    """It names one of a visit's `groups` without arranging the whole patient."""

    patient: str
    eye: Laterality
    date: datetime.date | None
    volume: str


def group_key(scan: Scan) -> GroupKey | None:
    """Return None for a lone scan of an unknown patient, which is read on its own."""
    if scan.patient or scan.volume:
        return GroupKey(scan.patient, scan.eye, scan.date, scan.volume)
    return None


def visit_key(group: GroupKey) -> GroupKey:
    """Groups are one visit only if patient, eye and date are all known, or they might be two eyes or days."""
    if group.patient and group.eye and group.date:
        return GroupKey(group.patient, group.eye, group.date, "")
    return group


def _distance(one: Position, other: Position) -> float:
    """Measure how far the ends of one slice lie from the line of the other, which may be longer or shorter."""
    (x0, y0), (x1, y1) = other
    length = math.hypot(x1 - x0, y1 - y0)
    if not length:
        return math.inf
    return max(abs((x1 - x0) * (y - y0) - (y1 - y0) * (x - x0)) / length for x, y in one)


def _eye(scans: list[Scan]) -> Eye:
    by_date = _grouped(scans, lambda scan: scan.date)
    dates = sorted(by_date, key=lambda date: date or datetime.date.min)
    return Eye(scans[0].eye, tuple(_visit(by_date[date]) for date in dates))


def _visit(scans: list[Scan]) -> Visit:
    by_series = _grouped(scans, lambda scan: scan.volume or (scan.path, scan.frame))
    return Visit(scans[0].date, tuple(Series(tuple(slices)) for slices in by_series.values()))


def _grouped(scans: Iterable[Scan], key_of: Callable[[Scan], Key]) -> dict[Key, list[Scan]]:
    groups = defaultdict(list)
    for scan in scans:
        groups[key_of(scan)].append(scan)
    return dict(groups)
