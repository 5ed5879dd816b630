"""This draws an eye's localizer. Its vessels are the same at each visit, though the camera is aimed a little apart."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

from octreview.domain.scan import Laterality
from octreview.imaging.depth import Pixels

SIZE = 768
PIXEL_MM = 0.0117
MIDDLE_MM = SIZE * PIXEL_MM / 2
DISC = 4.3 - 0.4j
AVASCULAR_MM = 0.55  # the radius around the fovea that no vessel enters
STEP_MM = 0.08
FINEST_MM = 0.018


class Aim(NamedTuple):
    """It relates the retina to one visit's localizer.

    A place is a complex number of millimetres: on the retina, nasal of and below the fovea; on the localizer, right
    of and below its corner.
    """

    side: Laterality
    fovea: complex  # on the localizer
    turn: complex  # of length 1

    @classmethod
    def at_random(cls, side: Laterality, random: Generator) -> "Aim":
        fovea = complex(*(MIDDLE_MM + random.uniform(-0.2, 0.2, 2)))
        return cls(side, fovea, np.exp(1j * math.radians(random.uniform(-2, 2))))

    def on_retina(self, places: NDArray) -> NDArray:
        return self._mirrored((places - self.fovea) / self.turn)

    def on_localizer(self, places: NDArray) -> NDArray:
        return self._mirrored(places) * self.turn + self.fovea

    def _mirrored(self, places: NDArray) -> NDArray:
        return places if self.side == Laterality.RIGHT else -places.conj()


class Vessel(NamedTuple):
    places: NDArray  # on the retina
    width: float  # in millimetres


def grow_vessels(random: Generator) -> list[Vessel]:
    """An artery and a vein arch above the macula, and two below it."""
    vessels: list[Vessel] = []
    for side in (-1, 1):
        for reach, width in ((2.6, 0.085), (3.5, 0.11)):
            along = np.linspace(0, 1, 120)
            arch = reach * random.uniform(0.9, 1.1) * np.sin(2.3 * along**0.62)
            wiggle = 0.07 * np.sin(random.uniform(18, 30) * along + random.uniform(0, 6))
            vessels += _branches(Vessel(DISC - 9.5 * along**1.25 + 1j * (side * arch + wiggle), width), random)
    return vessels


def _branches(vessel: Vessel, random: Generator) -> Iterator[Vessel]:
    yield vessel
    width = 0.48 * vessel.width
    if width < FINEST_MM:
        return
    for start in range(6, len(vessel.places) - 1, 14):
        heading = np.angle(vessel.places[start + 1] - vessel.places[start]) + random.choice([-1, 1])
        headings = heading + random.normal(0, 0.13, int(width * random.uniform(400, 800))).cumsum()
        places = vessel.places[start] + STEP_MM * np.append(0, np.exp(1j * headings).cumsum())
        is_outside_fovea = np.logical_and.accumulate(abs(places) > AVASCULAR_MM)
        yield from _branches(Vessel(places[is_outside_fovea], width), random)


def vessel_shadows(vessels: list[Vessel], aim: Aim) -> NDArray:
    """Return the share of the light that the vessels take at each pixel of the localizer."""
    image = Image.new("L", (SIZE, SIZE))
    pen = ImageDraw.Draw(image)
    for vessel in sorted(vessels, key=lambda vessel: vessel.width):
        points = [(place.real, place.imag) for place in aim.on_localizer(vessel.places) / PIXEL_MM]
        pen.line(points, fill=int(45 + 700 * vessel.width), width=round(vessel.width / PIXEL_MM), joint="curve")
    return np.asarray(image.filter(ImageFilter.GaussianBlur(1.2)), np.float32) / 255


def draw_localizer(shadows: NDArray, aim: Aim, random: Generator) -> Pixels:
    middles = (np.arange(SIZE, dtype=np.float32) + 0.5) * PIXEL_MM
    places = aim.on_retina(middles + 1j * middles[:, None])
    from_fovea = abs(places)
    macula = 0.2 * np.exp(-((from_fovea / 0.9) ** 2))
    disc = 0.3 * np.exp(-((abs(places - DISC) / 0.8) ** 6))
    light = (0.68 - 0.006 * from_fovea**2 - macula - disc) * (1 - shadows)
    noise = 0.015 * random.standard_normal(light.shape, dtype=np.float32)
    return (255 * (light + noise).clip(0, 1)).astype(np.uint8)
