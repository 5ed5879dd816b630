"""These are the conventions that Heidelberg's XML, `.vol` and `.e2e` files share."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from octreview.domain.outline import LINES, Lines
from octreview.scans.fields import known_id

LINE_NUMBERS = {"ilm": 0, "bm": 1, "rpe": 16}  # in binary files, which do not name their lines
ETDRS_DIAMETERS_MM = (1, 3, 6)
SPECTRALIS_ROW_MM = 0.00387167  # it does not depend on the eye or the protocol
LARGEST_MEASURE = 1000  # in place of an unknown thickness, volume or quality, HEYEX writes 3e38


def patient_of(clinic_id: str | None, internal_id: str | int | None) -> str:
    """Without the clinic's id, take the patient's number in HEYEX's database."""
    number = known_id(internal_id).lstrip("0")
    if known_id(clinic_id) or not number:
        return known_id(clinic_id)
    return f"HEYEX {number}"


def lines_of(rows_by_line: Mapping[str, NDArray], width: int, height: int) -> Lines | None:
    """Turn HEYEX's lines, which count rows from 0, into `Lines`. Return None if none of them is known anywhere."""
    lines = np.full((len(LINES), width), np.nan, np.float32)
    for number, name in enumerate(LINES):
        rows = rows_by_line.get(name)
        if rows is not None and len(rows) == width:
            # HEYEX writes 3e38 where it has no line, and other programs write 0.
            lines[number] = np.where((rows > 0) & (rows < height), rows + 0.5, np.nan)
    return None if np.isnan(lines).all() else lines


def measure_of(value: float | str | None) -> float | None:
    """Return a thickness, a volume or a quality, unless the value stands for an unknown one."""
    try:
        number = float(value or 0)
    except ValueError:
        return None
    return number if 0 < number < LARGEST_MEASURE else None


def zones_in_microns(millimetres_by_zone: Mapping[str, float | str | None]) -> dict[str, float]:
    measures = {zone: measure_of(value) for zone, value in millimetres_by_zone.items()}
    return {zone: round(1000 * thickness, 1) for zone, thickness in measures.items() if thickness}
