"""The B-scan within an exported picture, without the header, footer or fundus image that may surround it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from octreview.imaging.depth import Pixels

GRAIN, TOLERANCE = 1, 12  # grey levels: JPEG leaves ripples beside text
BLANK_SHARE = 0.97  # of a row; the rest may be a frame's sides
FRINGE = 3  # rows in which letters fade out
SAMPLES = 64  # about so many pixels stand for a row or a column, since every scan that is classified comes here
EDGE_WIDTH, EDGE_STEP, EDGE_SHARE = 4, 25, 0.5
FUNDUS_SHAPES = (0.6, 1.6)  # width over height
SAME_LAYERS = 0.3  # a correlation


class Box(NamedTuple):
    """In pixels; `right` and `bottom` lie just outside."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def around(cls, pixels: Pixels) -> "Box":
        return cls(0, 0, pixels.shape[1], pixels.shape[0])

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)


def find_bscan(pixels: Pixels) -> Box:
    """Text that lies on the scan or touches it stays."""
    rows = _rows(pixels)
    columns = _columns(pixels[rows])
    # Beside a fundus image, the scan's own caption is still there.
    inner = _rows(pixels[rows, columns]) if columns != slice(0, pixels.shape[1]) else slice(0, rows.stop - rows.start)
    return Box(*map(int, (columns.start, rows.start + inner.start, columns.stop, rows.start + inner.stop)))


def _rows(pixels: Pixels) -> slice:
    """A margin of one colour parts text from the scan, and never runs across a retina. Of the bands between margins the
    one with most in it is kept, with its margins."""
    sampled = pixels[:, :: max(1, pixels.shape[1] // SAMPLES)].astype(np.int32)
    deviation = np.abs(sampled - np.sort(sampled)[:, sampled.shape[1] // 2, None])
    differing = deviation > TOLERANCE
    # The outer nuclear layer of a flat retina is nearly as even as a margin, but has grain.
    filled = (differing.mean(1) > 1 - BLANK_SHARE) | ((deviation > GRAIN).mean(1) > 0.5)
    bands = np.flatnonzero(np.diff(filled, prepend=False, append=False)).reshape(-1, 2)
    if not len(bands):
        return slice(0, len(pixels))
    top, bottom = max(bands, key=lambda band: differing[band[0] : band[1]].sum())
    # A short name fills less of its rows than a frame does, so the margins reach only as far as nothing changes.
    above, below = _changes(pixels[:top]), _changes(pixels[bottom:])
    start = min(top, above[-1] + 1 + FRINGE) if len(above) else 0
    return slice(start, bottom + max(0, below[0] + 1 - FRINGE) if len(below) else len(pixels))


def _changes(pixels: Pixels) -> NDArray:
    """The rows that differ sharply from the next somewhere."""
    return np.flatnonzero(np.abs(np.diff(pixels.astype(np.int16), axis=0)).max(1) > 4 * TOLERANCE)


def _columns(pixels: Pixels) -> slice:
    """A fundus image meets the scan along a straight edge, and is bright where the scan has its dark vitreous."""
    height, width = pixels.shape
    if width < 1.5 * height:
        return slice(0, width)
    first, last = round(FUNDUS_SHAPES[0] * height), round(FUNDUS_SHAPES[1] * height)
    pixels = pixels[:: max(1, height // SAMPLES)]
    sums: NDArray = np.cumsum(pixels, 1, dtype=np.float32) / EDGE_WIDTH
    means = sums[:, EDGE_WIDTH:] - sums[:, :-EDGE_WIDTH]
    edges = (np.abs(means[:, EDGE_WIDTH:] - means[:, :-EDGE_WIDTH]) > EDGE_STEP).mean(0)
    if not len(inside := edges[width // 5 : -width // 5]):
        return slice(0, width)
    at = width // 5 + int(inside.argmax())
    if edges[at] < max(EDGE_SHARE, 1.6 * np.median(edges)):  # heavy speckle has steps everywhere
        return slice(0, width)
    at += EDGE_WIDTH + 1
    left, right = pixels[:, :at], pixels[:, at:]
    brighter = np.percentile(left, 25) - np.percentile(right, 25)
    fundus_first = brighter > 0
    # A vessel's shadow is a straight edge too, but the same layers go on beyond it.
    one, other = (side.mean(1) - side.mean() for side in (left[:, -1 - height // 4 :], right[:, : 1 + height // 4]))
    same_layers = abs(brighter) < EDGE_STEP and one @ other > SAME_LAYERS * np.sqrt((one @ one) * (other @ other))
    if same_layers or not first <= (at if fundus_first else width - at) <= last:
        return slice(0, width)
    return slice(at + EDGE_WIDTH, width) if fundus_first else slice(0, at - EDGE_WIDTH)
