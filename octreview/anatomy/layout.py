"""This places a series' outlines by what its files state, and by the user's protocol where they state nothing."""

import math
from collections.abc import Sequence

from octreview.anatomy.etdrs import Orientation
from octreview.anatomy.slices import Slice
from octreview.domain.geometry import Geometry, Pattern, Position, Spacing
from octreview.domain.outline import Outline
from octreview.domain.protocol import Direction, ScanProtocol
from octreview.domain.scan import Laterality

FEWEST_COLUMNS = 2


def lay_out(
    outlines: Sequence[Outline | None], geometry: Geometry, protocol: ScanProtocol | None = None
) -> list[Slice]:
    """Give each outline its spacing and its position, where these are known."""
    spacings = [geometry.spacing or _stated_spacing(outline, protocol) for outline in outlines]
    positions: Sequence[Position | None] = geometry.positions or _stated_positions(outlines, geometry, protocol)
    is_too_narrow = any(outline and outline.lines.shape[1] < FEWEST_COLUMNS for outline in outlines)
    if not positions or is_too_narrow or not all(position and position.length for position in positions):
        positions = [None] * len(outlines)
    return [
        Slice(outline, spacing, position, _span(outline, spacing, position))
        for outline, spacing, position in zip(outlines, spacings, positions, strict=True)
    ]


def orientation_of(eye: Laterality, geometry: Geometry, protocol: ScanProtocol | None = None) -> Orientation:
    if geometry.positions:
        return Orientation(eye)
    direction = protocol.direction if protocol else Direction.UNKNOWN
    return Orientation(eye, bool(direction), direction in (Direction.DOWNWARDS, Direction.UPWARDS))


def _stated_spacing(outline: Outline | None, protocol: ScanProtocol | None) -> Spacing | None:
    if outline is None or protocol is None:
        return None
    left, right = outline.columns
    top, bottom = outline.rows or (0, len(outline.mask))
    return Spacing(protocol.width_mm / (right - left), protocol.depth_mm / (bottom - top))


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


def _span(outline: Outline | None, spacing: Spacing | None, position: Position | None) -> tuple[int, int]:
    """A position is that of the panel or, if the panel is a crop of the B-scan, of the whole picture."""
    if outline is None:
        return 0, 1
    if spacing is None or position is None:
        return outline.columns
    expected = position.length / spacing.across
    whole = (0, outline.lines.shape[1])
    return min(whole, outline.columns, key=lambda span: abs(span[1] - span[0] - expected))
