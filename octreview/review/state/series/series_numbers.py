"""The series on screen is measured in the background, and its ETDRS grid follows the centre that the reader gives."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from octreview.anatomy.etdrs import SECTORS, Grid, Orientation
from octreview.anatomy.slices import Quantity
from octreview.anatomy.thickness_map import ThicknessMap
from octreview.domain.acquisition import Acquisition
from octreview.domain.geometry import Point
from octreview.domain.outline import OutlineOutcome
from octreview.domain.patient import Series
from octreview.domain.protocol import ScanProtocol
from octreview.review.measuring.measurement import Measurement, measure_series
from octreview.review.state.plumbing import Event, LatestWork, Runner


class SeriesNumbers:
    def __init__(self, runner: Runner, protocol: ScanProtocol | None, moved_centres: Mapping[str, Point]) -> None:
        self.measured = Event()
        self.grid_moved = Event()
        self.measurement: Measurement | None = None
        self.failure = ""
        self.grid: Grid | None = None  # from the segmenter's outlines
        self.scanner_grid: Grid | None = None  # as the file states it, or else from the scanner's lines
        self.moved_centres = dict(moved_centres)  # it is replaced and never changed, so any thread may read it
        self._protocol = protocol
        self._measuring = LatestWork(runner)
        self._key = ""
        self._measured_from: tuple = ()
        self._stated_grid: Grid | None = None

    @property
    def settled(self) -> bool:
        return self._measuring.idle

    @property
    def thickness_map(self) -> ThicknessMap | None:
        return self.measurement.retina.thickness_map if self.measurement else None

    @property
    def is_moved(self) -> bool:
        """Tell whether the grid's centre is the reader's."""
        return self._has_grid and self._key in self.moved_centres

    @property
    def _has_grid(self) -> bool:
        """A single line has only a centre, and a map of the optic disc has not even that."""
        return bool(self.measurement and self.measurement.grid and self.thickness_map)

    def clear(self) -> None:
        self._measuring.cancel()
        self.measurement = None
        self.failure = ""
        self.grid = None
        self.scanner_grid = None
        self._stated_grid = None

    def await_outlines(self, series: Series, acquisition: Acquisition) -> None:
        """Meanwhile there are only the values that the file states."""
        self.clear()
        self._stated_grid = _stated_grid(series, acquisition)
        self.scanner_grid = self._stated_grid

    def measure(self, series: Series, outcomes: Sequence[OutlineOutcome], acquisition: Acquisition) -> None:
        """If only corrections have changed, the map and the numbers stay until the new ones take their place."""
        measured_from = _basis(series, outcomes, acquisition)
        earlier = self.measurement if measured_from == self._measured_from else None
        if earlier is None:
            self.await_outlines(series, acquisition)
        self._measured_from = measured_from
        measure = partial(measure_series, series, outcomes, acquisition, self._protocol, earlier)
        self._measuring.run(measure, self._on_measured, self._on_failure)

    def adopt(self, measurement: Measurement, acquisition: Acquisition) -> None:
        """Take a measurement that was made ahead of time."""
        self.await_outlines(measurement.series, acquisition)
        self._measured_from = _basis(measurement.series, measurement.outcomes, acquisition)
        self._on_measured(measurement)

    def move_grid(self, centre: Point) -> None:
        """The centre stays on the map, where it can be taken hold of again."""
        thickness = self.thickness_map
        if thickness and self._has_grid:
            far_corner = np.add(thickness.corner, thickness.size_mm)
            x, y = np.clip(centre, thickness.corner, far_corner).tolist()
            self.moved_centres = self.moved_centres | {self._key: (x, y)}
            self._place_grids()
            self.grid_moved.emit()

    def nudge_grid(self, right_mm: float, down_mm: float) -> None:
        if self.grid:
            x, y = self.grid.centre
            self.move_grid((x + right_mm, y + down_mm))

    def reset_grid(self) -> None:
        if self.is_moved:
            self.moved_centres = {key: centre for key, centre in self.moved_centres.items() if key != self._key}
            self._place_grids()
            self.grid_moved.emit()

    def _on_measured(self, measurement: Measurement) -> None:
        self.measurement = measurement
        self._key = measurement.centre_key
        self._place_grids()
        self.measured.emit()

    def _on_failure(self, cause: str) -> None:
        self.measurement = None
        self.grid = None
        self.failure = cause
        self.measured.emit()

    def _place_grids(self) -> None:
        measurement = self.measurement
        assert measurement
        self.grid = measurement.retina.grid_at(self.moved_centres[self._key]) if self.is_moved else measurement.grid
        if self._stated_grid is None and measurement.scanner_retina and self.grid:
            self.scanner_grid = measurement.scanner_retina.grid_at(self.grid.centre)


def _basis(series: Series, outcomes: Sequence[OutlineOutcome], acquisition: Acquisition) -> tuple:
    """Name all that a measurement rests on, apart from the readers' corrections."""
    return series, acquisition, [(outcome.digest, outcome.declined) for outcome in outcomes]


def _stated_grid(series: Series, acquisition: Acquisition) -> Grid | None:
    stated = acquisition.grid
    if stated is None or not stated.thickness_um:
        return None
    zones = {zone: Quantity(microns) for zone, microns in stated.thickness_um.items()}
    zone_of = Orientation(series.scans[0].eye).zone_of
    sectors = {sector: zones[zone_of(sector)] for sector in SECTORS if zone_of(sector) in zones}
    volume = None if stated.volume_mm3 is None else Quantity(stated.volume_mm3)
    return Grid(stated.centre, sectors=sectors, zones=zones, volume_mm3=volume)
