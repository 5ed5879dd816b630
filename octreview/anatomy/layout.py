"""This places a series' outlines by what its files state, and by the user's protocol where they state nothing."""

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
    top, bottom = getattr(outline, "rows", None) or (0, len(outline.mask))
    return Spacing(protocol.width_mm / (right - left), protocol.depth_mm / (bottom - top))


def _stated_positions(
    outlines: Sequence[Outline | None], geometry: Geometry, protocol: ScanProtocol | None
) -> Sequence[Position]:
    if protocol is None or geometry.pattern == Pattern.CIRCLE:
        return ()
    if len(outlines) > 1 and geometry.pattern not in (Pattern.UNKNOWN, protocol.pattern):
        return ()
    width_mm = protocol.width_mm
    outline = next(filter(None, outlines), None)
    if outline and geometry.spacing:
        width_mm = geometry.spacing.across * outline.lines.shape[1]
    return protocol.positions(len(outlines), width_mm)


def _span(outline: Outline | None, spacing: Spacing | None, position: Position | None) -> tuple[int, int]:
    """A position is that of the panel or, if the panel is a crop of the B-scan, of the whole picture."""
    if outline is None:
        return 0, 1
    if spacing is None or position is None:
        return outline.columns
    expected = position.length / spacing.across
    whole = (0, outline.lines.shape[1])
    return min(whole, outline.columns, key=lambda span: abs(span[1] - span[0] - expected))
