"""A patient's node holds their visits, and lays them out as rows."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from octreview.domain.scan import Scan
from octreview.domain.verdict import Urgency
from octreview.review.lists.visits import ReadingState

SHOWN_VISITS = 3  # of each eye, until the earlier ones are asked for


class Level(Enum):
    PATIENT = auto()
    EYE = auto()  # at its latest visit
    VISIT = auto()  # an earlier one
    EARLIER_VISITS = auto()  # it stands for all that are not shown
    SERIES = auto()
    SCAN = auto()


@dataclass(slots=True, eq=False)
class VisitNode:
    """It holds those scans of a visit that the list keeps, by the indices of their entries."""

    key: Hashable
    patient: "PatientNode"
    scan: Scan  # any of them, for the eye and the date
    lead: int  # the scan that it opens on, whose entry holds its verdict
    members: set[int] = field(default_factory=set)
    series: Sequence[Sequence[int]] = ()
    urgency: Urgency = Urgency.IN_DOUBT
    state: ReadingState = ReadingState.UNREAD
    is_unfolded: bool = False
    unfolded_series: tuple[int, ...] = ()  # each by its first scan

    @property
    def indices(self) -> list[int]:
        return [index for series in self.series for index in series]

    @property
    def eye(self) -> Hashable:
        """Without its side and its date, a visit cannot be taken for an earlier one of any eye."""
        return self.scan.eye if self.scan.eye and self.scan.date else self.key

    @property
    def newest_first(self) -> int:
        return -self.scan.date.toordinal() if self.scan.date else 0

    @property
    def rank(self) -> tuple[int, int, int]:
        """The lowest is read first."""
        return max(self.state, ReadingState.BEGUN), self.urgency, self.newest_first


class Row(NamedTuple):
    level: Level
    visit: VisitNode  # for a patient, that of the eye on top; for earlier visits, the latest of them
    scans: Sequence[int] = ()  # of a series' row or a scan's
    depth: int = 0

    @property
    def is_part_of_visit(self) -> bool:
        return self.level in (Level.SERIES, Level.SCAN)

    @property
    def indices(self) -> Sequence[int]:
        """These are all the scans that it stands for."""
        if self.is_part_of_visit:
            return self.scans
        patient = self.visit.patient
        if self.level == Level.PATIENT:
            return [index for visit in patient.visits for index in visit.indices]
        if self.level == Level.EARLIER_VISITS:
            return [index for visit in patient.hidden_visits(self.visit.eye) for index in visit.indices]
        return self.visit.indices

    @property
    def is_heading(self) -> bool:
        """Tell whether the rows below it stand for the same scans."""
        return self.level == Level.PATIENT or self.is_unfolded

    @property
    def can_unfold(self) -> bool:
        if self.level in (Level.EYE, Level.VISIT):
            return len(self.visit.members) > 1
        return self.level in (Level.SERIES, Level.EARLIER_VISITS)

    @property
    def is_unfolded(self) -> bool:
        if self.level == Level.SERIES:
            return self.scans[0] in self.visit.unfolded_series
        return self.level in (Level.EYE, Level.VISIT) and self.visit.is_unfolded


@dataclass(slots=True, eq=False)
class PatientNode:
    """A visit of an unknown patient has a node to itself, which gets no row."""

    id: str
    number: int  # in the order of the folder, which settles ties
    eyes: dict[Hashable, list[VisitNode]] = field(default_factory=dict)  # in the rows' order, the latest visit first
    place: tuple = ()  # the list is sorted by this
    rows: Sequence[Row] = ()  # as they stand in the list
    unfolded_eyes: tuple[Hashable, ...] = ()  # those that show all their visits
    was_opened: bool = False

    @property
    def visits(self) -> list[VisitNode]:
        return [visit for visits in self.eyes.values() for visit in visits]

    @property
    def latest_visits(self) -> list[VisitNode]:
        return [visits[0] for visits in self.eyes.values()]

    @property
    def rank(self) -> tuple:
        return *min(visit.rank for visit in self.latest_visits), self.number

    def add(self, visit: VisitNode) -> None:
        visits = self.eyes.setdefault(visit.eye, [])
        visits.append(visit)
        visits.sort(key=lambda visit: visit.newest_first)

    def remove(self, visit: VisitNode) -> None:
        self.eyes[visit.eye].remove(visit)
        if not self.eyes[visit.eye]:
            del self.eyes[visit.eye]

    def sort_eyes(self) -> None:
        in_order = sorted(self.eyes.values(), key=lambda visits: (visits[0].rank, visits[0].scan.eye))
        self.eyes = {visits[0].eye: visits for visits in in_order}

    def hidden_visits(self, eye: Hashable) -> list[VisitNode]:
        """A single visit is not hidden, since the row that stood for it would take as much room."""
        earlier = self.eyes.get(eye, [])[SHOWN_VISITS:]
        return [] if eye in self.unfolded_eyes or len(earlier) == 1 else earlier

    def lay_out(self) -> Iterator[Row]:
        if self.id and self.eyes:
            yield Row(Level.PATIENT, self.latest_visits[0])
        for eye, visits in self.eyes.items():
            hidden = self.hidden_visits(eye)
            for visit in visits[: len(visits) - len(hidden)]:
                yield Row(Level.EYE if visit is visits[0] else Level.VISIT, visit)
                if visit.is_unfolded:
                    yield from _rows_within(visit)
            if hidden:
                yield Row(Level.EARLIER_VISITS, hidden[0])


def _rows_within(visit: VisitNode) -> Iterator[Row]:
    for series in visit.series:
        has_own_row = len(series) > 1 and len(visit.series) > 1
        if has_own_row:
            yield Row(Level.SERIES, visit, series, depth=1)
        if not has_own_row or series[0] in visit.unfolded_series:
            yield from (Row(Level.SCAN, visit, (index,), depth=2 if has_own_row else 1) for index in series)
