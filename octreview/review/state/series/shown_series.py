"""This joins what is known of the series whose scan is on screen: its outlines, its localizer and its numbers."""

from dataclasses import replace

from octreview.anatomy.etdrs import Orientation
from octreview.anatomy.layout import orientation_of
from octreview.anatomy.slices import Slice, positions_of
from octreview.domain.geometry import Pattern, Point
from octreview.domain.outline import Lesion
from octreview.domain.patient import Series
from octreview.review.measuring.bearings import Bearings, b_scan_part, bearings_of, placed_bearings
from octreview.review.measuring.front_view import FrontView, fundus_view
from octreview.review.measuring.outlined_scan import OutlinedScan
from octreview.review.open_folder.session import Session
from octreview.review.state.on_screen import OnScreen
from octreview.review.state.plumbing import Event, Runners
from octreview.review.state.series.series_ahead import PreparedSeries, SeriesAhead
from octreview.review.state.series.series_localizer import SeriesLocalizer
from octreview.review.state.series.series_numbers import SeriesNumbers
from octreview.review.state.series.series_outlines import SeriesOutlines


class ShownSeries:
    """It follows the screen and not the cursor, so that no number ever stands beside another eye's scan."""

    def __init__(self, session: Session, on_screen: OnScreen, runners: Runners) -> None:
        self.changed = Event()
        self.series: Series | None = None
        self.number = 0  # of the slice on screen, from 0
        self.outlines = SeriesOutlines(session, runners.outlines)
        self.localizer = SeriesLocalizer(session, runners)
        self.numbers = SeriesNumbers(runners.outlines, session.folder.corrections.protocol, {})
        self.ahead = SeriesAhead(session, runners.pictures)
        self._session = session
        self._on_screen = on_screen
        self._may_grow = False
        on_screen.changed.connect(self._follow_screen)
        self.outlines.changed.connect(self._measure)
        self.localizer.acquisition_read.connect(self._on_acquisition)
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
    def shows_fluid(self) -> bool:
        """Tell whether the measurement has fluid on the slice on screen."""
        sizes = self.numbers.measurement.retina.lesions if self.numbers.measurement else {}
        return any(self.number in sizes[fluid].slices for fluid in (Lesion.IRF, Lesion.SRF) if fluid in sizes)

    def outlined_scan(self) -> OutlinedScan:
        """Once the series is measured, the outline is the one that its numbers rest on."""
        shown = self._on_screen.scan
        if shown is None:
            return OutlinedScan()
        index, reading = shown
        outlined = self.outlines.outlined(index, reading.digest, self.numbers.measurement)
        acquisition = self.localizer.acquisition
        if acquisition and acquisition.lines:
            return replace(outlined, scanner_lines=acquisition.lines[self.number])
        return outlined

    @property
    def orientation(self) -> Orientation | None:
        """This says how the front view lies in the eye."""
        if self.series is None:
            return None
        protocol = self._session.folder.corrections.protocol if self.numbers.thickness_map else None
        return orientation_of(self.series.scans[0].eye, self.series.geometry, protocol)

    def bearings(self) -> Bearings:
        """A stated protocol fills in what the file leaves unknown, once the series is measured."""
        if self.series is None:
            return Bearings()
        scan, slice_ = self.series.scans[self.number], self._measured_slice()
        protocol = self._session.folder.corrections.protocol
        if slice_ is None or protocol is None or scan.position:
            return bearings_of(scan)
        # The angles of a stated radial scan are only good for measuring: no protocol says where the first line lies.
        position = None if protocol.pattern == Pattern.RADIAL else slice_.position
        orientation = orientation_of(scan.eye, self.series.geometry, protocol)
        return placed_bearings(scan, position, orientation, scan.spacing or slice_.spacing)

    def fundus(self) -> FrontView | None:
        """Return a picture of the fundus on which the slices cannot be placed.

        The one beside this very slice comes first, since that of another slice has the wrong line burnt into it.
        """
        shown = self._on_screen.scan
        if shown is None or self._session.role.blind:
            return None
        _, reading = shown
        return fundus_view(reading) or self.localizer.unplaced

    def point_of(self, column: float) -> Point | None:
        """Return where a column of the scan on screen lies on the front view."""
        view, span = self.localizer.view, self._span()
        if view is None or not view.slices or span is None:
            return None
        first, past_last = span
        share = (column - first) / (past_last - first)
        return view.point_on(self.number, share) if 0 <= share <= 1 else None

    def column_at(self, point: Point) -> float | None:
        """Return the column of the scan on screen that lies nearest to a point of the front view."""
        view, span = self.localizer.view, self._span()
        if view is None or not view.slices or span is None:
            return None
        first, past_last = span
        share = view.share_along(self.number, point)
        return first + share * (past_last - first) if 0 <= share <= 1 else None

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
        self.ahead.expect([])

    def _measured_slice(self) -> Slice | None:
        measurement = self.numbers.measurement
        return measurement.retina.slices[self.number] if measurement else None

    def _span(self) -> tuple[int, int] | None:
        """Return the picture's columns that reach from one end of the slice's line to the other."""
        shown, slice_ = self._on_screen.scan, self._measured_slice()
        if shown is None or shown[1].pixels is None or shown[1].scan.pattern == Pattern.CIRCLE:
            return None
        if slice_ and slice_.outline and slice_.position:
            return slice_.span
        _, reading = shown
        part = b_scan_part(reading)
        if not reading.scan.position:
            part = reading.crop or part  # which is what the en-face view is made of
        return part.left, part.right

    def _follow_screen(self) -> None:
        self._follow_series()
        self.changed.emit()

    def _follow_series(self) -> bool:
        """Return whether the series is another than before."""
        index = self._on_screen.index
        members = [] if index is None else self._session.groups.series_around(index)
        self.number = 0 if index is None else members.index(index)
        if members == self.members:
            return False
        prepared = self.ahead.take(tuple(members))
        self.outlines.show(index, prepared.outcomes if prepared else None)
        self.series = self._session.groups.series_of(members) if members else None
        self._may_grow = self._is_being_listed()
        self.numbers.clear()
        self.localizer.show(self.series, prepared.acquisition if prepared else None)
        if prepared:
            self._take_numbers(prepared)
        return True

    def _take_numbers(self, prepared: PreparedSeries) -> None:
        """They were measured without the readers' corrections, so a series that has any is measured again."""
        if self.has_outlines_to_come or self.outlines.drawings.readers:
            self._measure()
        else:
            self.numbers.adopt(prepared.measurement, prepared.acquisition)

    def _is_being_listed(self) -> bool:
        """Tell whether the last scan found so far is one of its slices, so that more of them may follow."""
        is_volume = self.series is not None and self.series.is_volume
        return is_volume and self._session.finding and self.members[-1] == len(self._session.entries) - 1

    def _on_acquisition(self) -> None:
        """If the numbers are on their way, the localizer is drawn once, with its map."""
        self._start_measuring()
        if self.numbers.settled:
            self.changed.emit()

    def _measure(self) -> None:
        self._start_measuring()
        self.changed.emit()

    def _start_measuring(self) -> None:
        """Part of a volume is never measured. Without a segmenter, there are only the scanner's own numbers."""
        acquisition = self.localizer.acquisition
        if self.series and acquisition and self.has_outlines_to_come:
            self.numbers.await_outlines(self.series, acquisition)
        elif self.series and acquisition and not self._session.role.blind:
            self.numbers.measure(self.series, [self.outlines.outcome(index) for index in self.members], acquisition)

    def _on_measured(self) -> None:
        if measurement := self.numbers.measurement:
            self.localizer.place(positions_of(measurement.retina.slices))
        self.changed.emit()
