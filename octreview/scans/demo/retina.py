"""This draws any B-scan through one eye, so that neighbouring slices and later visits show the same lesions."""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from octreview.domain.classes import CNV, DME, DRUSEN
from octreview.imaging.depth import Pixels
from octreview.imaging.drawn.synthetic import (
    BACKGROUND,
    HEIGHT,
    LAYERS,
    OUTER_NUCLEAR_LAYER,
    RPE_BRIGHTNESS,
    RPE_THICKNESS,
    SWOLLEN_BRIGHTNESS,
    WIDTH,
    Lesions,
    Y,
)

NERVE_FIBRE_LAYER = LAYERS[0]
BRUCHS_ROW = 290
CYST_FLOOR = 36  # rows above Bruch's membrane
CYST_LENGTH = 1.6  # across the slices, in widths, so that no cyst hides between two of them
PED_BRIGHTNESS, CHOROID_BRIGHTNESS = 0.36, 0.4
MEMBRANE_BRIGHTNESS = 0.52  # of a neovascular membrane, and of the outer bands that it has grown through
FIRST_SHADOWED_ROW = 230  # the vessels lie higher
BOUNDARY_BLUR = (0.25, 0.5, 0.25)


class Dome(NamedTuple):
    centre: complex  # in millimetres nasal of and below the fovea
    radius: float
    height: float = 1  # in rows

    def at(self, places: NDArray) -> NDArray:
        return self.height * np.exp(-((abs(places - self.centre) / self.radius) ** 2))


class Retina:
    """Its lesions keep their places, and grow with the disease's activity."""

    def __init__(self, disease: str, random: Generator) -> None:
        self._disease = disease
        self._scale = random.uniform(0.96, 1.04)  # of its layers
        self._elevations: list[Dome] = []
        self._cysts: list[Dome] = []
        self._membrane: list[Dome] = []  # hyperreflective material above the RPE
        if disease == DRUSEN:
            for centre in _scattered(random, 0.6, 2.0)[::2]:
                self._elevations.append(Dome(centre, random.uniform(0.15, 0.24), random.uniform(14, 24)))
        elif disease == CNV:
            for centre in (-0.5 + 0.2j, 0.1 - 0.3j, -0.2 + 0.5j):
                self._elevations.append(Dome(centre, 0.65, random.uniform(16, 20)))
            for centre in _scattered(random, 0.4, 1.3):
                self._elevations.append(Dome(centre - 0.3, random.uniform(0.12, 0.22), random.uniform(0, 9)))
                self._membrane.append(Dome(0.7 * centre - 0.3, random.uniform(0.15, 0.3), random.uniform(2, 11)))
        elif disease == DME:
            self._cysts = [Dome(centre, random.uniform(0.12, 0.14)) for centre in _scattered(random, 0.33, 1.2)]

    def draw(self, places: NDArray, activity: float, shadows: NDArray, random: Generator) -> Pixels:
        """`places` are those of the columns on the retina, and `shadows` the light that vessels take from each."""
        lesions = self._lesions(places, activity)
        bruch = BRUCHS_ROW + 2.5 * places.real - 1.6 * abs(places) ** 2
        membrane = activity * sum((dome.at(places) for dome in self._membrane), np.zeros(WIDTH))
        image = self._layers(places, bruch, lesions, membrane)
        if self._membrane:
            image *= 1 + 0.12 * _damage(membrane) * _texture(2, random)
        _draw_choroid(image, bruch, random)
        self._draw_cysts(image, places, bruch, lesions.swelling, activity)
        image[FIRST_SHADOWED_ROW:] *= 1 - 0.8 * shadows
        speckle = _texture(0.6, random)
        image += speckle * (0.13 * image + 0.035)
        return (255 * image.clip(0, 1)).astype(np.uint8)

    def _lesions(self, places: NDArray, activity: float) -> Lesions:
        elevation, fluid, swelling = np.zeros((3, WIDTH))
        for dome in self._elevations:
            elevation += dome.at(places)
        if self._disease == DRUSEN:
            elevation *= activity
        elif self._disease == CNV:
            elevation *= 0.6 + 0.4 * activity
            fluid = np.maximum(0, Dome(0.55 + 0.1j, 1.15, 66 * activity).at(places) - elevation / 2 - 10)
        elif self._disease == DME:
            swelling = Dome(0, 1.2, 85 * activity).at(places)
        return Lesions(elevation, fluid, swelling)

    def _layers(self, places: NDArray, bruch: NDArray, lesions: Lesions, membrane: NDArray) -> NDArray:
        """Each boundary is a step in brightness, so one sum down the columns fills all bands."""
        steps = np.zeros((HEIGHT + 1, WIDTH), np.float32)
        steps[0] = BACKGROUND
        bottom = bruch
        for thickness, brightness in self._bands(places, lesions, membrane):
            top = bottom - thickness
            _add_step(steps, top, brightness - BACKGROUND)
            _add_step(steps, bottom, BACKGROUND - brightness)
            bottom = top
        for above, row in pairwise(steps):  # `cumsum` takes five times as long
            row += above
        return steps[:HEIGHT]

    def _bands(
        self, places: NDArray, lesions: Lesions, membrane: NDArray
    ) -> Iterator[tuple[NDArray | float, NDArray | float]]:
        """Yield the thickness and the brightness of each band, from Bruch's membrane up."""
        yield lesions.elevation, PED_BRIGHTNESS
        damage = _damage(membrane)
        yield RPE_THICKNESS, RPE_BRIGHTNESS + 0.8 * damage * (MEMBRANE_BRIGHTNESS - RPE_BRIGHTNESS)
        yield membrane, MEMBRANE_BRIGHTNESS
        yield lesions.subretinal_fluid, BACKGROUND
        pit = Dome(0, 0.5).at(places)
        rim = self._scale * (0.72 + 0.32 * Dome(0, 2.3).at(places))
        for layer in reversed(LAYERS):
            thickness = layer.thickness * (1 - layer.foveal_thinning * pit)
            brightness: NDArray | float = layer.brightness
            if layer is NERVE_FIBRE_LAYER:
                thickness = thickness * (0.85 + 0.17 * places.real)
            elif layer.foveal_thinning:
                thickness = thickness * rim
            if LAYERS.index(layer) > LAYERS.index(OUTER_NUCLEAR_LAYER):
                brightness = layer.brightness + damage * (0.8 * MEMBRANE_BRIGHTNESS - layer.brightness)
            if layer is OUTER_NUCLEAR_LAYER:
                thickness = thickness + lesions.swelling - 0.65 * np.minimum(lesions.elevation, 22)
                brightness = np.interp(lesions.swelling, (0, 15), (layer.brightness, SWOLLEN_BRIGHTNESS))
            yield thickness, brightness

    def _draw_cysts(self, image: NDArray, places: NDArray, bruch: NDArray, swelling: NDArray, activity: float) -> None:
        cysts = [cyst for cyst in self._cysts if abs(cyst.centre) < 0.5 + 0.7 * activity]
        if not cysts:
            return
        offsets = places - np.array([[cyst.centre] for cyst in cysts])
        distances = np.hypot(offsets.real, offsets.imag / CYST_LENGTH) / [[cyst.radius] for cyst in cysts]
        half_height = 0.48 * swelling * np.sqrt(1 - distances.min(0).clip(0, 1) ** 2)
        middle = bruch - CYST_FLOOR - swelling / 2
        image[abs(Y - middle.astype(np.float32)) < half_height] = BACKGROUND


def _damage(membrane: NDArray) -> NDArray:
    """Say, from 0 to 1, how far the outer bands have lost their pattern in each column."""
    return (membrane / 8).clip(0, 1)


def _scattered(random: Generator, gap: float, radius: float) -> list[complex]:
    """Return places around the fovea that lie about `gap` apart."""
    line = np.arange(-radius, radius, gap)
    grid = (line + 1j * line[:, None]).ravel()
    shifts = gap * random.uniform(-0.15, 0.15, (2, len(grid)))
    return [place for place in grid + shifts[0] + 1j * shifts[1] if abs(place) < radius]


def _add_step(steps: NDArray, rows: NDArray, size: NDArray | float) -> None:
    """A boundary is spread over the rows around it."""
    whole, part = np.divmod(rows, 1)
    columns = np.arange(WIDTH)
    shares = np.outer((*BOUNDARY_BLUR, 0), 1 - part) + np.outer((0, *BOUNDARY_BLUR), part)
    steps[whole.astype(int) + np.arange(-1, 3)[:, None], columns] += size * shares


def _draw_choroid(image: NDArray, bruch: NDArray, random: Generator) -> None:
    below = slice(int(bruch.min()), HEIGHT)
    depth = Y[below] - bruch.astype(np.float32)
    choroid = CHOROID_BRIGHTNESS * np.exp(depth / -55) * (1 + 0.3 * _texture(4, random)[below])
    image[below] += choroid * depth.clip(0, 1)


def _texture(grain: float, random: Generator) -> NDArray:
    """Cut a piece from a larger texture, since drawing fresh noise would take longer than all the rest."""
    top, left = random.integers((HEIGHT, WIDTH))
    return _large_texture(grain)[top : top + HEIGHT, left : left + WIDTH]


@cache
def _large_texture(grain: float) -> NDArray:
    noise = np.random.default_rng(round(10 * grain)).standard_normal((2 * HEIGHT, 2 * WIDTH), dtype=np.float32)
    noise = gaussian_filter(noise, grain)
    return noise / noise.std()
