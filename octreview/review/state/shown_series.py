"""This joins what is known of the series whose scan is on screen: its outlines, its localizer and its numbers."""

from collections.abc import Mapping
from dataclasses import replace

from octreview.anatomy.slices import positions_of
from octreview.domain.geometry import Point
from octreview.domain.patient import Series
from octreview.review.outlined_scan import OutlinedScan
from octreview.review.session import Session
from octreview.review.state.on_screen import OnScreen
from octreview.review.state.plumbing import Event, Runners
from octreview.review.state.series_localizer import SeriesLocalizer
from octreview.review.state.series_numbers import SeriesNumbers
from octreview.review.state.series_outlines import SeriesOutlines


class ShownSeries:
    """It follows the screen and not the cursor, so that no number ever stands beside another eye's scan."""

    def __init__(
        self, session: Session, on_screen: OnScreen, runners: Runners, moved_centres: Mapping[str, Point]
    ) -> None:
        self.changed = Event()
        self.series: Series | None = None
        self.number = 0  # of the slice on screen, from 0
        self.outlines = SeriesOutlines(session, runners.outlines)
        self.localizer = SeriesLocalizer(session, runners)
        self.numbers = SeriesNumbers(runners.outlines, session.folder.corrections.protocol, moved_centres)
        self._session = session
        self._on_screen = on_screen
        self._may_grow = False
        on_screen.changed.connect(self._follow_screen)
        self.outlines.changed.connect(self._measure)
        self.localizer.acquisition_read.connect(self._measure)
        self.numbers.measured.connect(self._on_measured)
        self.localizer.changed.connect(self.changed.emit)
        self.numbers.grid_moved.connect(self.changed.emit)

    @property
    def members(self) -> list[int]:
        return self.outlines.members

    @property
    def has_outlines_to_come(self) -> bool:
        return bool(self._session.outlining and self.members) and (self._may_grow or not self.outlines.is_whole)

    @property
    def settled(self) -> bool:
        return self.localizer.settled and self.numbers.settled and not self.has_outlines_to_come

    @property
    def quality_db(self) -> float | None:
        acquisition = self.localizer.acquisition
        return acquisition.quality_db[self.number] if acquisition and acquisition.quality_db else None

    def outlined_scan(self) -> OutlinedScan:
        """Once the series is measured, the outline is the one that its numbers rest on."""
        shown = self._on_screen.scan
        if shown is None:
            return OutlinedScan()
        index, reading = shown
        outlined = self.outlines.outlined(index, reading.digest)
        if outlined.outline and self.numbers.measurement:
            outlined = OutlinedScan(self.numbers.measurement.retina.slices[self.number])
        acquisition = self.localizer.acquisition
        if acquisition and acquisition.lines:
            return replace(outlined, scanner_lines=acquisition.lines[self.number])
        return outlined

    def slice_at(self, point: Point) -> int | None:
        """Return the index of the entry whose slice passes nearest to a point of the front view."""
        number = self.localizer.view.nearest_slice(point) if self.localizer.view else None
        return None if number is None else self.members[number]

    def tick(self, changed: set[int]) -> None:
        self.outlines.tick()
        has_grown = bool(changed) and self._follow_series()  # while the folder is being listed
        if self._may_grow and not self._is_being_listed():
            self._may_grow = False
            self._measure()
        elif has_grown or not changed.isdisjoint(self.members):
            self.changed.emit()

    def close(self) -> None:
        """Give up what is being computed, of which an en-face view could take long."""
        self.numbers.clear()
        self.localizer.show(None)

    def _follow_screen(self) -> None:
        self._follow_series()
        self.changed.emit()

    def _follow_series(self) -> bool:
        """Return whether the series is another than before."""
        index = self._on_screen.index
        is_other_series = self.outlines.show(index)
        self.number = 0 if index is None else self.members.index(index)
        if is_other_series:
            self.series = self._session.groups.series_of(self.members) if self.members else None
            self._may_grow = self._is_being_listed()
            self.numbers.clear()
            self.localizer.show(self.series)
        return is_other_series

    def _is_being_listed(self) -> bool:
        """Tell whether the last scan found so far is one of its slices, so that more of them may follow."""
        is_volume = self.series is not None and self.series.is_volume
        return is_volume and self._session.finding and self.members[-1] == len(self._session.entries) - 1

    def _measure(self) -> None:
        """Part of a volume is never measured. Without a segmenter, there are only the scanner's own numbers."""
        acquisition = self.localizer.acquisition
        if self.series and acquisition and self.has_outlines_to_come:
            self.numbers.await_outlines(self.series, acquisition)
        elif self.series and acquisition and not self._session.role.blind:
            self.numbers.measure(self.series, [self.outlines.outcome(index) for index in self.members], acquisition)
        self.changed.emit()

    def _on_measured(self) -> None:
        if measurement := self.numbers.measurement:
            self.localizer.place(positions_of(measurement.retina.slices))
        self.changed.emit()
