"""A slice is one B-scan's outline, with the size of its pixels and its place on the fundus."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from octreview.domain.geometry import Pattern, Point, Position, Spacing, pattern_of
from octreview.domain.outline import BM, ILM, Lesion, Outline

Floats = NDArray[np.floating]
MICRONS_PER_MM = 1000


class Quantity(NamedTuple):
    """It is a number, with whether it rests on a slice whose lines are in doubt."""

    value: float
    in_doubt: bool = False


@dataclass(frozen=True, eq=False)
class Slice:
    """What is not known is None. Its arrays have one value for each of the picture's columns."""

    outline: Outline | None
    spacing: Spacing | None = None
    position: Position | None = None
    span: tuple[int, int] = (0, 1)  # the picture's columns that reach from the position's start to its end

    @property
    def in_doubt(self) -> bool:
        return self.outline is not None and self.outline.in_doubt

    def thickness_px(self, lower_line: int = BM) -> Floats:
        """Measure down each A-scan from the ILM, as scanners do. It is NaN where either line is unknown."""
        assert self.outline is not None
        return np.maximum(self.outline.lines[lower_line] - self.outline.lines[ILM], 0)

    @cached_property
    def lesion_rows(self) -> slice:
        """The mask is empty outside these rows, which are seldom more than a fifth of it."""
        assert self.outline is not None
        rows = np.flatnonzero(self.outline.mask.max(axis=1, initial=0))
        return slice(rows[0], rows[-1] + 1) if len(rows) else slice(0, 0)

    def lesion_px(self, lesion: Lesion) -> NDArray[np.integer]:
        """Count the lesion's pixels in each column."""
        return self._lesion_heights[lesion]

    @cached_property
    def _lesion_heights(self) -> dict[Lesion, NDArray[np.integer]]:
        assert self.outline is not None
        band = self.outline.mask[self.lesion_rows]
        return {lesion: (band == lesion.value).sum(axis=0, dtype=np.int32) for lesion in Lesion}

    def in_microns(self, heights_px: NDArray) -> Floats:
        assert self.spacing is not None
        return heights_px * (self.spacing.down * MICRONS_PER_MM)

    def points(self) -> Floats:
        """Return where the middle of each column lies on the fundus, as rows of x and y in millimetres."""
        assert self.outline is not None and self.position is not None
        first, past_last = self.span
        shares = (np.arange(self.outline.lines.shape[1]) + 0.5 - first) / (past_last - first)
        start, end = np.array(self.position)
        return start + shares[:, None] * (end - start)


def placed_pattern(slices: Sequence[Slice]) -> Pattern:
    """Tell which pattern the slices draw. It is unknown unless an outlined one can be measured in millimetres."""
    outlined = [slice_ for slice_ in slices if slice_.outline]
    if not outlined or not all(slice_.spacing for slice_ in outlined):
        return Pattern.UNKNOWN
    return pattern_of([slice_.position for slice_ in slices])


def positions_of(slices: Sequence[Slice]) -> list[Position]:
    return [slice_.position for slice_ in slices if slice_.position]


def scan_centre(slices: Sequence[Slice]) -> Point:
    """Return the middle of the scanned area, which is where the patient was asked to look."""
    middles = np.array([position.middle for position in positions_of(slices)])
    x, y = (middles.min(axis=0) + middles.max(axis=0)) / 2
    return float(x), float(y)
