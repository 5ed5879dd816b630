"""The en-face view shows a volume from the front."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from octreview.domain.patient import Series
from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.imaging.crop import Box, find_bscan
from octreview.scans.folder import Reading

FEWEST_SLICES = 5
NOT_POSSIBLE = "An en-face view needs readable slices of one width."


def en_face(series: Series, read: Callable[[Scan], Reading], is_wanted: Callable[[], bool]) -> NDArray | None:
    """Give a row for each slice, with its mean brightness along each A-scan, the same way up as the localizer.

    It gives up, and returns None, once it is no longer wanted.
    """
    panel, width = _panel_and_width(read(series.scans[len(series.scans) // 2]))
    rows: list[NDArray] = []
    for scan in series.scans:
        if not is_wanted():
            return None
        pixels = read(scan).pixels
        if pixels is None or pixels.shape[1] != width:
            raise UserError(NOT_POSSIBLE)
        row = pixels[:, panel.left : panel.right].mean(0)
        rows.append(row - np.median(row))  # each slice has its own exposure, whose stripes would hide the vessels
    if series.geometry.runs_upwards:
        rows.reverse()
    low, high = np.percentile(rows, [1, 99])
    brightness = (np.array(rows) - low) / max(high - low, 1e-6)
    return (brightness.clip(0, 1) * 255).astype(np.uint8)


def _panel_and_width(reading: Reading) -> tuple[Box, int]:
    """Return where the B-scan lies in its picture, which may also hold a fundus image, and that picture's width."""
    if reading.pixels is None:
        raise UserError(NOT_POSSIBLE)
    return reading.crop or find_bscan(reading.pixels), reading.pixels.shape[1]
