"""A front view shows a series on the fundus: its localizer or else its en-face view, with a line for each slice."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from octreview.domain.acquisition import Localizer
from octreview.domain.geometry import Geometry, Pattern, Point, Position, pattern_of
from octreview.domain.patient import Series
from octreview.imaging.depth import Pixels
from octreview.review.measuring.en_face import FEWEST_SLICES, EnFace
from octreview.scans.folder import Reading

Corners = tuple[Point, Point, Point]  # a picture's top left, top right and bottom left


@dataclass(frozen=True, eq=False)
class FrontView:
    """Its points are millimetres on the localizer where the slices have positions, and otherwise have no unit."""

    name: str
    pixels: Pixels | None = None
    corners: Corners = ((0, 0), (1, 0), (0, 1))
    slices: tuple[Position, ...] = ()  # one for each slice, or none

    def nearest_slice(self, point: Point) -> int | None:
        if not self.slices:
            return None
        starts, directions = self._lines()
        nearest_points = starts + self._shares(point).clip(0, 1)[:, None] * directions
        return int(np.linalg.norm(nearest_points - point, axis=1).argmin())

    def point_on(self, number: int, share: float) -> Point:
        """Return the point at that share of the way from a slice's first column to its last."""
        (left, top), (right, bottom) = self.slices[number]
        return left + share * (right - left), top + share * (bottom - top)

    def share_along(self, number: int, point: Point) -> float:
        return float(self._shares(point)[number])

    def _lines(self) -> tuple[NDArray, NDArray]:
        starts, ends = np.array(self.slices, float).transpose(1, 0, 2)
        return starts, ends - starts

    def _shares(self, point: Point) -> NDArray:
        starts, directions = self._lines()
        lengths_squared = np.maximum((directions**2).sum(1), 1e-12)
        return ((point - starts) * directions).sum(1) / lengths_squared


def fundus_view(reading: Reading) -> FrontView | None:
    """An export may have a fundus image beside its B-scan, with the slice's line burnt into it."""
    box = reading.fundus
    if box is None or reading.pixels is None:
        return None
    return FrontView("Fundus", reading.pixels[box.slices], ((0, 0), (box.width, 0), (0, box.height)))


def localizer_view(localizer: Localizer, geometry: Geometry) -> FrontView:
    """It has no slices unless the file says where on the localizer they lie."""
    height, width = localizer.pixels.shape
    across, down = localizer.spacing or (1, 1)
    corners = ((0, 0), (width * across, 0), (0, height * down))
    return FrontView("Localizer", localizer.pixels, corners, geometry.positions if localizer.spacing else ())


def suits_en_face(series: Series, positions: Sequence[Position]) -> bool:
    """The rows of an en-face view mean something only for parallel slices."""
    if not series.is_volume or len(series.scans) < FEWEST_SLICES:
        return False
    if positions:
        return pattern_of(positions) == Pattern.RASTER
    return series.geometry.pattern in (Pattern.RASTER, Pattern.UNKNOWN)


def en_face_view(series: Series, positions: Sequence[Position], picture: EnFace | None) -> FrontView:
    """Lay an en-face view, which may have yet to be computed, under the slices. Without positions it is a square."""
    pixels, runs_upwards = picture or (None, series.geometry.runs_upwards)
    slices = tuple(positions)
    if not slices:
        heights = (np.arange(len(series.scans)) + 0.5) / len(series.scans)
        if runs_upwards:
            heights = 1 - heights
        slices = tuple(Position((0, y), (1, y)) for y in heights.tolist())
    top, bottom = np.array(slices[0]), np.array(slices[-1])  # the slices of the picture's first and last row
    if runs_upwards:
        top, bottom = bottom, top
    if top[0, 1] > bottom[0, 1]:  # a stated protocol runs the other way than the picture
        top, bottom = bottom, top
        pixels = None if pixels is None else pixels[::-1].copy()
    half_gap = (bottom - top) / (len(slices) - 1) / 2  # each row reaches this far to either side of its slice
    top_left, top_right = (top - half_gap).tolist()
    bottom_left, _ = (bottom + half_gap).tolist()
    return FrontView("En face", pixels, (tuple(top_left), tuple(top_right), tuple(bottom_left)), slices)
