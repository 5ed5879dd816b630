"""A reader follows one eye over its visits, or sets a patient's two eyes side by side."""

import datetime
import math
from functools import partial

from octreview.domain.scan import Laterality, Scan
from octreview.review.follow_up.care import CareEvent, care_events
from octreview.review.follow_up.comparison import Comparison, compare_eyes, compare_visits, on_grid_of
from octreview.review.follow_up.examination import Examination
from octreview.review.follow_up.time_line import TimeLine, trends
from octreview.review.groups import ListedVisit
from octreview.review.project.record import Kind
from octreview.review.state.plumbing import Runner
from octreview.review.state.recorder import Edit
from octreview.review.state.review_state import ReviewState
from octreview.review.state.side_by_side import LEFT, RIGHT, Members, SideBySide

MOST_BASELINES_TRIED = 3


def missing_facts(scan: Scan, needs_date: bool) -> str:
    """Name what must be known of a scan before others can be set beside it, or nothing if all is known."""
    facts = {"patient": scan.patient, "eye": scan.eye, "date": scan.date or not needs_date}
    return ", ".join(name for name, value in facts.items() if not value)


def _days_between(one: datetime.date | None, other: datetime.date | None) -> float:
    if one and other:
        return abs(one - other).days
    return 0 if one == other else math.inf


class FollowUp(SideBySide):
    """The earlier visit is always on the left."""

    def __init__(self, state: ReviewState, runner: Runner) -> None:
        super().__init__(state, runner)
        self.visits: dict[datetime.date, ListedVisit] = {}  # oldest first
        self._of_visits: dict[datetime.date, Examination] = {}

    def open(self, index: int) -> None:
        """Set this scan's series against the visit before it, or else the one after. It needs no `missing_facts`."""
        groups = self._session.groups
        self.visits = {visit.date: visit for visit in groups.visits_of_eye(index) if visit.date}
        self._of_visits = {}
        every_series = [members for visit in self.visits.values() for members in visit.series]
        self.choices = (every_series, every_series)
        current = tuple(groups.series_around(index))
        dates = list(self.visits)
        place = dates.index(self.date_of(current))
        left: Members = ()
        right = current
        if place > 0:
            left = self._most_like(self.visits[dates[place - 1]], current)
        elif len(dates) > 1:
            left, right = current, self._most_like(self.visits[dates[1]], current)
        self._start([member for members in every_series for member in members], left, right, index)

    def date_of(self, members: Members) -> datetime.date:
        date = self._session.entries[members[0]].scan.date
        assert date
        return date

    @property
    def shown_dates(self) -> list[datetime.date]:
        return [self.date_of(side.members) for side in self.sides if side.members]

    def choose_visit(self, side: int, date: datetime.date) -> None:
        """A visit that is on view already stays where it is."""
        if date not in self.shown_dates:
            self.choose(side, self._most_like(self.visits[date], self.sides[self.leader].members))

    def step_visit(self, side: int, step: int) -> None:
        """Move one side to the next or the previous visit, but never onto or past the other's."""
        dates = list(self.visits)
        if self.sides[side].members:
            place = dates.index(self.date_of(self.sides[side].members)) + step
            if 0 <= place < len(dates):
                self.choose_visit(side, dates[place])

    def events(self, kind: Kind) -> list[CareEvent]:
        entries = self._session.entries
        return care_events((entries[members[0]].work for members in self.choices[RIGHT]), kind)

    def time_line(self) -> TimeLine:
        """A visit that is on view is plotted by the series on view, so that one number is never shown as two."""
        examinations = dict(self._of_visits)
        for examination in (self.examination(LEFT), self.examination(RIGHT)):
            if examination and examination.date and examination.is_macular_map:
                examinations[examination.date] = examination
        central_um, fluid_nl = trends(examinations)
        return TimeLine(list(self.visits), central_um, fluid_nl, self.events(Kind.ACUITY), self.events(Kind.INJECTION))

    def enter(self, event: CareEvent) -> None:
        """It is filed under the nearest visit, with which it moves if that visit's patient or eye is corrected."""
        nearest = min(self.visits, key=lambda date: abs(date - event.date))
        edit = Edit(self.visits[nearest].series[0][0], event.topic, event.value)
        self._state.grader.store([edit], on_saved=self.changed.emit)

    def _show_choice(self) -> None:
        dates = self.shown_dates
        if dates != sorted(dates):
            self.sides = (self.sides[RIGHT], self.sides[LEFT])
            self.leader = 1 - self.leader
        super()._show_choice()

    def _compare(self, left: Examination, right: Examination) -> Comparison:
        return compare_visits(left, right)

    def _beside(self, examination: Examination, others: list[Examination]) -> Examination:
        """The visit that was opened is the first baseline. One that fits none, as from another scanner, is the next."""
        baselines = [other for other in others if other.baseline is None and other.is_macular_map]
        on_their_grids = (on_grid_of(baseline, examination) for baseline in baselines[:MOST_BASELINES_TRIED])
        return next(filter(None, on_their_grids), examination)

    def _measure_more(self) -> None:
        """The latest visits matter most."""
        waiting = [date for date in self.visits if date not in self._of_visits]
        if waiting:
            candidates = [self.series(members) for members in self.visits[waiting[-1]].series]
            self._measure(candidates, partial(self._of_visits.__setitem__, waiting[-1]))


class BothEyes(SideBySide):
    """The right eye is on the left, as a clinician faces the patient."""

    def open(self, index: int) -> None:
        """Set this scan's series beside the other eye on the same day, or else on the nearest."""
        groups, scan = self._session.groups, self._session.entries[index].scan
        eyes = groups.eyes_of_patient(index)
        visits = [eyes.get(eye, []) for eye in (Laterality.RIGHT, Laterality.LEFT)]
        of_right_eye, of_left_eye = ([members for visit in of_eye for members in visit.series] for of_eye in visits)
        self.choices = (of_right_eye, of_left_eye)
        current = tuple(groups.series_around(index))
        side = LEFT if scan.eye == Laterality.RIGHT else RIGHT
        other: Members = ()
        days_away = {visit: _days_between(visit.date, scan.date) for visit in visits[1 - side]}
        if days_away:
            other = self._most_like(min(days_away, key=days_away.__getitem__), current)
        left, right = (current, other) if side == LEFT else (other, current)
        self._start([member for members in (*of_right_eye, *of_left_eye) for member in members], left, right, index)

    def _compare(self, left: Examination, right: Examination) -> Comparison:
        return compare_eyes(left, right)
