"""The outlines of a series come from the cache when it is shown, or from the segmenter as it gets to them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from octreview.domain.outline import Drawing, Outline, OutlineOutcome
from octreview.domain.patient import Series
from octreview.review.drawing.corrected import as_proposal, laid_over
from octreview.review.measuring.measurement import Measurement, checked_slices
from octreview.review.measuring.outlined_scan import OutlinedScan
from octreview.review.open_folder.outlining import Subscription
from octreview.review.open_folder.session import Session
from octreview.review.state.plumbing import Event, LatestWork, Runner
from octreview.review.state.series.series_drawings import SeriesDrawings

RECALLED_AT_ONCE = 64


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
        self._last_outlined: tuple[tuple, OutlinedScan] = ((), OutlinedScan())  # with what it was made from
        self.drawings = SeriesDrawings(session, runner)
        self.drawings.changed.connect(self.changed.emit)

    @property
    def count(self) -> int:
        """Count the scans that the segmenter has answered for, with or without an outline."""
        return len(self._outcomes)

    @property
    def is_whole(self) -> bool:
        return bool(self.members) and self.count == len(self.members) and self.drawings.is_ready

    @property
    def is_recalling(self) -> bool:
        return not (self._recalling.idle and (self.drawings.is_ready or self.drawings.failure))

    def outcome(self, index: int) -> OutlineOutcome:
        """Return the segmenter's outcome, with the corrections of the same pixels."""
        entry = self._session.entries[index]
        outcome = self._outcomes.get(index) or OutlineOutcome(entry.scan)
        drawing = self.drawings.in_use(index)
        if drawing.parts and outcome.digest in ("", entry.digest):
            return replace(outcome, drawing=drawing)
        return outcome

    def proposal(self, index: int, measurement: Measurement | None = None) -> Drawing:
        """Return the segmenter's outline alone. Once the series is measured, its neighbours have checked it."""
        return as_proposal(self._proposed(index, measurement), self._outlining.card.name if self._outlining else "")

    def outlined(self, index: int, digest: str, measurement: Measurement | None = None) -> OutlinedScan:
        """Return a scan's outline with its corrections, unless those are of other pixels than have this digest."""
        outcome = self.outcome(index)
        is_current = outcome.digest == digest
        proposed = self._proposed(index, measurement) if is_current else None
        drawing = self.drawings.in_use(index) if self._session.entries[index].digest == digest else Drawing()
        if proposed:
            drawing = drawing.of_shape(proposed.mask.shape)
        elif not drawing.parts:
            return OutlinedScan(declined=outcome.declined if is_current else "")
        made_from = (index, proposed, drawing, measurement)
        if made_from != self._last_outlined[0]:
            alone = OutlineOutcome(outcome.scan, digest, proposed, drawing=drawing)
            (slice_,) = checked_slices(Series((outcome.scan,)), [alone], self._session.folder.corrections.protocol)
            if measurement and proposed:  # the series knows its panel better than one slice does
                slice_ = replace(measurement.proposals[self.members.index(index)], outline=slice_.outline)
            shown = laid_over(drawing, self.proposal(index, measurement) if proposed else Drawing())
            self._last_outlined = made_from, OutlinedScan(slice_, drawing=shown)
        return self._last_outlined[1]

    def _proposed(self, index: int, measurement: Measurement | None) -> Outline | None:
        outcome = self._outcomes.get(index)
        if outcome and outcome.outline and measurement:
            return measurement.proposals[self.members.index(index)].outline
        return outcome.outline if outcome else None

    def show(self, index: int | None, recalled: Mapping[int, OutlineOutcome] | None = None) -> bool:
        """Hold the outlines of this scan's series, and return whether that is another series.

        Unless they have been `recalled` already, they are fetched from that scan outwards.
        """
        members = [] if index is None else self._session.groups.series_around(index)
        if members == self.members:
            return False
        self.members = members
        self._outcomes = dict(recalled or {})
        self._subscription.indices = frozenset(members)
        self._recalling.cancel()
        self.drawings.show(members)
        if index is not None and not recalled:
            nearest_first = sorted(members, key=lambda member: abs(member - index))
            self._recall(nearest_first)
        return True

    def tick(self) -> None:
        """Take in fresh outlines, and changes to the readers' corrections."""
        has_other_drawings = self.drawings.follow()
        if self._take_arrivals() or has_other_drawings:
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

    def _recall(self, nearest_first: Sequence[int]) -> None:
        indices, later = nearest_first[:RECALLED_AT_ONCE], nearest_first[RECALLED_AT_ONCE:]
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
        self._recall(later)
        self.changed.emit()
