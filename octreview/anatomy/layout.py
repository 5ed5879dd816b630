"""This places a series' outlines by what its files state, and by the user's protocol where they state nothing."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import median_low
from typing import NamedTuple

from octreview.anatomy.etdrs import Orientation
from octreview.anatomy.slices import Slice
from octreview.domain.geometry import Geometry, Pattern, Position, Spacing
from octreview.domain.outline import Outline
from octreview.domain.protocol import Direction, ScanProtocol
from octreview.domain.scan import Laterality

FEWEST_COLUMNS = 2


class Panel(NamedTuple):
    """It is the B-scan within its picture, in pixels."""

    left: int
    width: int
    height: int
    picture_width: int


def lay_out(
    outlines: Sequence[Outline | None], geometry: Geometry, protocol: ScanProtocol | None = None
) -> list[Slice]:
    """Give each outline its spacing and its position, where these are known."""
    panels = _panels(outlines)
    spacings = [geometry.spacing or _stated_spacing(panel, protocol) for panel in panels]
    positions: Sequence[Position | None] = geometry.positions or _stated_positions(outlines, geometry, protocol)
    is_too_narrow = any(outline and outline.lines.shape[1] < FEWEST_COLUMNS for outline in outlines)
    if not positions or is_too_narrow or not all(position and position.length for position in positions):
        positions = [None] * len(outlines)
    return [
        Slice(outline, spacing, position, _span(panel, spacing, position))
        for outline, panel, spacing, position in zip(outlines, panels, spacings, positions, strict=True)
    ]


def orientation_of(eye: Laterality, geometry: Geometry, protocol: ScanProtocol | None = None) -> Orientation:
    if geometry.positions:
        return Orientation(eye)
    direction = protocol.direction if protocol else Direction.UNKNOWN
    return Orientation(eye, bool(direction), direction in (Direction.DOWNWARDS, Direction.UPWARDS))


def _panels(outlines: Sequence[Outline | None]) -> list[Panel | None]:
    """Give pictures of one size the median size of their panels, which outvotes one that was misjudged."""
    sizes = defaultdict(list)
    for outline in filter(None, outlines):
        left, right = outline.columns
        top, bottom = outline.rows or (0, len(outline.mask))
        sizes[outline.mask.shape].append((right - left, bottom - top))
    usual = {shape: [median_low(side) for side in zip(*found, strict=True)] for shape, found in sizes.items()}
    return [_panel(outline, *usual[outline.mask.shape]) if outline else None for outline in outlines]


def _panel(outline: Outline, width: int, height: int) -> Panel:
    """Keep the edge that lies on the picture's own, since only the other can have been misjudged."""
    left, right = outline.columns
    picture_width = outline.mask.shape[1]
    if right == picture_width:
        left = right - width
    return Panel(left, width, height, picture_width)


def _stated_spacing(panel: Panel | None, protocol: ScanProtocol | None) -> Spacing | None:
    if panel is None or protocol is None:
        return None
    return Spacing(protocol.width_mm / panel.width, protocol.depth_mm / panel.height)


def _stated_positions(
    outlines: Sequence[Outline | None], geometry: Geometry, protocol: ScanProtocol | None
) -> Sequence[Position]:
    """Place slices that the file does not: by its distance between them, or else by the protocol."""
    outline = next(filter(None, outlines), None)
    if outline is None or geometry.pattern == Pattern.CIRCLE:
        return ()
    count = len(outlines)
    if geometry.spacing:
        width_mm = geometry.spacing.across * outline.lines.shape[1]
    elif protocol:
        width_mm = protocol.width_mm
    else:
        return ()
    if count == 1:
        return [Position((0, 0), (width_mm, 0))]
    direction = protocol.direction if protocol else Direction.UNKNOWN
    if geometry.slice_spacing:
        return _raster(count, width_mm, geometry.slice_spacing, direction)
    if protocol is None or not protocol.describes(count, geometry.pattern):
        return ()
    if protocol.height_mm:
        return _raster(count, width_mm, protocol.height_mm / (count - 1), direction)
    return [_diameter(width_mm / 2, math.pi * number / count) for number in range(count)]


def _raster(count: int, width_mm: float, gap_mm: float, direction: Direction) -> list[Position]:
    positions = [Position((0, number * gap_mm), (width_mm, number * gap_mm)) for number in range(count)]
    return positions[::-1] if direction == Direction.UPWARDS else positions


def _diameter(radius: float, angle: float) -> Position:
    x, y = radius * math.cos(angle), radius * math.sin(angle)
    return Position((radius - x, radius - y), (radius + x, radius + y))


def _span(panel: Panel | None, spacing: Spacing | None, position: Position | None) -> tuple[int, int]:
    """A position is that of the panel or, if the panel is a crop of the B-scan, of the whole picture."""
    if panel is None:
        return 0, 1
    if spacing and position:
        columns = position.length / spacing.across
        if abs(panel.picture_width - columns) <= abs(panel.width - columns):
            return 0, panel.picture_width
    return panel.left, panel.left + panel.width
