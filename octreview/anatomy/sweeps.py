"""A sweep puts the outlined slices of a raster or a radial scan in order, and says which ground lies between them.

It gives each point of the fundus two coordinates: `along` its lines in millimetres, and an `offset` across them.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from octreview.anatomy.slices import Floats, Slice, placed_pattern, positions_of, scan_centre
from octreview.domain.geometry import Pattern

# A raster's gap is bridged if it is one missing slice or is narrow, but never if it could hide the central subfield.
USUAL_GAPS_BRIDGED = 2.5
BRIDGED_GAP_MM = (0.3, 1.05)
BRIDGED_ANGLE = math.radians(61)  # one line is missing of six
SAME_OFFSET = 1e-3


class Track(NamedTuple):
    """It is a slice of a raster, or the half of a radial slice on one side of the centre."""

    number: int  # of the slice
    offset: float
    columns: NDArray[np.intp]  # in the order of `along`
    along: Floats


class Sweep(ABC):
    """Its tracks are in the order of their offsets."""

    tracks: list[Track]
    usual_gap: float
    widest_bridged_gap: float

    def __init__(self, slices: Sequence[Slice]) -> None:
        self.slices = slices

    @abstractmethod
    def coordinates(self, x: NDArray, y: NDArray) -> tuple[Floats, Floats]:
        """Return `along` and `offset` for points of the fundus."""

    @cached_property
    def footprints(self) -> list[Floats]:
        """For each track, the area of fundus in mm² that each of its columns stands for."""
        return self._footprints()

    @abstractmethod
    def _footprints(self) -> list[Floats]: ...

    def chain(self) -> list[Track]:
        """Return the tracks such that all ground that can be bridged lies between two that follow each other."""
        return self.tracks

    def _shares(self, gaps: Floats) -> Floats:
        """Give each track half of the gap on each side, or half a usual gap where the next track is too far."""
        gaps = np.where(gaps <= self.widest_bridged_gap, gaps, self.usual_gap)
        return (gaps[:-1] + gaps[1:]) / 2


class RasterSweep(Sweep):
    """The offset is the distance across the lines in millimetres."""

    def __init__(self, slices: Sequence[Slice]) -> None:
        super().__init__(slices)
        positions = positions_of(slices)
        self._angle = positions[0].angle
        _, offsets = self.coordinates(*np.array([position.middle for position in positions]).T)
        self.usual_gap = _usual_gap(offsets)
        self.widest_bridged_gap = float(np.clip(USUAL_GAPS_BRIDGED * self.usual_gap, *BRIDGED_GAP_MM))
        self.tracks = []
        for number in np.argsort(offsets, kind="stable").tolist():
            if slices[number].outline:
                along, _ = self.coordinates(*slices[number].points().T)
                columns = np.argsort(along)
                self.tracks.append(Track(number, float(offsets[number]), columns, along[columns]))

    def coordinates(self, x: NDArray, y: NDArray) -> tuple[Floats, Floats]:
        cos, sin = math.cos(self._angle), math.sin(self._angle)
        return x * cos + y * sin, y * cos - x * sin

    def _footprints(self) -> list[Floats]:
        offsets = [track.offset for track in self.tracks]
        shares = self._shares(np.diff(offsets, prepend=-math.inf, append=math.inf))
        return [share * np.gradient(track.along) for track, share in zip(self.tracks, shares, strict=True)]


class RadialSweep(Sweep):
    """`along` is the distance from the centre, and the offset is an angle from -π to π."""

    def __init__(self, slices: Sequence[Slice]) -> None:
        super().__init__(slices)
        self._centre = scan_centre(slices)
        self.widest_bridged_gap = BRIDGED_ANGLE
        self.tracks = []
        angles = []
        for number, position in enumerate(positions_of(slices)):
            for angle in (position.angle, math.remainder(position.angle + math.pi, math.tau)):
                angles.append(angle)
                if slices[number].outline:
                    self.tracks.append(self._half(number, angle))
        self.tracks.sort(key=lambda track: track.offset)
        self.usual_gap = _usual_gap(np.array(angles))

    def _half(self, number: int, angle: float) -> Track:
        along = (self.slices[number].points() - self._centre) @ (math.cos(angle), math.sin(angle))
        columns = np.argsort(along)
        return Track(number, angle, columns, along[columns])

    def coordinates(self, x: NDArray, y: NDArray) -> tuple[Floats, Floats]:
        right, down = x - self._centre[0], y - self._centre[1]
        return np.hypot(right, down), np.arctan2(down, right)

    def chain(self) -> list[Track]:
        first, last = self.tracks[0], self.tracks[-1]
        return [
            last._replace(offset=last.offset - math.tau),
            *self.tracks,
            first._replace(offset=first.offset + math.tau),
        ]

    def _footprints(self) -> list[Floats]:
        """A column stands for a piece of a ring. Those beyond the centre belong to the slice's other half."""
        shares = self._shares(np.diff([track.offset for track in self.chain()]))
        return [
            share * np.maximum(track.along, 0) * np.gradient(track.along)
            for track, share in zip(self.tracks, shares, strict=True)
        ]


def sweep_of(slices: Sequence[Slice]) -> Sweep | None:
    """Return None unless the slices are placed, and lie close enough to stand for the ground between them."""
    pattern = placed_pattern(slices)
    if pattern not in (Pattern.RASTER, Pattern.RADIAL):
        return None
    sweep = RasterSweep(slices) if pattern == Pattern.RASTER else RadialSweep(slices)
    return sweep if sweep.usual_gap <= sweep.widest_bridged_gap else None


def _usual_gap(offsets: Floats) -> float:
    """The median keeps missing slices out of it. Repeats of one line are passed over."""
    gaps = np.diff(np.sort(offsets))
    gaps = gaps[gaps > SAME_OFFSET]
    return float(np.quantile(gaps, 0.5, method="lower")) if len(gaps) else math.inf
