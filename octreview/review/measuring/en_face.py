"""The en-face view shows a volume from the front."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from octreview.domain.patient import Series
from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.imaging.crop import Box, find_bscan
from octreview.imaging.depth import Pixels
from octreview.scans.folder import Reading

FEWEST_SLICES = 5
MARKER_CONTRAST = 40  # grey levels
NOT_POSSIBLE = "An en-face view needs readable slices."


class EnFace(NamedTuple):
    pixels: Pixels
    runs_upwards: bool  # if so, the first slice is the last row


def en_face(series: Series, read: Callable[[Scan], Reading], is_wanted: Callable[[], bool]) -> EnFace | None:
    """Give a row for each slice, with its mean brightness along each A-scan, the same way up as the localizer.

    It gives up, and returns None, once it is no longer wanted.
    """
    middle = read(series.scans[len(series.scans) // 2])
    usual = _panel_of(middle)
    rows: list[NDArray] = []
    for scan in series.scans:
        if not is_wanted():
            return None
        reading = read(scan)
        pixels = _pixels_of(reading)
        panel = usual if pixels.shape == _pixels_of(middle).shape else _panel_of(reading)
        row = pixels[panel.slices].mean(0)
        row = np.interp(
            np.linspace(0, len(row) - 1, usual.width), np.arange(len(row)), row
        )  # slices may differ in width
        rows.append(row - np.median(row))  # each slice has its own exposure, whose stripes would hide the vessels
    runs_upwards = series.geometry.runs_upwards or _marker_moves_upwards(series, middle, read)
    if runs_upwards:
        rows.reverse()
    low, high = np.percentile(rows, [1, 99])
    brightness = (np.array(rows) - low) / max(high - low, 1e-6)
    return EnFace((brightness.clip(0, 1) * 255).astype(np.uint8), runs_upwards)


def _pixels_of(reading: Reading) -> Pixels:
    if reading.pixels is None:
        raise UserError(NOT_POSSIBLE)
    return reading.pixels


def _panel_of(reading: Reading) -> Box:
    """Return where the B-scan lies in its picture, which may also hold a fundus image."""
    pixels = _pixels_of(reading)
    # `find_bscan` leaves out the blank rows of this slice, where another may have its retina.
    return reading.crop or find_bscan(pixels)._replace(top=0, bottom=len(pixels))


def _marker_moves_upwards(series: Series, middle: Reading, read: Callable[[Scan], Reading]) -> bool:
    """An export repeats one fundus image beside each slice, and marks that slice's line on it."""
    if series.geometry.positions or not middle.fundus:
        return False
    # HEYEX counts the slices in the left corner, and ends the current line with an arrowhead on the right.
    right_half = middle.fundus._replace(left=middle.fundus.left + middle.fundus.width // 2)
    fundi = []
    for reading in (read(series.scans[0]), middle, read(series.scans[-1])):
        if _pixels_of(reading).shape != _pixels_of(middle).shape:
            return False
        fundi.append(_pixels_of(reading)[right_half.slices])
    first, _, last = (np.abs(fundi - np.median(fundi, axis=0)) > MARKER_CONTRAST).sum(axis=2)
    return bool(first.any() and last.any() and first.argmax() > last.argmax())
