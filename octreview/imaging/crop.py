"""Finds the B-scan within an exported picture, without the header, footer or fundus image that may surround it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from octreview.imaging.depth import Pixels

GRAIN = 1  # grey levels by which speckle varies at least
TOLERANCE = 12  # grey levels: JPEG leaves ripples beside text
SHARP_CHANGE = 4 * TOLERANCE
BLANK_SHARE = 0.97  # of a row; the rest may be a frame's sides
FRINGE = 3  # rows in which letters fade out
SAMPLES = 64  # about so many pixels stand for a row or a column, since every scan that is classified comes here
EDGE_WIDTH = 4  # pixels averaged on each side of an edge
EDGE_STEP = 25  # grey levels
EDGE_SHARE = 0.5  # of the rows must have a step at an edge
FUNDUS_ASPECTS = (0.6, 1.6)  # width over height, least and greatest
SAME_LAYERS_CORRELATION = 0.3


class Box(NamedTuple):
    """A rectangle in pixels. `right` and `bottom` lie just outside it."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def around(cls, pixels: NDArray) -> "Box":
        return cls(0, 0, pixels.shape[1], pixels.shape[0])

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    @property
    def area(self) -> int:
        return self.width * self.height

    @property
    def transposed(self) -> "Box":
        return Box(self.top, self.left, self.bottom, self.right)

    def including(self, other: "Box") -> "Box":
        return Box(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))

    def share_within(self, other: "Box") -> float:
        """Returns the share of this box's area that lies in the other."""
        width = min(self.right, other.right) - max(self.left, other.left)
        height = min(self.bottom, other.bottom) - max(self.top, other.top)
        return max(0, width) * max(0, height) / self.area

    def turned(self, turns: int, shape: tuple[int, ...]) -> "Box":
        """Returns where the box lies after so many quarter turns, anticlockwise, of a picture of that shape."""
        if not turns:
            return self
        height, width = shape
        return Box(self.top, width - self.right, self.bottom, width - self.left).turned(turns - 1, (width, height))


def find_bscan(pixels: Pixels) -> Box:
    """Returns the B-scan's panel. Text that lies on the scan or touches it stays inside the box."""
    top, bottom = _scan_rows(pixels)
    left, right = _scan_columns(pixels[top:bottom])
    if right - left < pixels.shape[1]:
        # Beside a fundus image, the scan's own caption is still there.
        inner_top, inner_bottom = _scan_rows(pixels[top:bottom, left:right])
        bottom = top + inner_bottom
        top += inner_top
    return Box(int(left), int(top), int(right), int(bottom))


def _scan_rows(pixels: Pixels) -> tuple[int, int]:
    """Returns the top and bottom of the band of rows that has most in it, with its margins.

    A margin of one colour parts text from the scan, and never runs across a retina.
    """
    height, width = pixels.shape
    sampled = pixels[:, :: max(1, width // SAMPLES)].astype(np.int32)
    row_medians = np.sort(sampled)[:, sampled.shape[1] // 2, None]
    deviation = np.abs(sampled - row_medians)
    differing = deviation > TOLERANCE
    has_content = differing.mean(axis=1) > 1 - BLANK_SHARE
    # The outer nuclear layer of a flat retina is nearly as even as a margin, but has grain.
    has_grain = (deviation > GRAIN).mean(axis=1) > 0.5
    bands = np.flatnonzero(np.diff(has_content | has_grain, prepend=False, append=False)).reshape(-1, 2)
    if not len(bands):
        return 0, height
    band_top, band_bottom = max(bands, key=lambda band: differing[band[0] : band[1]].sum())

    # A short name fills less of its rows than a frame does, so the margins reach only as far as nothing changes.
    top, bottom = 0, height
    changes_above = _sharply_changing_rows(pixels[:band_top])
    if len(changes_above):
        top = min(band_top, changes_above[-1] + 1 + FRINGE)
    changes_below = _sharply_changing_rows(pixels[band_bottom:])
    if len(changes_below):
        bottom = band_bottom + max(0, changes_below[0] + 1 - FRINGE)
    return top, bottom


def _sharply_changing_rows(pixels: Pixels) -> NDArray:
    """Returns the rows that differ sharply from the next somewhere."""
    steps = np.abs(np.diff(pixels.astype(np.int16), axis=0))
    return np.flatnonzero(steps.max(axis=1) > SHARP_CHANGE)


def _scan_columns(pixels: Pixels) -> tuple[int, int]:
    """Returns the left and right of the scan, without a fundus image on either side.

    A fundus image meets the scan along a straight edge, and is bright where the scan has its dark vitreous.
    """
    height, width = pixels.shape
    if width < 1.5 * height:
        return 0, width
    sampled = pixels[:: max(1, height // SAMPLES)]
    edge = _straight_edge(sampled)
    if edge is None:
        return 0, width

    left_side, right_side = sampled[:, :edge], sampled[:, edge:]
    left_brighter_by = np.percentile(left_side, 25) - np.percentile(right_side, 25)
    # A vessel's shadow is a straight edge too, but the same layers go on beyond it.
    reach = 1 + height // 4
    if abs(left_brighter_by) < EDGE_STEP and same_layers(left_side[:, -reach:], right_side[:, :reach]):
        return 0, width

    if left_brighter_by > 0:
        fundus_width = edge
        columns = (edge + EDGE_WIDTH, width)
    else:
        fundus_width = width - edge
        columns = (0, edge - EDGE_WIDTH)
    narrowest, widest = (round(aspect * height) for aspect in FUNDUS_ASPECTS)
    return columns if narrowest <= fundus_width <= widest else (0, width)


def _straight_edge(pixels: Pixels) -> int | None:
    """Returns the column of the clearest upright edge in the middle three fifths, if there is a clear one."""
    width = pixels.shape[1]
    sums: NDArray = np.cumsum(pixels, axis=1, dtype=np.float32) / EDGE_WIDTH
    means = sums[:, EDGE_WIDTH:] - sums[:, :-EDGE_WIDTH]
    step_shares = (np.abs(means[:, EDGE_WIDTH:] - means[:, :-EDGE_WIDTH]) > EDGE_STEP).mean(axis=0)
    middle = step_shares[width // 5 : -width // 5]
    if not len(middle):
        return None
    clearest = width // 5 + int(middle.argmax())
    if step_shares[clearest] < max(EDGE_SHARE, 1.6 * np.median(step_shares)):  # heavy speckle has steps everywhere
        return None
    return clearest + EDGE_WIDTH + 1


def same_layers(left_side: Pixels, right_side: Pixels, correlation: float = SAME_LAYERS_CORRELATION) -> bool:
    """Says whether two strips are bright and dark in the same rows."""
    left = left_side.mean(axis=1) - left_side.mean()
    right = right_side.mean(axis=1) - right_side.mean()
    return left @ right > correlation * np.sqrt((left @ left) * (right @ right))
