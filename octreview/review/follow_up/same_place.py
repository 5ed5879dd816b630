"""These functions find, in one of two aligned examinations, the place that is on view in the other."""

from dataclasses import dataclass
from typing import NamedTuple

from octreview.anatomy.change import column_of_point, point_of_column, slice_through
from octreview.anatomy.motion import Motion
from octreview.review.follow_up.comparison import Comparison
from octreview.review.follow_up.examination import Examination


class Area(NamedTuple):
    """It is a part of a scan's picture, in pixels."""

    left: float
    top: float
    width: float
    height: float

    def scaled(self, across: float, down: float, middle: tuple[float, float]) -> "Area":
        width, height = self.width * across, self.height * down
        return Area(middle[0] - width / 2, middle[1] - height / 2, width, height)

    @property
    def middle(self) -> tuple[float, float]:
        return self.left + self.width / 2, self.top + self.height / 2


@dataclass(frozen=True)
class Link:
    """It leads from one examination to another."""

    start: Examination
    end: Examination
    motion: Motion | None

    @classmethod
    def from_second(cls, comparison: Comparison) -> "Link":
        return cls(comparison.second, comparison.first, comparison.to_first)

    @property
    def reversed(self) -> "Link":
        return Link(self.end, self.start, self.motion.inverse if self.motion else None)

    @property
    def is_placed(self) -> bool:
        return bool(self.motion and self.start.positions and self.end.positions)

    def matching_slice(self, number: int) -> int | None:
        """It is None where the other examination has no slice there."""
        if not (self.motion and self.is_placed):
            return self.start.series.matching_slice(number, self.end.series)
        return slice_through(self.motion.of_position(self.start.positions[number]), self.end.positions)

    def matching_area(self, number: int, area: Area, other_number: int) -> Area | None:
        """Give the same millimetres around the same point, with the retina equally high. It needs both geometries."""
        here, there = self.start.slices[number], self.end.slices[other_number]
        if not (self.motion and self.is_placed and here.spacing and there.spacing):
            return None
        column, row = area.middle
        point = self.motion.of_point(point_of_column(here, column))
        down = here.spacing.down / there.spacing.down
        row_here, row_there = self.start.retina_rows[number], self.end.retina_rows[other_number]
        if row_here is None or row_there is None:
            row_here = row_there = 0
        middle = column_of_point(there, point), row_there + (row - row_here) * down
        return area.scaled(self.motion.scale * here.spacing.across / there.spacing.across, down, middle)
