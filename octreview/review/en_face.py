"""The en-face view shows a volume from the front."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from octreview.domain.patient import Series
from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.scans.folder import Reading

FEWEST_SLICES = 5


def en_face(series: Series, read: Callable[[Scan], Reading], is_wanted: Callable[[], bool]) -> NDArray | None:
    """Give a row for each slice, with its mean brightness along each A-scan, the same way up as the localizer.

    It gives up, and returns None, once it is no longer wanted.
    """
    rows: list[NDArray] = []
    for scan in series.scans:
        if not is_wanted():
            return None
        pixels = read(scan).pixels
        if pixels is None or (rows and pixels.shape[1] != len(rows[0])):
            raise UserError("An en-face view needs readable slices of one width.")
        rows.append(pixels.mean(0))
    if series.geometry.runs_upwards:
        rows.reverse()
    low, high = np.percentile(rows, [1, 99])
    brightness = (np.array(rows) - low) / max(high - low, 1e-6)
    return (brightness.clip(0, 1) * 255).astype(np.uint8)
