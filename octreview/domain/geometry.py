"""A series' geometry says how large its pixels are and where each slice lies."""

import math
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise
from statistics import median
from typing import NamedTuple

Point = tuple[float, float]


class Pattern(StrEnum):
    """How the scanner moved its beam."""

    UNKNOWN = ""
    RASTER = "raster"
    RADIAL = "radial"
    LINE = "line"
    CIRCLE = "circle"


class Spacing(NamedTuple):
    """The size of a B-scan's pixel in millimetres."""

    across: float
    down: float


class Position(NamedTuple):
    """A B-scan's first and last column on the localizer, in millimetres right of and below its top left corner."""

    start: Point
    end: Point

    @property
    def middle(self) -> Point:
        return (self.start[0] + self.end[0]) / 2, (self.start[1] + self.end[1]) / 2


@dataclass(frozen=True)
class Geometry:
    """What a file does not state stays unknown, and is never guessed."""

    pattern: Pattern = Pattern.UNKNOWN
    spacing: Spacing | None = None
    positions: tuple[Position, ...] = ()  # one for each slice, or none

    @property
    def slice_spacing(self) -> float | None:
        """The distance in millimetres between neighbouring slices of a raster."""
        if self.pattern != Pattern.RASTER or len(self.positions) < 2:
            return None
        return median(math.dist(one.middle, other.middle) for one, other in pairwise(self.positions))

    @property
    def runs_upwards(self) -> bool:
        """Tell whether the first slice of a raster lies below its last on the localizer."""
        if self.pattern != Pattern.RASTER or not self.positions:
            return False
        return self.positions[0].middle[1] > self.positions[-1].middle[1]
