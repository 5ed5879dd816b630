"""Layer lines are dragged, or follow an edge between two points, and never cross."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from octreview.domain.geometry import Point
from octreview.domain.outline import BM, ILM, LayerLines, Lines
from octreview.imaging.cheapest_path import cheapest_path

STEEPEST_DRAG = 2.5  # rows a column; a steeper move pulls the line, and does not draw it
# An edge is sought within so many rows of the straight line between two points, and more for points far apart.
# Bruch's membrane hardly bends, and under a detachment it is fainter than the edges above it.
CORRIDOR_ROWS = (8, 8, 2)  # for each line
CORRIDOR_PER_COLUMN = (0.3, 0.3, 0.06)
WIDEST_CORRIDOR = 60
CLIMBING_COST = 1.5  # for Bruch's membrane, at the top of its corridor
EDGE_SMOOTHING = (1.3, 2.5)  # rows and columns
BAND_SMOOTHING = (2.2, 2.5)
STEP_COSTS = (0.12, 0.25, 0.9)  # for each line
LINE_SMOOTHING = 2  # columns
ROWS_ABOVE = (3, 24)  # the nearest and the furthest in which the ILM must have no tissue over it
TISSUE_ABOVE_COST = 0.5
FORBIDDEN = 1e4


def in_order(heights: Lines, fixed: NDArray[np.bool_]) -> Lines:
    """Push the other lines out of the way of the heights that are `fixed`, which must not cross each other."""
    kept = np.where(fixed, heights, np.nan)
    shallowest_allowed = np.fmax.accumulate(kept, axis=0)
    deepest_allowed = np.fmin.accumulate(kept[::-1], axis=0)[::-1]
    pushed = np.fmin(np.fmax(heights, shallowest_allowed), deepest_allowed)
    return np.where(np.isnan(heights), heights, pushed)


def uncrossed(heights: Lines) -> Lines:
    """Move each line down to the one above it, wherever it lies higher."""
    return np.where(np.isnan(heights), heights, np.fmax.accumulate(heights, axis=0))


def redrawn(lines: LayerLines, line: int, points: Sequence[Point], blend: float) -> LayerLines:
    """Lead one line through the points, which run left or right. It rejoins its old course within `blend` columns."""
    width = lines.shape[1]
    x, y = np.array(sorted(points)).T
    first, last = column_at(x[0], width), column_at(x[-1], width)
    heights = lines.heights.copy()
    old, new = lines.heights[line], heights[line]
    new[first : last + 1] = np.interp(np.arange(first, last + 1) + 0.5, x, y)
    for end, beyond in ((first, np.arange(first)), (last, np.arange(last + 1, width))):
        nearness = 1 - np.minimum(np.abs(beyond - end) / max(blend, 1), 1)
        new[beyond] += np.nan_to_num(new[end] - old[end]) * np.sin(nearness * math.pi / 2) ** 2
    fixed = np.zeros(heights.shape, bool)
    fixed[line] = True
    heights = in_order(heights.clip(0, lines.rows), fixed)
    return replace(lines, heights=heights, without_retina=lines.without_retina & np.isnan(new))


def without_columns(lines: LayerLines, one_x: float, other_x: float) -> LayerLines:
    """Say that there is no retina between two places."""
    first, last = sorted(column_at(x, lines.shape[1]) for x in (one_x, other_x))
    heights = lines.heights.copy()
    without_retina = lines.without_retina.copy()
    heights[:, first : last + 1] = np.nan
    without_retina[first : last + 1] = True
    return replace(lines, heights=heights, without_retina=without_retina)


def column_at(x: float, width: int) -> int:
    return min(max(math.floor(x), 0), width - 1)


def nearest_line(heights: Lines, point: Point, reach: float, preferred: int) -> int:
    """Return the line that a press takes hold of. Where lines lie together, or none is near, it is the preferred."""
    distances = np.nan_to_num(np.abs(heights[:, column_at(point[0], heights.shape[1])] - point[1]), nan=np.inf)
    nearest = int(distances.argmin())
    if distances[nearest] > reach or distances[preferred] <= distances[nearest] + reach / 4:
        return preferred
    return nearest


def dragged_to(path: Sequence[Point], point: Point) -> list[Point]:
    """Extend the pointer's path so that it has one height a column. Going back takes back what it passes."""
    kept = list(path)
    x, y = point
    while kept:
        last_x, last_y = kept[-1]
        turns_back = len(kept) > 1 and (x - last_x) * (last_x - kept[-2][0]) < 0
        if not turns_back and abs(y - last_y) < STEEPEST_DRAG * abs(x - last_x):
            break
        kept.pop()
    return [*kept, point]


def along_edge(pixels: NDArray, line: int, start: Point, end: Point) -> list[Point]:
    """Return a point for each column between two points, on the edge or the band that this line follows."""
    from scipy import ndimage  # slow to import

    (x0, y0), (x1, y1) = sorted((start, end))
    height, width = pixels.shape
    columns = np.arange(column_at(x0, width), column_at(x1, width) + 1)
    if len(columns) < 3:
        return [start, end]
    chord = np.linspace(y0, y1, len(columns))
    reach = min(round(CORRIDOR_ROWS[line] + CORRIDOR_PER_COLUMN[line] * len(columns)), WIDEST_CORRIDOR)
    offsets = np.arange(-reach, reach + 1)[:, None]
    rows = np.clip(np.floor(chord).astype(int) + offsets, 0, height - 1)
    costs = _costs(pixels[rows, columns].astype(np.float32), line)
    if line == BM:
        costs += CLIMBING_COST * (np.minimum(offsets, 0) / reach) ** 2
    costs[:, [0, -1]] = FORBIDDEN
    costs[reach, [0, -1]] = 0
    away = (cheapest_path(costs, STEP_COSTS[line]) - reach).astype(float)
    away = ndimage.gaussian_filter1d(away, LINE_SMOOTHING, mode="constant")
    away -= np.linspace(away[0], away[-1], len(away)) * _near_ends(len(away))
    return list(zip((columns + 0.5).tolist(), (chord + away).tolist(), strict=True))


def _near_ends(count: int) -> NDArray:
    """This is 1 at both ends and soon 0, so that smoothing never takes the line off the reader's points."""
    from_end = np.minimum(np.arange(count), np.arange(count)[::-1])
    return np.maximum(1 - from_end / (2 * LINE_SMOOTHING), 0)


def _costs(strip: NDArray, line: int) -> NDArray:
    """The ILM is where brightness rises, Bruch's membrane where it falls, and the RPE is the brightest band."""
    from scipy import ndimage

    if line in (ILM, BM):
        rise = ndimage.gaussian_filter(strip, EDGE_SMOOTHING, order=(1, 0))
        strength = np.maximum(rise if line == ILM else -rise, 0)
    else:
        strength = ndimage.gaussian_filter(strip, BAND_SMOOTHING)
        strength = (strength - strength.min()) ** 2
    costs = 1 - strength / (np.median(strength.max(axis=0)) or 1)
    if line == ILM:
        costs += TISSUE_ABOVE_COST * _tissue_above(strip)
    return costs


def _tissue_above(strip: NDArray) -> NDArray:
    """Brightness also rises at the photoreceptors, but more tissue lies over those than over the reader's points."""
    from scipy import ndimage

    nearest, furthest = ROWS_ABOVE
    smooth = ndimage.gaussian_filter(strip, EDGE_SMOOTHING)
    padded = np.pad(smooth, ((furthest, 0), (0, 0)), mode="edge")
    brightest = sliding_window_view(padded, furthest - nearest + 1, axis=0)[: len(strip)].max(axis=2)
    at_points = brightest[len(strip) // 2, [0, -1]].max()
    return np.maximum(brightest - at_points, 0) / max(np.percentile(smooth, 90) - at_points, 1)
