"""The outlines of a series come from the cache when it is shown, or from the segmenter as it gets to them."""

from collections.abc import Sequence
from functools import partial

from octreview.anatomy.layout import lay_out
from octreview.domain.outline import OutlineOutcome
from octreview.domain.patient import Series
from octreview.review.outlined_scan import OutlinedScan
from octreview.review.outlining import Subscription
from octreview.review.session import Session
from octreview.review.state.plumbing import Event, LatestWork, Runner

RECALLED_AT_ONCE = 16


class SeriesOutlines:
    """It holds one series' outlines at a time. Its owner calls `tick` many times a second."""

    def __init__(self, session: Session, runner: Runner) -> None:
        self.changed = Event()
        self.members: list[int] = []  # the indices of the series' entries
        self._session = session
        self._outlining = session.outlining
        self._subscription = session.outlining.subscribe() if session.outlining else Subscription()
        self._recalling = LatestWork(runner)
        self._outcomes: dict[int, OutlineOutcome] = {}

    @property
    def count(self) -> int:
        """Count the scans that the segmenter has answered for, with or without an outline."""
        return len(self._outcomes)

    @property
    def is_whole(self) -> bool:
        return bool(self.members) and self.count == len(self.members)

    @property
    def is_recalling(self) -> bool:
        return not self._recalling.idle

    def outcome(self, index: int) -> OutlineOutcome:
        return self._outcomes.get(index) or OutlineOutcome(self._session.entries[index].scan)

    def outlined(self, index: int, digest: str) -> OutlinedScan:
        """Return a scan's outline, unless that is of other pixels than those with this digest."""
        outcome = self.outcome(index)
        if outcome.digest != digest:
            return OutlinedScan()
        if outcome.outline is None:
            return OutlinedScan(declined=outcome.declined)
        geometry = Series((outcome.scan,)).geometry
        (slice_,) = lay_out([outcome.outline], geometry, self._session.folder.corrections.protocol)
        return OutlinedScan(slice_)

    def show(self, index: int | None) -> bool:
        """Hold the outlines of this scan's series, fetched from it outwards. Return whether that is another series."""
        members = [] if index is None else self._session.groups.series_around(index)
        if members == self.members:
            return False
        self.members = members
        self._outcomes = {}
        self._subscription.indices = frozenset(members)
        self._recalling.cancel()
        if index is not None:
            nearest_first = sorted(members, key=lambda member: abs(member - index))
            self._recall(nearest_first[:1], nearest_first[1:])
        return True

    def tick(self) -> None:
        """Take in fresh outlines."""
        if self._take_arrivals():
            self.changed.emit()

    def _take_arrivals(self) -> bool:
        arrivals = self._subscription.arrivals
        fresh = {}
        while not arrivals.empty():
            index, outcome = arrivals.get()
            if index in self._subscription.indices:
                fresh[index] = outcome
        self._outcomes |= fresh
        return bool(fresh)

    def _recall(self, indices: Sequence[int], later: Sequence[int]) -> None:
        if self._outlining and indices:
            scans = {index: self._session.entries[index].scan for index in indices}
            on_recalled = partial(self._on_recalled, indices, later)
            self._recalling.run(partial(self._outlining.recall, scans), on_recalled, lambda cause: on_recalled({}))

    def _on_recalled(self, indices: Sequence[int], later: Sequence[int], recalled: dict[int, OutlineOutcome]) -> None:
        """What the cache lacks is left to the segmenter's job, which also reports any failure."""
        assert self._outlining
        self._outcomes = recalled | self._outcomes
        self._take_arrivals()
        missing = [index for index in indices if index not in self._outcomes]
        self._outlining.outline_again({index: self._session.entries[index].scan for index in missing})
        self._recall(later[:RECALLED_AT_ONCE], later[RECALLED_AT_ONCE:])
        self.changed.emit()
