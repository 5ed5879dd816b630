"""Synthetic B-scans for the demo and the tests. They show how the tool works and prove nothing about accuracy."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import gaussian_filter

from octreview.domain.classes import DEFAULT_CLASSES
from octreview.imaging.depth import Pixels
from octreview.support.storage import replacing

HEIGHT, WIDTH = 496, 512
# From the vitreous down: thickness in pixels, brightness, and how much of the layer the foveal pit removes.
INNER_LAYERS = ((9, 0.66, 1), (13, 0.33, 1), (11, 0.45, 1), (10, 0.23, 1), (8, 0.42, 0.9), (19, 0.16, -0.45))
OUTER_LAYERS = ((2, 0.42, 0), (5, 0.2, 0), (4, 0.76, 0), (5, 0.4, 0))
RPE_THICKNESS = 8
BACKGROUND = 0.06

X = np.arange(WIDTH, dtype=np.float32)
Y = np.arange(HEIGHT, dtype=np.float32)[:, None]


def synthetic_scan(label: str, seed: int) -> Pixels:
    """A macula with drusen (DRUSEN), cysts (DME), a lesion under fluid (CNV) or none of these."""
    random = np.random.default_rng([seed, *label.encode()])
    centre = WIDTH * random.uniform(0.44, 0.56)
    across = (X - centre) / WIDTH
    bruch = HEIGHT * random.uniform(0.46, 0.58) + random.uniform(-40, 40) * across - random.uniform(20, 110) * across**2
    lifted, fluid, swelling = np.zeros((3, WIDTH))
    if label == "DRUSEN":
        for place in centre + random.uniform(-130, 130, random.integers(3, 7)):
            lifted = np.maximum(lifted, _bump(place, random.uniform(8, 15), random.uniform(11, 22)))
    elif label == "CNV":
        place = centre + random.uniform(-40, 40)
        for _ in range(3):
            lifted += _bump(place + random.uniform(-45, 45), 42, random.uniform(14, 26))
        fluid = np.maximum(0, _bump(place + random.choice([-50, 50]), 85, random.uniform(48, 64)) - lifted / 2 - 10)
    elif label == "DME":
        swelling = _bump(centre, random.uniform(65, 100), random.uniform(50, 80))

    image = BACKGROUND + (bruch <= Y) * 0.4 * np.exp(-np.abs(Y - bruch) / 55) * (1 + 0.3 * _texture(random, 4))
    top = bruch
    pit = _bump(centre, 42, 1)
    layers: list[tuple[Any, Any]] = [
        (lifted, 0.36 + 0.07 * _texture(random, 2)),
        (RPE_THICKNESS, 0.85),
        (fluid, BACKGROUND),
    ]
    layers += [(size * (1 - dip * pit), level) for size, level, dip in reversed(INNER_LAYERS + OUTER_LAYERS)]
    nuclear = 3 + len(OUTER_LAYERS)
    layers[nuclear] = (layers[nuclear][0] + swelling - 0.5 * np.minimum(lifted, 22), 0.27 if label == "DME" else 0.16)
    for thickness, level in layers:
        image = np.where((top - thickness <= Y) & (top > Y), level, image)
        top = top - thickness
    if label == "DME":
        for place in centre + np.linspace(-66, 66, 6) + random.uniform(-5, 5, 6):
            room = swelling[int(place)]
            middle = bruch[int(place)] - 34 - room / 2
            image[((X - place) / random.uniform(8, 12)) ** 2 + ((Y - middle) / (0.48 * room)) ** 2 < 1] = BACKGROUND

    speckle = _texture(random, 0.6)
    image = gaussian_filter(image, 1.1) * (1 + 0.13 * speckle) + 0.035 * speckle
    return (255 * image.clip(0, 1)).astype(np.uint8)


def _bump(centre: float, width: float, height: float) -> NDArray:
    return height * np.exp(-(((X - centre) / width) ** 2))


def _texture(random: np.random.Generator, grain: float) -> NDArray:
    noise = gaussian_filter(random.standard_normal((HEIGHT, WIDTH), dtype=np.float32), grain)
    return noise / noise.std()


def write_synthetic_folder(folder: Path, patients_a_class: int = 5, scans_a_patient: int = 2) -> Path:
    """Labelled scans named like Kermany's. Files already there are kept, so their grades stay with them."""
    for index, label in enumerate(DEFAULT_CLASSES):
        for patient in range(1000 * (index + 1), 1000 * (index + 1) + patients_a_class):
            for number in range(1, scans_a_patient + 1):
                path = folder / label / f"{label}-{patient}-{number}-synthetic.png"
                if not path.exists():
                    with replacing(path) as draft:
                        image = Image.fromarray(synthetic_scan(label, 1000 * patient + number))
                        image.save(draft, "PNG", compress_level=1)
    return folder
