"""The B-scan within an exported picture, without the header, footer or fundus image that may surround it."""

import numpy as np
from numpy.typing import NDArray

from octreview.scans.depth import Pixels

GRAIN, TOLERANCE = 1, 12  # grey levels: JPEG leaves ripples beside text
BLANK_SHARE = 0.97  # of a row; the rest may be a frame's sides
FRINGE = 3  # rows in which letters fade out
EDGE_WIDTH, EDGE_STEP, EDGE_SHARE = 4, 25, 0.5


def find_bscan(pixels: Pixels) -> tuple[slice, slice]:
    """Rows and columns. Text that lies on the scan or touches it stays."""
    rows = _rows(pixels)
    columns = _columns(pixels[rows])
    inner = _rows(pixels[rows, columns])  # beside a fundus image, the scan's own caption is still there
    return slice(rows.start + inner.start, rows.start + inner.stop), columns


def _rows(pixels: Pixels) -> slice:
    """A margin of one colour parts text from the scan, and never runs across a retina. Of the bands between margins the
    one with most in it is kept, with its margins."""
    deviation = np.abs(pixels - np.median(pixels, 1, keepdims=True))
    differing = deviation > TOLERANCE
    # The outer nuclear layer of a flat retina is nearly as even as a margin, but has grain.
    filled = (differing.mean(1) > 1 - BLANK_SHARE) | (np.median(deviation, 1) > GRAIN)
    bands = np.flatnonzero(np.diff(filled, prepend=False, append=False)).reshape(-1, 2)
    if not len(bands):
        return slice(0, len(pixels))
    top, bottom = max(bands, key=lambda band: differing[band[0] : band[1]].sum())
    # A short name fills less of its rows than a frame does, so the margins reach only as far as nothing changes.
    changes = np.abs(np.diff(pixels.astype(np.int16), axis=0)).max(1) > 4 * TOLERANCE
    above, below = np.flatnonzero(changes[: max(0, top - 1)]), np.flatnonzero(changes[bottom:])
    start = min(top, above[-1] + 1 + FRINGE) if len(above) else 0
    return slice(start, bottom + max(0, below[0] + 1 - FRINGE) if len(below) else len(pixels))


def _columns(pixels: Pixels) -> slice:
    """A fundus image meets the scan along a straight edge, and is bright where the scan has its dark vitreous."""
    height, width = pixels.shape
    if width < 1.5 * height:
        return slice(0, width)
    sums: NDArray = np.cumsum(pixels, 1, dtype=np.float32) / EDGE_WIDTH
    means = sums[:, EDGE_WIDTH:] - sums[:, :-EDGE_WIDTH]
    edges = (np.abs(means[:, EDGE_WIDTH:] - means[:, :-EDGE_WIDTH]) > EDGE_STEP).mean(0)
    at = width // 5 + int(edges[width // 5 : -width // 5].argmax())
    if edges[at] < max(EDGE_SHARE, 1.6 * np.median(edges)):  # heavy speckle has steps everywhere
        return slice(0, width)
    at += EDGE_WIDTH + 1
    fundus_first = np.percentile(pixels[:, :at], 25) > np.percentile(pixels[:, at:], 25)
    return slice(at + EDGE_WIDTH, width) if fundus_first else slice(0, at - EDGE_WIDTH)
