"""A stated depth is that of the whole B-scan, whose empty rows `find_bscan` may leave out. This finds them again."""

import numpy as np

from octreview.imaging.crop import SHARP_CHANGE, TOLERANCE, Box
from octreview.imaging.depth import Pixels

FEWEST_STROKE_EDGES = 10  # in a row of text; a floater, a scale bar or a filled corner has fewer
THICKEST_LINE = 6  # rows of a slice's line across the fundus image


def full_depth(pixels: Pixels, panel: Box) -> tuple[int, int]:
    """Return the B-scan's first row and the one past its last. Only a header or a footer lies outside them."""
    above = pixels[: panel.top][::-1]
    below = pixels[panel.bottom :]
    return panel.top - _rows_of_scan(above, panel), panel.bottom + _rows_of_scan(below, panel)


def _rows_of_scan(outwards: Pixels, panel: Box) -> int:
    """Count the rows that still belong to the scan: those beside a fundus image, and all others unless one has text."""
    beside = np.delete(outwards, slice(panel.left, panel.right), axis=1)
    is_grey = (beside > TOLERANCE) & (beside < 255 - TOLERANCE)
    fundus_rows = 0
    for row in np.flatnonzero(2 * is_grey.sum(axis=1) > beside.shape[1]).tolist():
        if row - fundus_rows > THICKEST_LINE:
            break
        fundus_rows = row + 1
    steps = np.abs(np.diff(outwards[fundus_rows:].astype(np.int16), axis=1))
    has_text = ((steps > SHARP_CHANGE).sum(axis=1) >= FEWEST_STROKE_EDGES).any()
    return fundus_rows if has_text else len(outwards)
