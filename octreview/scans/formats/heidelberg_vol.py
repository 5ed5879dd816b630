"""This reads Heidelberg's raw `.vol` by eyepy's description of it. eyepy's own reader loads every frame at once."""

import os
import struct
from dataclasses import replace
from typing import Any, BinaryIO

import construct
import numpy as np
from eyepy.core.utils import from_vol_intensity
from eyepy.io.he.vol_reader import vol_format
from numpy.typing import NDArray

from octreview.domain.geometry import Pattern, Position, pattern_of
from octreview.domain.scan import Scan
from octreview.imaging.depth import FILL
from octreview.scans.fields import eye_of, iso_date, known_id, millimetres, position_of
from octreview.scans.formats.contents import Contents
from octreview.scans.limits import CIRCLE, TRUNCATED, UnreadableScan, check_frames, check_size

SOURCE = "Heidelberg .vol"
HEADER_BYTES = 2048
NUMBERS = {"size_x", "size_y", "n_bscans", "scale_x", "scale_y", "size_x_slo", "size_y_slo", "scan_pattern", "pid"}
PATTERNS = {1: Pattern.LINE, 2: Pattern.CIRCLE, 3: Pattern.RASTER, 4: Pattern.RASTER, 5: Pattern.RADIAL}
FRAME_HEADER = struct.Struct("<12xI4d")  # a version, the size of this header, and the x and y of the start and the end
PIXEL = np.dtype("<f4")


def open_vol(file: BinaryIO) -> Contents:
    header = _read_header(file)
    if PATTERNS.get(header.scan_pattern) == Pattern.CIRCLE:
        raise UnreadableScan(CIRCLE)
    check_frames(header.n_bscans)
    check_size(header.size_x, header.size_y)
    first_frame = HEADER_BYTES + header.size_x_slo * header.size_y_slo
    pixel_bytes = PIXEL.itemsize * header.size_x * header.size_y
    frame_header_bytes, _ = _read_frame_header(file, first_frame)
    frame_bytes = frame_header_bytes + pixel_bytes
    starts = [first_frame + frame * frame_bytes for frame in range(header.n_bscans)]
    if starts[-1] + frame_bytes > os.fstat(file.fileno()).st_size:
        raise UnreadableScan(TRUNCATED)

    def read(file: BinaryIO, frame: int) -> NDArray:
        file.seek(starts[frame] + frame_header_bytes)
        raw = np.frombuffer(file.read(pixel_bytes), PIXEL).reshape(header.size_y, header.size_x)
        return from_vol_intensity(np.where((raw > 0) & (raw < FILL), raw, 0))

    positions = [_read_frame_header(file, start)[1] for start in starts]
    common = Scan(
        "",
        patient=_patient(header),
        source=SOURCE,
        eye=eye_of(_text(header.scan_position)),
        date=iso_date((header.visit_date or "")[:10]),
        spacing=millimetres(header.scale_x, header.scale_y),
        pattern=PATTERNS.get(header.scan_pattern) or pattern_of(positions),
    )
    return Contents([replace(common, frame=frame, position=line) for frame, line in enumerate(positions)], read)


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


def _read_frame_header(file: BinaryIO, start: int) -> tuple[int, Position | None]:
    """Return the header's size in bytes and the frame's position."""
    file.seek(start)
    content = file.read(FRAME_HEADER.size)
    if len(content) < FRAME_HEADER.size:
        raise UnreadableScan(TRUNCATED)
    size, *coordinates = FRAME_HEADER.unpack(content)
    return size, position_of(*coordinates)


def _patient(header: Any) -> str:
    if clinic_id := known_id(_text(header.patient_id)):
        return clinic_id
    return f"HEYEX {header.pid}" if header.pid else ""


def _text(raw: bytes) -> str:
    return raw.partition(b"\0")[0].decode("latin-1")
