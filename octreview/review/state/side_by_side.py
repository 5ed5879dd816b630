"""Two series stand side by side, and scroll together at the same place in the retina."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from threading import Event as Flag

from octreview.anatomy.slices import Slice
from octreview.domain.geometry import Point
from octreview.domain.patient import Series
from octreview.errors import UserError
from octreview.review.follow_up.comparison import Comparison
from octreview.review.follow_up.examination import Examination, Examiner, main_examination, most_useful_first
from octreview.review.follow_up.same_place import Area, Link
from octreview.review.groups import ListedVisit
from octreview.review.measuring.front_view import FrontView
from octreview.review.state.plumbing import Event, LatestWork, Runner
from octreview.review.state.review_state import ReviewState

LEFT, RIGHT = 0, 1
Members = tuple[int, ...]  # the indices of a series' entries


@dataclass
class Side:
    members: Members = ()  # none, if there is nothing to show on this side
    number: int | None = None  # of the slice on view; None where this series has no slice at the other's place

    @property
    def index(self) -> int | None:
        return None if self.number is None else self.members[self.number]


class SideBySide:
    """It measures in the background, and only while it is in sight. A subclass chooses the series and compares them."""

    def __init__(self, state: ReviewState, runner: Runner) -> None:
        self.changed = Event()
        self.moved = Event()  # the slices on view
        self.sides = (Side(), Side())
        self.choices: tuple[list[Members], list[Members]] = ([], [])  # for each side
        self.leader = RIGHT  # the side that the reader last moved, which the other follows
        self.comparison: Comparison | None = None
        self.failure = ""
        self.progress = (0, 0)  # slices outlined, of how many; a worker sets it
        self._state, self._session = state, state.session
        self._work = LatestWork(runner)
        self._cancelled = Flag()
        self._examiner: Examiner | None = None
        self._examinations: dict[Series, Examination] = {}

    @property
    def settled(self) -> bool:
        return self._work.idle

    def series(self, members: Members) -> Series:
        return self._session.groups.series_of(members)

    def examination(self, side: int) -> Examination | None:
        members = self.sides[side].members
        return self._examinations.get(self.series(members)) if members else None

    def choose(self, side: int, members: Members) -> None:
        """Put another series on one side, at the place that is on view."""
        chosen, other = self.sides[side], self.sides[1 - side]
        if other.members:
            self.leader = 1 - side
            other.number = len(other.members) // 2 if other.number is None else other.number
        chosen.members, chosen.number = members, len(members) // 2
        self._show_choice()

    def step(self, side: int, steps: int) -> None:
        """A side that has no slice on view hands the step to the other."""
        if self.sides[side].number is None:
            side = 1 - side
        shown = self.sides[side]
        if shown.number is not None:
            self._go_to(side, min(max(shown.number + steps, 0), len(shown.members) - 1))

    def go_to_point(self, side: int, point: Point) -> None:
        """Go to the slice that passes nearest to a point of that side's fundus."""
        if examination := self.examination(side):
            number = FrontView("", slices=tuple(examination.positions)).nearest_slice(point)
            if number is not None:
                self._go_to(side, number)

    def slice_on_view(self, side: int) -> Slice | None:
        examination, number = self.examination(side), self.sides[side].number
        return None if examination is None or number is None else examination.slices[number]

    def matching_area(self, side: int, area: Area) -> Area | None:
        """Return the part of the other side's picture that shows this part of this side's."""
        link, number, other_number = self._link(side), self.sides[side].number, self.sides[1 - side].number
        if link is None or number is None or other_number is None:
            return None
        return link.matching_area(number, area, other_number)

    def pause(self) -> None:
        self._cancelled.set()
        self._work.cancel()

    def resume(self) -> None:
        self.pause()
        self._cancelled = Flag()
        self.failure = ""
        self._do_next()

    def _most_like(self, visit: ListedVisit, members: Members) -> Members:
        by_series = {self.series(candidate): candidate for candidate in visit.series}
        return by_series[most_useful_first(by_series, like=self.series(members))[0]]

    def _start(self, patient: list[int], left: Members, right: Members, index: int) -> None:
        """Show the scan with that index. All is measured afresh, since outlines may have been corrected meanwhile."""
        session = self._session
        entries = [session.entries[member] for member in patient]
        outliner = session.outlining.outliner if session.outlining else None
        self._examiner = Examiner(session.folder, session.project, outliner, entries, session.role.reader)
        self._examinations = {}
        self.sides = (Side(left), Side(right))
        self.leader = LEFT if index in left else RIGHT
        leading = self.sides[self.leader]
        leading.number = leading.members.index(index)
        self._show_choice()

    def _show_choice(self) -> None:
        self.comparison = None
        self._follow_leader()
        self.resume()
        self.changed.emit()

    def _go_to(self, side: int, number: int) -> None:
        self.leader = side
        self.sides[side].number = number
        self._follow_leader()
        self.moved.emit()

    def _link(self, side: int) -> Link | None:
        if self.comparison is None:
            return None
        from_right = Link.from_second(self.comparison)
        return from_right if side == RIGHT else from_right.reversed

    def _follow_leader(self) -> None:
        leading, following = self.sides[self.leader], self.sides[1 - self.leader]
        if leading.number is None or not following.members:
            return
        if link := self._link(self.leader):
            following.number = link.matching_slice(leading.number)
        else:
            following.number = self.series(leading.members).matching_slice(
                leading.number, self.series(following.members)
            )

    def _do_next(self) -> None:
        """The series on view come first, then their comparison, and then whatever a subclass adds."""
        for side in (self.leader, 1 - self.leader):
            members = self.sides[side].members
            if members and self.examination(side) is None:
                self._measure([self.series(members)])
                return
        left, right = self.examination(LEFT), self.examination(RIGHT)
        if left and right and self.comparison is None:
            self._work.run(partial(self._compare, left, right), self._on_compared, self._on_failure)
        else:
            self._measure_more()

    def _compare(self, left: Examination, right: Examination) -> Comparison:
        raise NotImplementedError

    def _beside(self, examination: Examination, others: list[Examination]) -> Examination:
        """Return a new examination as it is to be shown with the others. This runs in the background."""
        return examination

    def _measure_more(self) -> None:
        pass

    def _measure(self, candidates: list[Series], on_done: Callable[[Examination], object] | None = None) -> None:
        """Examine the one that stands best for them all."""
        examiner, cancelled = self._examiner, self._cancelled
        known = dict(self._examinations)
        assert examiner
        like = self.series(self.sides[self.leader].members)

        def note_progress(task: str, done: int, total: int) -> None:
            if cancelled.is_set():
                raise UserError("Cancelled.")
            self.progress = (done, total)

        def examine(series: Series) -> Examination:
            return known.get(series) or self._beside(examiner.examine(series, note_progress), list(known.values()))

        def measured(examination: Examination) -> None:
            self._examinations[examination.series] = examination
            if on_done:
                on_done(examination)
            self._do_next()
            self.changed.emit()

        self._work.run(partial(main_examination, candidates, examine, like), measured, self._on_failure)

    def _on_compared(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self._follow_leader()
        self._do_next()
        self.changed.emit()

    def _on_failure(self, cause: str) -> None:
        self.failure = cause
        self.changed.emit()
