"""Heidelberg's raw `.vol`, by eyepy's description of it. eyepy's own reader would load every frame at once."""

import os
from typing import Any, BinaryIO

import construct
import numpy as np
from eyepy.core.utils import from_vol_intensity
from eyepy.io.he.vol_reader import vol_format
from numpy.typing import NDArray

from octreview.domain.scan import Scan
from octreview.scans.fields import eye_of, iso_date, known_id, millimetres
from octreview.scans.formats.contents import Contents
from octreview.scans.limits import CIRCLE, TRUNCATED, UnreadableScan, check_frames, check_size

SOURCE = "Heidelberg .vol"
HEADER_BYTES = 2048
CIRCLE_PATTERN = 2
FRAME_HEADER_SIZE_AT = 12
NO_VALUE = 1e30  # the largest float marks what lies outside the scanned field


def _header_format() -> construct.Struct:
    """Text and dates stay raw, so that an accent in an id, or an empty date of birth, cannot cost the volume."""
    needed = {"size_x", "size_y", "n_bscans", "scale_x", "scale_y", "size_x_slo", "size_y_slo", "scan_pattern", "pid"}
    fields = vol_format.subcons[: [field.name for field in vol_format.subcons].index("localizer")]
    optional = {"visit_date": lambda field: construct.FixedSized(field.sizeof(), construct.Optional(field))}
    return construct.Struct(
        *(field if field.name in needed else field.name / optional.get(field.name, _raw)(field) for field in fields)
    )


def _raw(field: construct.Construct) -> construct.Construct:
    return construct.Bytes(field.sizeof())


def open_vol(file: BinaryIO) -> Contents:
    start = file.read(HEADER_BYTES)
    if not start.startswith((b"HSF-OCT", b"ep-v")):
        raise UnreadableScan("not a Heidelberg .vol file")
    if len(start) < HEADER_BYTES:
        raise UnreadableScan(TRUNCATED)
    header = _header_format().parse(start)
    if header.scan_pattern == CIRCLE_PATTERN:
        raise UnreadableScan(CIRCLE)
    check_frames(header.n_bscans)
    check_size(header.size_x, header.size_y)
    first, frame_bytes = HEADER_BYTES + header.size_x_slo * header.size_y_slo, 4 * header.size_x * header.size_y
    file.seek(first + FRAME_HEADER_SIZE_AT)
    step = int.from_bytes(file.read(4), "little") + frame_bytes
    if first + header.n_bscans * step > os.fstat(file.fileno()).st_size:
        raise UnreadableScan(TRUNCATED)

    def read(file: BinaryIO, frame: int) -> NDArray:
        file.seek(first + (frame + 1) * step - frame_bytes)
        raw = np.frombuffer(file.read(frame_bytes), "<f4").reshape(header.size_y, header.size_x)
        return from_vol_intensity(np.where((raw > 0) & (raw < NO_VALUE), raw, 0))

    patient = known_id(_text(header.patient_id)) or f"HEYEX {header.pid}" * bool(header.pid)
    facts: dict[str, Any] = {
        "eye": eye_of(_text(header.scan_position)),
        "date": iso_date((header.visit_date or "")[:10]),
    }
    spacing = millimetres(header.scale_x, header.scale_y)
    scans = [Scan("", frame, patient, source=SOURCE, spacing=spacing, **facts) for frame in range(header.n_bscans)]
    return Contents(scans, read)


def _text(raw: bytes) -> str:
    return raw.partition(b"\0")[0].decode("latin-1")
