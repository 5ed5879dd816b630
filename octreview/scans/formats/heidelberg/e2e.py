"""This reads Heidelberg's `.e2e` by eyepy's description of it, and takes only the fields that are understood there.

The width of a pixel is not among them, so these scans have no spacing and no positions. eyepy's own reader loads every
frame at once, and refuses circle and radial scans.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, BinaryIO

import numpy as np
from eyepy.core.utils import from_e2e_intensity
from numpy.typing import NDArray

from octreview.domain.acquisition import Acquisition, Localizer
from octreview.domain.geometry import Geometry, Pattern, Position, pattern_of
from octreview.domain.outline import Lines
from octreview.domain.scan import Scan
from octreview.scans.fields import eye_of, iso_date, names_optic_disc, position_of
from octreview.scans.formats.contents import Contents
from octreview.scans.formats.heidelberg.conventions import LINE_NUMBERS, lines_of, measure_of, patient_of
from octreview.scans.formats.heidelberg.e2e_records import (
    B_SCAN,
    FUNDUS,
    NONE,
    Image,
    Index,
    Kind,
    Records,
    SeriesId,
    find_image,
    first_parsed,
    parsed,
    read_index,
    read_pixels,
)
from octreview.scans.limits import MAX_STACKED, NotAScan, check_frames

SOURCE = "Heidelberg .e2e"
CIRCLE_PATTERN = 2


@dataclass(frozen=True)
class BScan:
    """This is one slice, with its own records and those of its series."""

    image: Image
    records: Records
    series_records: Records
    facts: Any  # eyepy's `Type10004`, or None if it is missing or damaged

    @property
    def is_circle(self) -> bool:
        return bool(self.facts) and self.facts.scan_pattern == CIRCLE_PATTERN

    @property
    def line_in_degrees(self) -> Position | None:
        facts = self.facts
        return position_of(facts.start_x, facts.start_y, facts.end_x, facts.end_y) if facts else None

    @property
    def quality_db(self) -> float | None:
        return measure_of(self.facts.quality_ui) if self.facts else None


def open_e2e(file: BinaryIO) -> Contents:
    index = read_index(file)
    all_series = [(ids, series) for ids in sorted(index) for series in _series_of(file, index[ids])]
    if not all_series:
        raise NotAScan("Heidelberg .e2e, but without B-scans")
    scans: list[Scan] = []
    bscans: list[BScan] = []
    for number, (ids, series) in enumerate(all_series, 1):
        volume = str(number) if len(all_series) > 1 else ""
        common = _with_geometry(_common_facts(file, index, ids, series[0]), series)
        for bscan in series:
            scans.append(replace(common, frame=len(bscans), volume=volume))
            bscans.append(bscan)
    check_frames(len(bscans), MAX_STACKED)

    def read(file: BinaryIO, frame: int) -> NDArray:
        return from_e2e_intensity(_intensities(read_pixels(file, bscans[frame].image, np.dtype("<u2"))))

    def acquisition(file: BinaryIO, frames: Sequence[int]) -> Acquisition:
        lines = tuple(_lines(file, bscans[frame]) for frame in frames)
        quality = tuple(bscans[frame].quality_db for frame in frames)
        return Acquisition(_localizer(file, bscans[frames[0]]), None, lines, quality)

    return Contents(scans, read, acquisition=acquisition)


def _series_of(file: BinaryIO, records_by_slice: dict[int, Records]) -> list[list[BScan]]:
    """A scan of the optic disc has radial lines and circles under one id. They become two series."""
    lines: list[BScan] = []
    circles: list[BScan] = []
    for _, records in sorted(records_by_slice.items()):
        if image := find_image(file, records, B_SCAN):
            bscan = BScan(image, records, records_by_slice.get(NONE, {}), first_parsed(file, records, Kind.bscanmeta))
            if bscan.is_circle:
                circles.append(bscan)
            else:
                lines.append(bscan)
    return [series for series in (lines, circles) if series]


def _common_facts(file: BinaryIO, index: Index, ids: SeriesId, first: BScan) -> Scan:
    patient_records = index.get(SeriesId(ids.patient, NONE, NONE), {}).get(NONE, {})
    patient = first_parsed(file, patient_records, Kind.patient)
    side = first_parsed(file, first.series_records, Kind.laterality)
    structure = first_parsed(file, first.series_records, Kind.examined_structure)
    return Scan(
        "",
        patient=patient_of(patient.patient_id if patient else "", max(ids.patient, 0)),
        source=SOURCE,
        eye=eye_of(side.laterality.name if side else ""),
        date=iso_date(first.facts.acquisitionTime[:10]) if first.facts else None,
        optic_disc=names_optic_disc(*structure.text) if structure else False,
    )


def _with_geometry(scan: Scan, series: list[BScan]) -> Scan:
    if series[0].is_circle:
        return replace(scan, pattern=Pattern.CIRCLE)
    lines = [bscan.line_in_degrees for bscan in series]
    in_degrees = Geometry(pattern_of(lines), None, tuple(filter(None, lines)))
    return replace(scan, pattern=in_degrees.pattern, starts_below=in_degrees.runs_upwards)


def _intensities(stored: NDArray) -> NDArray:
    """Decode floats of 6 bits of exponent and 10 of mantissa.

    eyepy 0.21's table takes the mantissa's bits in reverse order, which adds up to 21 grey levels of noise.
    """
    exponent, mantissa = np.divmod(stored.astype(np.int32), 1024)
    return np.ldexp(1 + mantissa.astype(np.float32) / 1024, exponent - 63)


def _localizer(file: BinaryIO, bscan: BScan) -> Localizer | None:
    """A single line keeps its localizer with its slice."""
    image = find_image(file, bscan.series_records, FUNDUS) or find_image(file, bscan.records, FUNDUS)
    return Localizer(read_pixels(file, image, np.dtype(np.uint8))) if image else None


def _lines(file: BinaryIO, bscan: BScan) -> Lines | None:
    layers = [parsed(file, record) for record in bscan.records.get(Kind.layer_annotation, ())]
    rows_by_number = {layer.id: layer.data for layer in layers if layer}
    rows_by_line = {name: rows_by_number[number] for name, number in LINE_NUMBERS.items() if number in rows_by_number}
    return lines_of(rows_by_line, bscan.image.width, bscan.image.height)
