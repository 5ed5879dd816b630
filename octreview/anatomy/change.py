"""These functions compare one retina at two visits, given the motion from one to the other."""

from collections.abc import Sequence

import numpy as np

from octreview.anatomy.motion import Motion, lattice
from octreview.anatomy.slices import Slice
from octreview.anatomy.thickness_map import ThicknessMap
from octreview.domain.geometry import Geometry, Point, Position, pattern_of
from octreview.domain.patient import SAME_PLACE_MM

MOST_DEGREES_APART = 20  # two slices that cross at a wider angle do not show the same place
NEAR_SHARE_OF_GAP = 0.6  # over half, since a scanner's slices lie a little unevenly


def change_map(later: ThicknessMap, earlier: ThicknessMap, to_earlier: Motion) -> ThicknessMap | None:
    """Map how much thicker the retina has become, on the later visit's cells. It is None without shared ground."""
    cells = (to_earlier.of_places(lattice(*later.cell_middles())) - complex(*earlier.corner)) / earlier.cell_mm
    rows, columns = np.floor(cells.imag).astype(np.intp), np.floor(cells.real).astype(np.intp)
    height, width = earlier.microns.shape
    inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    nearest = rows.clip(0, height - 1), columns.clip(0, width - 1)
    microns = np.where(inside, later.microns - earlier.microns[nearest], np.nan)
    is_shared = ~np.isnan(microns)
    if not is_shared.any():
        return None
    return ThicknessMap(microns, (later.in_doubt | earlier.in_doubt[nearest]) & is_shared, later.corner, later.cell_mm)


def scanned_area_mm2(thickness: ThicknessMap) -> float:
    return int(np.isfinite(thickness.microns).sum()) * thickness.cell_mm**2


def slice_through(line: Position, positions: Sequence[Position]) -> int | None:
    """Find the slice that runs most nearly along a line, if any is near it."""
    starts, ends = (np.array([complex(*point) for point in points]) for points in zip(*positions, strict=True))
    # Divided by its direction, each slice runs along the real axis from 0 to its length.
    directions = (ends - starts) / np.abs(ends - starts)
    middles = (complex(*line.middle) - starts) / directions
    crossings = np.abs(np.sin(line.angle - np.angle(directions)))
    is_beside = (middles.real >= 0) & (middles.real <= np.abs(ends - starts))
    is_along = crossings <= np.sin(np.radians(MOST_DEGREES_APART))
    distances = np.abs(middles.imag)
    gap_mm = Geometry(pattern_of(positions), positions=tuple(positions)).slice_spacing or 0
    is_candidate = is_beside & is_along & (distances <= max(SAME_PLACE_MM, NEAR_SHARE_OF_GAP * gap_mm))
    if not is_candidate.any():
        return None
    mean_distances = distances + crossings * line.length / 4
    return int(np.where(is_candidate, mean_distances, np.inf).argmin())


def point_of_column(slice_: Slice, column: float) -> Point:
    """Return where on the fundus a place across the picture lies. The picture's left edge is column 0."""
    assert slice_.position
    first, past_last = slice_.span
    start, end = (complex(*point) for point in slice_.position)
    point = start + (column - first) / (past_last - first) * (end - start)
    return point.real, point.imag


def column_of_point(slice_: Slice, point: Point) -> float:
    """Return the place across the picture that lies nearest to a point of the fundus."""
    assert slice_.position
    first, past_last = slice_.span
    start, end = (complex(*end_point) for end_point in slice_.position)
    return first + ((complex(*point) - start) / (end - start)).real * (past_last - first)
