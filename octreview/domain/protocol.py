"""A scan protocol is what the user states about a folder's scans where their files say nothing."""

import re
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from octreview.domain.geometry import Pattern
from octreview.errors import UserError

SIZES_MM = (0.5, 30.0)  # the least and the most for a scan's width, height or depth
PATTERNS = (Pattern.RASTER, Pattern.RADIAL, Pattern.LINE)


class Direction(StrEnum):
    """It says how a raster's pictures lie on the fundus. Horizontal ones have the fundus's left at their left."""

    UNKNOWN = ""
    HORIZONTAL = "horizontal"  # in an unknown order
    DOWNWARDS = "downwards"  # horizontal, and the first slice is the superior one
    UPWARDS = "upwards"  # horizontal, and the first slice is the inferior one


@dataclass(frozen=True)
class ScanProtocol:
    """Its sizes are those of the B-scan's panel, whatever else a picture holds."""

    width_mm: float
    depth_mm: float
    pattern: Pattern = Pattern.LINE
    height_mm: float | None = None  # from a raster's first slice to its last
    slices: int | None = None  # a volume with another number is incomplete, so its slices cannot be placed
    direction: Direction = Direction.UNKNOWN

    def __post_init__(self) -> None:
        least, most = SIZES_MM
        for name, size in (("width", self.width_mm), ("depth", self.depth_mm), ("height", self.height_mm)):
            if size is not None and not least <= size <= most:
                raise UserError(f"A scan's {name} must be between {least:g} and {most:g} mm, not {size:g}.")
        if self.pattern not in PATTERNS:
            raise UserError("A protocol's pattern must be raster, radial or line.")
        if self.pattern == Pattern.RASTER and self.height_mm is None:
            raise UserError("A raster needs its height.")
        if self.pattern != Pattern.RASTER and (self.height_mm is not None or self.direction):
            raise UserError("Only a raster has a height or a direction.")
        if self.slices is not None and self.slices < 1:
            raise UserError("A protocol needs at least one slice.")

    @property
    def description(self) -> str:
        size = f"{self.width_mm:g}"
        if self.height_mm:
            size += f" × {self.height_mm:g}"
        return f"{size} mm {self.pattern}, {self.depth_mm:g} mm deep"

    def describes(self, slices: int, pattern: Pattern) -> bool:
        """Tell whether a volume can be of this protocol. `pattern` is what its file states."""
        fits_pattern = self.pattern != Pattern.LINE and pattern in (Pattern.UNKNOWN, self.pattern)
        return fits_pattern and self.slices in (None, slices)


class UsualProtocol(NamedTuple):
    title: str
    protocol: ScanProtocol


# Only Heidelberg's order of slices is the same in every export, so the others leave superior and inferior open.
USUAL_PROTOCOLS = {
    "cirrus-512x128": UsualProtocol(
        "Zeiss Cirrus macular cube, 512 × 128", ScanProtocol(6, 2, Pattern.RASTER, 6, 128, Direction.HORIZONTAL)
    ),
    "cirrus-200x200": UsualProtocol(
        "Zeiss Cirrus macular cube, 200 × 200", ScanProtocol(6, 2, Pattern.RASTER, 6, 200, Direction.HORIZONTAL)
    ),
    "spectralis-25": UsualProtocol(
        "Heidelberg Spectralis 20° × 20°, 25 lines", ScanProtocol(6, 1.92, Pattern.RASTER, 6, 25, Direction.UPWARDS)
    ),
    "spectralis-49": UsualProtocol(
        "Heidelberg Spectralis 20° × 20°, 49 lines", ScanProtocol(6, 1.92, Pattern.RASTER, 6, 49, Direction.UPWARDS)
    ),
    "topcon-512x128": UsualProtocol(
        "Topcon 3D OCT-2000 macula, 512 × 128", ScanProtocol(6, 2.3, Pattern.RASTER, 6, 128, Direction.HORIZONTAL)
    ),
}


def parse_protocol(text: str) -> ScanProtocol:
    """Read a usual protocol's name, or a pattern with its sizes. A direction may follow after a comma."""
    name, _, direction = (part.strip() for part in text.lower().replace("×", "x").partition(","))
    protocol = USUAL_PROTOCOLS[name].protocol if name in USUAL_PROTOCOLS else _from_sizes(name)
    if not direction:
        return protocol
    if direction not in list(Direction):
        raise UserError(f"A raster's direction is horizontal, downwards or upwards, not {direction!r}.")
    return replace(protocol, direction=Direction(direction))


def _from_sizes(text: str) -> ScanProtocol:
    number = r"(\d*\.?\d+)"
    if match := re.fullmatch(f"raster:{number}x{number}x{number}", text):
        width, height, depth = map(float, match.groups())
        return ScanProtocol(width, depth, Pattern.RASTER, height)
    if match := re.fullmatch(f"(radial|line):{number}x{number}", text):
        return ScanProtocol(float(match[2]), float(match[3]), Pattern(match[1]))
    raise UserError(
        f"{text!r} is no protocol. Give raster:WIDTHxHEIGHTxDEPTH, radial:WIDTHxDEPTH or line:WIDTHxDEPTH "
        f"in millimetres, or one of {', '.join(USUAL_PROTOCOLS)}."
    )
