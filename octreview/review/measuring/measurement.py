"""This measures a series from a segmenter's outlines and the readers' corrections.

The window, the commands and the reports all call it.
"""

import hashlib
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
from octreview.domain.outline import Lesion, Lines, Outline, OutlineOutcome
from octreview.domain.patient import Series
from octreview.domain.prediction import OPTIC_DISC
from octreview.domain.protocol import ScanProtocol
from octreview.review.drawing.corrected import corrected
from octreview.support.text import listed, numbers_in_words


class Centring(StrEnum):
    """It says what the ETDRS grid is centred on."""

    NONE = ""
    SCANNER = "scanner's grid"
    FOVEA = "fovea"
    SCAN = "middle of the scan"  # no foveal pit was found
    READER = "reader's choice"


@dataclass(frozen=True, eq=False)
class Measurement:
    """What rests on the model's outlines, with the readers' corrections, is kept apart from what the scanner stored."""

    series: Series
    outcomes: tuple[OutlineOutcome, ...]  # checked and corrected; these are the ones to show and write
    retina: Retina  # from those
    grid: Grid | None  # of that retina
    centring: Centring
    scanner_retina: Retina | None  # from the scanner's own lines, which give no lesions
    scanner_values: ScannerGrid | None  # as the file states them
    protocol: ScanProtocol | None = None  # the user's, if any size comes from it
    proposals: tuple[Slice, ...] = ()  # the model's outlines alone, checked against their neighbours

    @property
    def slices_in_doubt(self) -> list[int]:
        return [number for number, slice_ in enumerate(self.retina.slices) if slice_.in_doubt]

    @property
    def corrected_slices(self) -> list[int]:
        """Return those, counted from 0, on which a reader has corrected or accepted what is measured."""
        return [number for number, outcome in enumerate(self.outcomes) if _readers_of(outcome.outline)]

    @property
    def corrected_by(self) -> tuple[str, ...]:
        return tuple(sorted({reader for outcome in self.outcomes for reader in _readers_of(outcome.outline)}))

    @property
    def corrections_in_words(self) -> str:
        """This is empty if all rests on the model alone."""
        if not self.corrected_by:
            return ""
        has_proposal = any(slice_.outline for slice_ in self.proposals)
        words = f"{'Corrected' if has_proposal else 'Outlined'} by {listed(self.corrected_by)}"
        if len(self.outcomes) == 1:
            return words
        return f"{words} on {numbers_in_words([number + 1 for number in self.corrected_slices], 'slice')}"

    @property
    def centre_key(self) -> str:
        """A moved centre belongs to the series' pixels and to where they lie, whatever its files are called."""
        slices = zip(self.outcomes, self.retina.slices, strict=True)
        described = [(outcome.digest, outcome.scan.frame, slice_.position) for outcome, slice_ in slices]
        return hashlib.sha256(repr(described).encode()).hexdigest()[:24]


def measure_series(
    series: Series,
    outcomes: Sequence[OutlineOutcome],
    acquisition: Acquisition | None = None,
    protocol: ScanProtocol | None = None,
    earlier: Measurement | None = None,
) -> Measurement:
    """Measure from one outcome for each slice. A slice without an outline counts as missing.

    An `earlier` measurement from which only the drawings differ spares most of the work.
    """
    acquisition = acquisition or Acquisition()
    geometry = series.geometry
    proposals = earlier.proposals if earlier else _checked_proposals(series, outcomes, protocol)
    slices = _with_corrections(series, proposals, outcomes, protocol)
    retina = measure_retina(slices, orientation_of(series.scans[0].eye, geometry, protocol))
    retina = _with_outlined_lesions(retina, outcomes)
    centre, centring = _centre(retina, acquisition.grid if geometry.positions else None)
    if outcomes[len(outcomes) // 2].declined == OPTIC_DISC:  # the slices beside it are no macula either
        centre, centring = None, Centring.NONE
    return Measurement(
        series,
        tuple(replace(outcome, outline=slice_.outline) for outcome, slice_ in zip(outcomes, slices, strict=True)),
        retina,
        retina.grid_at(centre) if centre else None,
        centring,
        earlier.scanner_retina if earlier else _scanner_retina(series, acquisition.lines),
        acquisition.grid,
        None if _states_its_sizes(series) else protocol,
        tuple(proposals),
    )


def checked_slices(series: Series, outcomes: Sequence[OutlineOutcome], protocol: ScanProtocol | None) -> list[Slice]:
    """Place a segmenter's outlines, check each against its neighbours, and lay the readers' corrections over them."""
    return _with_corrections(series, _checked_proposals(series, outcomes, protocol), outcomes, protocol)


def _checked_proposals(
    series: Series, outcomes: Sequence[OutlineOutcome], protocol: ScanProtocol | None
) -> Sequence[Slice]:
    return checked_against_neighbours(lay_out([outcome.outline for outcome in outcomes], series.geometry, protocol))


def _with_corrections(
    series: Series, proposals: Sequence[Slice], outcomes: Sequence[OutlineOutcome], protocol: ScanProtocol | None
) -> list[Slice]:
    """They come after the check, so that no small cyst of a reader's is erased as a speck."""
    if not any(outcome.drawing.parts for outcome in outcomes):
        return list(proposals)
    by_shape = {slice_.outline.mask.shape: slice_.outline for slice_ in proposals if slice_.outline}
    outlines = []
    for slice_, outcome in zip(proposals, outcomes, strict=True):
        like = by_shape.get(outcome.drawing.parts[0].shape) if outcome.drawing.parts else None
        outlines.append(corrected(slice_.outline, outcome.drawing, like))
    # A protocol's sizes are those of the B-scan's panel, which only the segmenter finds.
    has_panels = all(outline.mask.shape in by_shape for outline in outlines if outline)
    return lay_out(outlines, series.geometry, protocol if has_panels else None)


def _with_outlined_lesions(retina: Retina, outcomes: Sequence[OutlineOutcome]) -> Retina:
    """Where the segmenter gave no outline, a reader's lines or other findings do not say that there is no fluid."""
    lesions = {}
    for lesion, size in retina.lesions.items():
        outlined = [_speaks_for(outcome, lesion) for outcome in outcomes]
        if any(outlined):
            lesions[lesion] = replace(size, in_doubt=size.in_doubt or not all(outlined))
    return replace(retina, lesions=lesions)


def _speaks_for(outcome: OutlineOutcome, lesion: Lesion) -> bool:
    mask = outcome.drawing.mask
    return outcome.outline is not None or (mask is not None and lesion in mask.lesions)


def _readers_of(outline: Outline | None) -> set[str]:
    return {outline.lines_by, outline.mask_by} - {""} if outline else set()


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
