"""A motion carries points of one visit's fundus to where the same retina lies at another visit."""

import cmath
import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from octreview.domain.geometry import Point, Position

Places = NDArray[np.complexfloating]  # x + iy in millimetres, with y running down


@dataclass(frozen=True)
class Motion:
    """It turns, scales and shifts. With points as complex numbers, that is `factor * point + shift`."""

    factor: complex = 1
    shift: complex = 0

    @classmethod
    def shifting(cls, start: Point, end: Point) -> Self:
        return cls(shift=complex(*end) - complex(*start))

    @classmethod
    def about(cls, centre: Point, degrees: float, shift: Point = (0, 0), scale: float = 1) -> Self:
        """Turn clockwise and scale about a centre, and then shift."""
        factor = cmath.rect(scale, math.radians(degrees))
        return cls(factor, (1 - factor) * complex(*centre) + complex(*shift))

    @classmethod
    def fitted(cls, starts: Places, ends: Places) -> Self:
        """Find by least squares the motion that carries each start to its end."""
        (factor, shift), *_ = np.linalg.lstsq(np.column_stack([starts, np.ones(len(starts))]), ends)
        return cls(complex(factor), complex(shift))

    @property
    def degrees(self) -> float:
        return math.degrees(cmath.phase(self.factor))

    @property
    def scale(self) -> float:
        return abs(self.factor)

    @property
    def inverse(self) -> "Motion":
        return Motion(1 / self.factor, -self.shift / self.factor)

    def between_corners(self, start: Point, end: Point) -> "Motion":
        """Take a motion between two pictures to the fundus, on which their top left corners lie at these points."""
        return Motion(self.factor, self.shift - self.factor * complex(*start) + complex(*end))

    def of_places(self, places: Places) -> Places:
        return self.factor * places + self.shift

    def of_point(self, point: Point) -> Point:
        moved = self.factor * complex(*point) + self.shift
        return moved.real, moved.imag

    def of_position(self, position: Position) -> Position:
        return Position(self.of_point(position.start), self.of_point(position.end))


def lattice(x: NDArray, y: NDArray) -> Places:
    """Return the place of each cell, given the x of each column and the y of each row."""
    return x[None, :] + 1j * y[:, None]
