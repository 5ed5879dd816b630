"""This measures a series from a segmenter's outlines. The window, the commands and the reports all call it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from octreview.anatomy.etdrs import Grid
from octreview.anatomy.layout import lay_out, orientation_of
from octreview.anatomy.neighbours import checked_against_neighbours
from octreview.anatomy.retina import Retina, measure_retina
from octreview.anatomy.slices import Slice
from octreview.domain.acquisition import Acquisition, ScannerGrid
from octreview.domain.geometry import Point
from octreview.domain.outline import Lines, Outline, OutlineOutcome
from octreview.domain.patient import Series
from octreview.domain.prediction import OPTIC_DISC
from octreview.domain.protocol import ScanProtocol


class Centring(StrEnum):
    """It says what the ETDRS grid is centred on."""

    NONE = ""
    SCANNER = "scanner's grid"
    FOVEA = "fovea"
    SCAN = "middle of the scan"  # no foveal pit was found


@dataclass(frozen=True, eq=False)
class Measurement:
    """What rests on the model's outlines is kept apart from what the scanner stored."""

    series: Series
    outcomes: tuple[OutlineOutcome, ...]  # checked against their neighbours; these are the ones to show and write
    retina: Retina  # from the model's outlines
    grid: Grid | None  # of that retina
    centring: Centring
    scanner_retina: Retina | None  # from the scanner's own lines, which give no lesions
    scanner_values: ScannerGrid | None  # as the file states them
    protocol: ScanProtocol | None = None  # the user's, if any size comes from it

    @property
    def is_on_localizer(self) -> bool:
        """Tell whether its millimetres are the localizer's. Those of a stated protocol start at the scan's corner."""
        return bool(self.series.geometry.positions)

    @property
    def slices_in_doubt(self) -> list[int]:
        return [number for number, slice_ in enumerate(self.retina.slices) if slice_.in_doubt]


def measure_series(
    series: Series,
    outcomes: Sequence[OutlineOutcome],
    acquisition: Acquisition | None = None,
    protocol: ScanProtocol | None = None,
) -> Measurement:
    """Measure from one outcome for each slice. A slice without an outline counts as missing."""
    acquisition = acquisition or Acquisition()
    geometry = series.geometry
    slices = checked_slices(series, outcomes, protocol)
    retina = measure_retina(slices, orientation_of(series.scans[0].eye, geometry, protocol))
    centre, centring = _centre(retina, acquisition.grid if geometry.positions else None)
    if outcomes[len(outcomes) // 2].declined == OPTIC_DISC:  # the slices beside it are no macula either
        centre, centring = None, Centring.NONE
    return Measurement(
        series,
        tuple(replace(outcome, outline=slice_.outline) for outcome, slice_ in zip(outcomes, slices, strict=True)),
        retina,
        retina.grid_at(centre) if centre else None,
        centring,
        _scanner_retina(series, acquisition.lines),
        acquisition.grid,
        None if _states_its_sizes(series) else protocol,
    )


def checked_slices(series: Series, outcomes: Sequence[OutlineOutcome], protocol: ScanProtocol | None) -> list[Slice]:
    """Place a segmenter's outlines, and check each against its neighbours."""
    return checked_against_neighbours(lay_out([outcome.outline for outcome in outcomes], series.geometry, protocol))


def _states_its_sizes(series: Series) -> bool:
    geometry = series.geometry
    return bool(geometry.spacing and (geometry.positions or geometry.slice_spacing or len(series.scans) == 1))


def _centre(retina: Retina, scanner_grid: ScannerGrid | None) -> tuple[Point | None, Centring]:
    if scanner_grid:
        return scanner_grid.centre, Centring.SCANNER
    if retina.fovea is None:
        return None, Centring.NONE
    return retina.fovea.point, Centring.FOVEA if retina.fovea.has_pit else Centring.SCAN


def _scanner_retina(series: Series, lines: Sequence[Lines | None]) -> Retina | None:
    outlines = [None if slice_lines is None else _without_lesions(slice_lines) for slice_lines in lines]
    if not any(outlines):
        return None
    slices = lay_out(outlines, series.geometry)
    return replace(measure_retina(slices, orientation_of(series.scans[0].eye, series.geometry)), lesions={})


def _without_lesions(lines: Lines) -> Outline:
    width = lines.shape[1]
    return Outline(lines, np.zeros((0, width), np.uint8), (0, width))
