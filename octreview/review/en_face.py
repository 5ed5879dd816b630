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
MARKER_CONTRAST = 40  # grey levels
NOT_POSSIBLE = "An en-face view needs readable slices of one width."


def en_face(series: Series, read: Callable[[Scan], Reading], is_wanted: Callable[[], bool]) -> NDArray | None:
    """Give a row for each slice, with its mean brightness along each A-scan, the same way up as the localizer.

    It gives up, and returns None, once it is no longer wanted.
    """
    middle = read(series.scans[len(series.scans) // 2])
    panel, width = _panel_and_width(middle)
    rows: list[NDArray] = []
    for scan in series.scans:
        if not is_wanted():
            return None
        pixels = read(scan).pixels
        if pixels is None or pixels.shape[1] != width:
            raise UserError(NOT_POSSIBLE)
        row = pixels[panel.slices].mean(0)
        rows.append(row - np.median(row))  # each slice has its own exposure, whose stripes would hide the vessels
    if series.geometry.runs_upwards or _marker_moves_upwards(series, middle, read):
        rows.reverse()
    low, high = np.percentile(rows, [1, 99])
    brightness = (np.array(rows) - low) / max(high - low, 1e-6)
    return (brightness.clip(0, 1) * 255).astype(np.uint8)


def _panel_and_width(reading: Reading) -> tuple[Box, int]:
    """Return where the B-scan lies in its picture, which may also hold a fundus image, and that picture's width."""
    if reading.pixels is None:
        raise UserError(NOT_POSSIBLE)
    height, width = reading.pixels.shape
    # `find_bscan` leaves out the blank rows of this slice, where another may have its retina.
    return reading.crop or find_bscan(reading.pixels)._replace(top=0, bottom=height), width


def _marker_moves_upwards(series: Series, middle: Reading, read: Callable[[Scan], Reading]) -> bool:
    """An export repeats one fundus image beside each slice, and marks that slice's line on it."""
    if series.geometry.positions or not middle.fundus:
        return False
    # HEYEX counts the slices in the left corner, and ends the current line with an arrowhead on the right.
    right_half = middle.fundus._replace(left=middle.fundus.left + middle.fundus.width // 2)
    fundi = []
    for reading in (read(series.scans[0]), middle, read(series.scans[-1])):
        if reading.pixels is None or middle.pixels is None or reading.pixels.shape != middle.pixels.shape:
            return False
        fundi.append(reading.pixels[right_half.slices])
    first, _, last = (np.abs(fundi - np.median(fundi, axis=0)) > MARKER_CONTRAST).sum(axis=2)
    return bool(first.any() and last.any() and first.argmax() > last.argmax())
