"""Draws synthetic B-scans for the demo and the tests. They show how the tool works and prove nothing about accuracy."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import gaussian_filter

from octreview.domain.classes import DEFAULT_CLASSES
from octreview.imaging.depth import Pixels
from octreview.support.storage import replacing


class Layer(NamedTuple):
    """One layer of the retina, away from the fovea."""

    thickness: int  # pixels
    brightness: float
    foveal_thinning: float  # the share of the layer that the foveal pit removes


class Lesions(NamedTuple):
    """For each column, the height in pixels of each kind of lesion."""

    elevation: NDArray  # of the pigment epithelium
    subretinal_fluid: NDArray
    swelling: NDArray  # of the outer nuclear layer


HEIGHT, WIDTH = 496, 512
OUTER_NUCLEAR_LAYER = Layer(19, 0.16, -0.45)
# From the vitreous down to the pigment epithelium.
LAYERS = (
    Layer(9, 0.66, 1),
    Layer(13, 0.33, 1),
    Layer(11, 0.45, 1),
    Layer(10, 0.23, 1),
    Layer(8, 0.42, 0.9),
    OUTER_NUCLEAR_LAYER,
    Layer(2, 0.42, 0),
    Layer(5, 0.2, 0),
    Layer(4, 0.76, 0),
    Layer(5, 0.4, 0),
)
RPE_THICKNESS = 8
BACKGROUND, RPE_BRIGHTNESS, SWOLLEN_BRIGHTNESS = 0.06, 0.85, 0.27

X = np.arange(WIDTH, dtype=np.float32)
Y = np.arange(HEIGHT, dtype=np.float32)[:, None]


def synthetic_scan(label: str, seed: int) -> Pixels:
    """Draws a macula with drusen (DRUSEN), cysts (DME), a lesion under fluid (CNV) or none of these."""
    random = np.random.default_rng([seed, *label.encode()])
    fovea = WIDTH * random.uniform(0.44, 0.56)
    across = (X - fovea) / WIDTH
    bruch = HEIGHT * random.uniform(0.46, 0.58) + random.uniform(-40, 40) * across - random.uniform(20, 110) * across**2
    lesions = _lesions(label, fovea, random)

    choroid = np.where(bruch <= Y, 0.4, 0) * np.exp(-np.abs(Y - bruch) / 55)
    image = BACKGROUND + choroid * (1 + 0.3 * _texture(random, 4))
    bottom = bruch
    for thickness, brightness in _bands(label, fovea, lesions, random):
        top = bottom - thickness
        image = np.where((top <= Y) & (bottom > Y), brightness, image)
        bottom = top
    if label == "DME":
        _draw_cysts(image, fovea, bruch, lesions.swelling, random)

    speckle = _texture(random, 0.6)
    image = gaussian_filter(image, 1.1) * (1 + 0.13 * speckle) + 0.035 * speckle
    return (255 * image.clip(0, 1)).astype(np.uint8)


def _lesions(label: str, fovea: float, random: Generator) -> Lesions:
    elevation, fluid, swelling = np.zeros((3, WIDTH))
    if label == "DRUSEN":
        for centre in fovea + random.uniform(-130, 130, random.integers(3, 7)):
            elevation = np.maximum(elevation, _bump(centre, random.uniform(8, 15), random.uniform(11, 22)))
    elif label == "CNV":
        centre = fovea + random.uniform(-40, 40)
        for _ in range(3):
            elevation += _bump(centre + random.uniform(-45, 45), 42, random.uniform(14, 26))
        detachment = _bump(centre + random.choice([-50, 50]), 85, random.uniform(48, 64))
        fluid = np.maximum(0, detachment - elevation / 2 - 10)
    elif label == "DME":
        swelling = _bump(fovea, random.uniform(65, 100), random.uniform(50, 80))
    return Lesions(elevation, fluid, swelling)


def _bands(
    label: str, fovea: float, lesions: Lesions, random: Generator
) -> Iterator[tuple[NDArray | float, NDArray | float]]:
    """Yields the thickness and the brightness of each band, from Bruch's membrane up."""
    yield lesions.elevation, 0.36 + 0.07 * _texture(random, 2)
    yield RPE_THICKNESS, RPE_BRIGHTNESS
    yield lesions.subretinal_fluid, BACKGROUND
    pit = _bump(fovea, 42, 1)
    for layer in reversed(LAYERS):
        thickness = layer.thickness * (1 - layer.foveal_thinning * pit)
        brightness = layer.brightness
        if layer is OUTER_NUCLEAR_LAYER:
            thickness = thickness + lesions.swelling - 0.5 * np.minimum(lesions.elevation, 22)
            if label == "DME":
                brightness = SWOLLEN_BRIGHTNESS
        yield thickness, brightness


def _draw_cysts(image: NDArray, fovea: float, bruch: NDArray, swelling: NDArray, random: Generator) -> None:
    for column in fovea + np.linspace(-66, 66, 6) + random.uniform(-5, 5, 6):
        height = swelling[int(column)]
        row = bruch[int(column)] - 34 - height / 2
        inside = ((X - column) / random.uniform(8, 12)) ** 2 + ((Y - row) / (0.48 * height)) ** 2 < 1
        image[inside] = BACKGROUND


def _bump(centre: float, width: float, height: float) -> NDArray:
    return height * np.exp(-(((X - centre) / width) ** 2))


def _texture(random: Generator, grain: float) -> NDArray:
    noise = gaussian_filter(random.standard_normal((HEIGHT, WIDTH), dtype=np.float32), grain)
    return noise / noise.std()


def write_synthetic_folder(folder: Path, patients_a_class: int = 5, scans_a_patient: int = 2) -> Path:
    """Writes labelled scans named like Kermany's. Files already there are kept, so their grades stay with them."""
    for class_number, label in enumerate(DEFAULT_CLASSES, 1):
        first_patient = 1000 * class_number
        for patient in range(first_patient, first_patient + patients_a_class):
            for number in range(1, scans_a_patient + 1):
                path = folder / label / f"{label}-{patient}-{number}-synthetic.png"
                if not path.exists():
                    with replacing(path) as draft:
                        image = Image.fromarray(synthetic_scan(label, 1000 * patient + number))
                        image.save(draft, "PNG", compress_level=1)
    return folder
