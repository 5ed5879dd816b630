"""This reads Heidelberg's raw `.vol` by eyepy's description of it. eyepy's own reader loads every frame at once."""

import os
import struct
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, BinaryIO, NamedTuple

import construct
import numpy as np
from eyepy.core.utils import from_vol_intensity
from eyepy.io.he.vol_reader import vol_format
from numpy.typing import NDArray

from octreview.domain.acquisition import Acquisition, Localizer, ScannerGrid
from octreview.domain.geometry import Pattern, Position, pattern_of
from octreview.domain.outline import Lines
from octreview.domain.scan import Laterality, Scan
from octreview.imaging.depth import FILL
from octreview.scans.fields import eye_of, iso_date, millimetres, position_of
from octreview.scans.formats.contents import Contents
from octreview.scans.formats.heidelberg.conventions import (
    ETDRS_DIAMETERS_MM,
    LINE_NUMBERS,
    lines_of,
    measure_of,
    patient_of,
    zones_in_microns,
)
from octreview.scans.limits import MAX_PIXELS, TRUNCATED, UnreadableScan, check_frames, check_size

SOURCE = "Heidelberg .vol"
HEADER_BYTES = 2048
NUMBERS = {
    *("size_x", "size_y", "n_bscans", "scale_x", "scale_y", "scan_pattern", "pid"),
    *(
        "size_x_slo",
        "size_y_slo",
        "scale_x_slo",
        "scale_y_slo",
        "grid_type",
        "grid_offset",
        "grid_type1",
        "grid_offset1",
    ),
}
PATTERNS = {1: Pattern.LINE, 2: Pattern.CIRCLE, 3: Pattern.RASTER, 4: Pattern.RASTER, 5: Pattern.RADIAL}
# A version, this header's size, the x and y of the start and the end, the lines' count and offset, and the quality.
FRAME_HEADER = struct.Struct("<12xI4dIIf")
# A type, three diameters, the centre, three central thicknesses, the volume, and each zone's thickness and volume.
GRID = struct.Struct("<4x3d2d12xf" + "f4x" * 9)
CIRCULAR_GRIDS = (1, 2, 3)  # the other types are rectangles, which are stored in another way
# The zones are stored anticlockwise from the localizer's right side, each inner one before the outer one.
ZONE_ORDER = {
    Laterality.RIGHT: ("cst", "n1", "n2", "s1", "s2", "t1", "t2", "i1", "i2"),
    Laterality.LEFT: ("cst", "t1", "t2", "s1", "s2", "n1", "n2", "i1", "i2"),
    Laterality.UNKNOWN: ("cst",),
}
PIXEL = np.dtype("<f4")


class FrameHeader(NamedTuple):
    size: int  # in bytes
    position: Position | None
    line_count: int
    lines_offset: int
    quality_db: float | None


def open_vol(file: BinaryIO) -> Contents:
    vol = VolFile(file)
    return Contents(vol.scans(), vol.read, acquisition=vol.acquisition)


class VolFile:
    """It knows where each part of the file lies."""

    def __init__(self, file: BinaryIO) -> None:
        self._header = header = _read_header(file)
        check_frames(header.n_bscans)
        check_size(header.size_x, header.size_y)
        first_frame = HEADER_BYTES + header.size_x_slo * header.size_y_slo
        self._pixel_bytes = PIXEL.itemsize * header.size_x * header.size_y
        self._frame_header_bytes = _read_frame_header(file, first_frame).size
        frame_bytes = self._frame_header_bytes + self._pixel_bytes
        self._starts = [first_frame + frame * frame_bytes for frame in range(header.n_bscans)]
        if self._starts[-1] + frame_bytes > os.fstat(file.fileno()).st_size:
            raise UnreadableScan(TRUNCATED)
        self._frames = [_read_frame_header(file, start) for start in self._starts]
        self._eye = eye_of(_text(header.scan_position))

    def scans(self) -> list[Scan]:
        header = self._header
        is_circle = PATTERNS.get(header.scan_pattern) == Pattern.CIRCLE  # its frame states its centre, not its end
        positions = [None if is_circle else frame.position for frame in self._frames]
        common = Scan(
            "",
            patient=patient_of(_text(header.patient_id), header.pid),
            source=SOURCE,
            eye=self._eye,
            date=iso_date((header.visit_date or "")[:10]),
            spacing=millimetres(header.scale_x, header.scale_y),
            pattern=PATTERNS.get(header.scan_pattern) or pattern_of(positions),
        )
        return [replace(common, frame=frame, position=line) for frame, line in enumerate(positions)]

    def read(self, file: BinaryIO, frame: int) -> NDArray:
        file.seek(self._starts[frame] + self._frame_header_bytes)
        raw = np.frombuffer(file.read(self._pixel_bytes), PIXEL).reshape(self._header.size_y, self._header.size_x)
        return from_vol_intensity(np.where((raw > 0) & (raw < FILL), raw, 0))

    def acquisition(self, file: BinaryIO, frames: Sequence[int]) -> Acquisition:
        lines = tuple(self._lines(file, frame) for frame in frames)
        quality = tuple(self._frames[frame].quality_db for frame in frames)
        return Acquisition(self._localizer(file), self._grid(file), lines, quality)

    def _localizer(self, file: BinaryIO) -> Localizer | None:
        width, height = self._header.size_x_slo, self._header.size_y_slo
        if not 0 < width * height <= MAX_PIXELS:
            return None
        file.seek(HEADER_BYTES)
        pixels = np.frombuffer(file.read(width * height), np.uint8).reshape(height, width)
        return Localizer(pixels, millimetres(self._header.scale_x_slo, self._header.scale_y_slo))

    def _lines(self, file: BinaryIO, frame: int) -> Lines | None:
        frame_header = self._frames[frame]
        line_bytes = PIXEL.itemsize * self._header.size_x
        rows_by_line = {}
        for name, number in LINE_NUMBERS.items():
            offset = frame_header.lines_offset + number * line_bytes
            if number < frame_header.line_count and offset + line_bytes <= self._frame_header_bytes:
                file.seek(self._starts[frame] + offset)
                rows_by_line[name] = np.frombuffer(file.read(line_bytes), PIXEL)
        return lines_of(rows_by_line, self._header.size_x, self._header.size_y)

    def _grid(self, file: BinaryIO) -> ScannerGrid | None:
        """A file has up to two grids. Prefer the one that has the ETDRS zones."""
        header = self._header
        places = ((header.grid_type, header.grid_offset), (header.grid_type1, header.grid_offset1))
        stated = [self._grid_at(file, offset) for kind, offset in places if kind in CIRCULAR_GRIDS and offset]
        grids = [grid for grid in stated if grid]
        return max(grids, key=lambda grid: len(grid.thickness_um), default=None)

    def _grid_at(self, file: BinaryIO, offset: int) -> ScannerGrid | None:
        file.seek(offset)
        content = file.read(GRID.size)
        if len(content) < GRID.size:
            return None
        values = GRID.unpack(content)
        diameters, centre, volume, thicknesses = values[:3], values[3:5], values[5], values[6:]
        if not all(map(measure_of, centre)):
            return None
        if diameters != ETDRS_DIAMETERS_MM:
            return ScannerGrid(centre)
        by_zone = dict(zip(ZONE_ORDER[self._eye], thicknesses, strict=False))
        return ScannerGrid(centre, zones_in_microns(by_zone), measure_of(volume))


def _read_header(file: BinaryIO) -> Any:
    start = file.read(HEADER_BYTES)
    if not start.startswith((b"HSF-OCT", b"ep-v")):
        raise UnreadableScan("not a Heidelberg .vol file")
    if len(start) < HEADER_BYTES:
        raise UnreadableScan(TRUNCATED)
    names = [field.name for field in vol_format.subcons]
    fields = vol_format.subcons[: names.index("localizer")]
    return construct.Struct(*map(_tolerant, fields)).parse(start)


def _tolerant(field: construct.Construct) -> construct.Construct:
    """Leave text and dates raw, so that an accent in an id, or an empty date of birth, cannot cost the volume."""
    if field.name in NUMBERS:
        return field
    if field.name == "visit_date":
        return field.name / construct.FixedSized(field.sizeof(), construct.Optional(field))
    return field.name / construct.Bytes(field.sizeof())


def _read_frame_header(file: BinaryIO, start: int) -> FrameHeader:
    file.seek(start)
    content = file.read(FRAME_HEADER.size)
    if len(content) < FRAME_HEADER.size:
        raise UnreadableScan(TRUNCATED)
    size, *coordinates, line_count, lines_offset, quality = FRAME_HEADER.unpack(content)
    return FrameHeader(size, position_of(*coordinates), line_count, lines_offset, measure_of(quality))


def _text(raw: bytes) -> str:
    return raw.partition(b"\0")[0].decode("latin-1")
