"""The brush, the eraser and the fill change the labels of a mask."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from octreview.domain.geometry import Point
from octreview.domain.outline import Lines
from octreview.imaging.crop import Box

THINNEST = 0.71  # a radius that reaches the nearest pixel's middle from anywhere, so that a stroke has no holes
LIGHTEST_PRESSURE = 0.15  # as a share of the radius


class Dab(NamedTuple):
    """It is the brush at one moment, in the scan's pixels."""

    point: Point
    radius: float  # in rows
    aspect: float = 1  # the columns that take as much of the screen as one row, so that the brush looks round


def pressed_radius(radius: float, pressure: float) -> float:
    return radius * max(LIGHTEST_PRESSURE, min(pressure, 1))


def paint_segment(labels: NDArray[np.uint8], start: Dab, end: Dab, label: int) -> Box:
    """Paint, in place, each pixel whose middle the brush passes over. Return the box that may have changed."""
    radius = max(start.radius, end.radius, THINNEST)
    (x0, y0), (x1, y1) = start.point, end.point
    reach_across = max(radius * end.aspect, THINNEST)
    left, right = _span(x0, x1, reach_across, labels.shape[1])
    top, bottom = _span(y0, y1, radius, labels.shape[0])
    x = np.arange(left, right) + 0.5 - x0
    y = np.arange(top, bottom)[:, None] + 0.5 - y0
    across, down = x1 - x0, y1 - y0
    length_squared = (across / end.aspect) ** 2 + down**2
    along = np.clip((x * across / end.aspect**2 + y * down) / (length_squared or math.inf), 0, 1)
    radii = start.radius + along * (end.radius - start.radius)
    off_across = (x - along * across) / np.maximum(radii * end.aspect, THINNEST)
    off_down = (y - along * down) / np.maximum(radii, THINNEST)
    box = Box(left, top, right, bottom)
    labels[box.slices][off_across**2 + off_down**2 <= 1] = label
    return box


def _span(one: float, other: float, reach: float, limit: int) -> tuple[int, int]:
    first = math.floor(min(one, other) - reach)
    past_last = math.ceil(max(one, other) + reach)
    return min(max(first, 0), limit), min(max(past_last, 0), limit)


def pixel_at(point: Point, shape: tuple[int, ...]) -> tuple[int, int] | None:
    """Return the row and the column, or None for a point outside the picture."""
    row, column = math.floor(point[1]), math.floor(point[0])
    if 0 <= row < shape[0] and 0 <= column < shape[1]:
        return row, column
    return None


def region_to_fill(labels: NDArray[np.uint8], point: Point, lines: Lines | None = None) -> NDArray[np.bool_] | None:
    """Return the painted region at the point, or the empty one if it is enclosed. Otherwise return None.

    Strokes enclose a region by themselves, or together with the layer lines.
    """
    pixel = pixel_at(point, labels.shape)
    if pixel is None:
        return None
    if labels[pixel]:
        return connected(labels == labels[pixel], pixel, across_corners=True)
    region = connected(labels == 0, pixel)
    if touches_edge(region) and lines is not None:
        layers = _layers(lines, len(labels))
        region = connected(region & (layers == layers[pixel]), pixel)
    return None if touches_edge(region) else region


def _layers(lines: Lines, rows: int) -> NDArray[np.integer]:
    """Count the lines above each pixel."""
    middles = np.arange(rows)[:, None] + 0.5
    return (middles > lines[:, None]).sum(axis=0, dtype=np.uint8)


def connected(region: NDArray[np.bool_], pixel: tuple[int, int], across_corners: bool = False) -> NDArray[np.bool_]:
    """Return the part of the region that hangs together with one of its pixels."""
    from scipy import ndimage  # slow to import

    parts, _ = ndimage.label(region, np.ones((3, 3)) if across_corners else None)
    return parts == parts[pixel]


def touches_edge(region: NDArray[np.bool_]) -> bool:
    return bool(region[[0, -1]].any() or region[:, [0, -1]].any())
