"""A series' geometry says how large its pixels are and where each slice lies."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise
from statistics import fmean, median_low
from typing import NamedTuple

Point = tuple[float, float]
PARALLEL_DEGREES = 1
SAME_CENTRE = 0.05  # as a share of a line's length
SAME_SCALE = 0.03  # relative
USUAL_GAP = 0.25  # how far a gap between slices may differ from their median, as a share of it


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

    @property
    def length(self) -> float:
        return math.dist(self.start, self.end)

    @property
    def angle(self) -> float:
        """The line's direction in radians."""
        return math.atan2(self.end[1] - self.start[1], self.end[0] - self.start[0])

    def is_parallel_to(self, other: "Position") -> bool:
        return abs(math.sin(self.angle - other.angle)) < math.sin(math.radians(PARALLEL_DEGREES))


def pattern_of(positions: Sequence[Position | None]) -> Pattern:
    """Tell which pattern the slices of one series draw. It is unknown if any of them has no position."""
    lines = [position for position in positions if position]
    if not lines or len(lines) < len(positions):
        return Pattern.UNKNOWN
    first = lines[0]
    if len(set(lines)) == 1:
        return Pattern.LINE
    if all(line.is_parallel_to(first) for line in lines):
        return Pattern.RASTER
    if all(math.dist(line.middle, first.middle) < SAME_CENTRE * first.length for line in lines):
        return Pattern.RADIAL
    return Pattern.UNKNOWN


@dataclass(frozen=True)
class Geometry:
    """What a file does not state stays unknown, and is never guessed."""

    pattern: Pattern = Pattern.UNKNOWN
    spacing: Spacing | None = None
    positions: tuple[Position, ...] = ()  # one for each slice, or none
    stated_gap: float | None = None  # some files give the distance between slices, but not where they lie
    starts_below: bool = False  # and some give only the direction

    @property
    def slice_spacing(self) -> float | None:
        """The distance in millimetres between neighbouring slices of a raster."""
        if self.pattern != Pattern.RASTER:
            return None
        gaps = [math.dist(one.middle, other.middle) for one, other in pairwise(self.positions) if one != other]
        if not gaps:
            return self.stated_gap
        # Positions that are rounded to a localizer's pixels lie unevenly, but confirm the stated distance as a whole.
        if self.stated_gap and math.isclose(sum(gaps), self.stated_gap * (len(self.positions) - 1), rel_tol=SAME_SCALE):
            return self.stated_gap
        # The mean undoes the rounding of the stated positions, and the median keeps a missing slice out of it.
        median = median_low(gaps)
        return fmean(gap for gap in gaps if abs(gap - median) <= USUAL_GAP * median)

    @property
    def runs_upwards(self) -> bool:
        """Tell whether the first slice of a raster lies below its last on the localizer."""
        if not self.positions:
            return self.starts_below
        if self.pattern != Pattern.RASTER:
            return False
        return self.positions[0].middle[1] > self.positions[-1].middle[1]
