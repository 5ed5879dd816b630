"""Drawn pictures that are no B-scan, from which a gate learns what to turn away."""

import string

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

from octreview.imaging.depth import Pixels

SIDE = 256


def stranger(seed: int) -> Pixels:
    random = np.random.default_rng(seed)
    draw = (_clutter, _clutter, _clutter, _landscape, _landscape, _texture, _page, _fundus, _blank)[seed % 9]
    values = draw(random) + random.normal(0, 12 * random.random() ** 3, (SIDE, SIDE))
    image = Image.fromarray(values.clip(0, 255).astype(np.uint8))
    return np.asarray(image.filter(ImageFilter.GaussianBlur(2 * random.random() ** 3)))


def _clouds(random: Generator, roughness: float) -> NDArray:
    """Noise whose power falls with frequency, as a photograph's does."""
    down, across = np.fft.fftfreq(SIDE)[:, None], np.fft.rfftfreq(SIDE) * np.exp(random.normal(0, 0.8))
    spectrum = np.fft.rfft2(random.standard_normal((SIDE, SIDE))) / (np.hypot(down, across) + 1e-3) ** roughness
    values = np.fft.irfft2(spectrum)
    return (values - values.mean()) / values.std()


def _texture(random: Generator) -> NDArray:
    values = _clouds(random, random.choice([0, random.uniform(0, 2.5)]))
    if random.random() < 0.4:
        values = np.sin(
            values * random.uniform(0, 3) + np.add(*np.indices((SIDE, SIDE)) * random.normal(0, 0.2, (2, 1, 1)))
        )
    return random.uniform(-30, 220) + random.uniform(5, 90) * values


def _clutter(random: Generator) -> NDArray:
    """Shapes of all sizes that hide each other."""
    draw = ImageDraw.Draw(
        image := Image.new("L", (SIDE, SIDE), int(random.choice([0, 255, int(random.integers(256))])))
    )
    for _ in range(int(2 ** random.uniform(0, 9))):
        centre, reach = random.uniform(0, SIDE, 2), 4 / random.uniform(0.03, 0.6) * np.exp(random.normal(0, 0.6, 2))
        corners, shade = [*(centre - reach), *(centre + reach)], int(random.integers(256))
        if (shape := random.integers(4)) < 2:
            (draw.ellipse, draw.rectangle)[shape](corners, shade)
        elif shape == 2:
            draw.polygon((centre + reach * random.normal(0, 1, (4, 2))).ravel().tolist(), shade)
        else:
            draw.line(
                (centre + 3 * reach * random.normal(0, 1, (2, 2))).ravel().tolist(), shade, int(random.integers(1, 6))
            )
    lit = np.asarray(image) * (1 + random.uniform(0, 0.4) * _clouds(random, 2))
    return lit + random.uniform(0, 25) * _clouds(random, random.uniform(0.5, 1.5))


def _landscape(random: Generator) -> NDArray:
    """Bands and a horizon: the photographs that come closest to a retina."""
    rows, values = np.arange(SIDE)[:, None], random.uniform(0, 255) + random.uniform(0, 30) * _clouds(random, 1.8)
    for top in np.sort(random.uniform(0.15, 0.95, random.integers(1, 5))) * SIDE:
        edge = top + 25 * random.random() ** 2 * _clouds(random, random.uniform(1.2, 2.5))[0]
        band = _clutter(random) if random.random() < 0.3 else _texture(random)
        lit = (random.uniform(0, 200) + random.uniform(0.1, 1) * (band - band.mean())) * np.exp(
            -np.abs(rows - edge) * random.uniform(0, 0.02)
        )
        values = values + (lit - values) * (0.5 + 0.5 * np.tanh((rows - edge) / 2 ** random.uniform(-1, 4)))
    return values


def _page(random: Generator) -> NDArray:
    draw = ImageDraw.Draw(image := Image.new("L", (2 * SIDE, 2 * SIDE), 255))
    size, top = int(2 ** random.uniform(2.5, 5.5)), random.integers(SIDE)
    for row in range(top, top + int(2 ** random.uniform(4, 9)), int(size * random.uniform(1.1, 2.5))):
        letters = random.choice(
            list(string.ascii_letters + string.digits + " " * 12), random.integers(3, 900 // size + 4)
        )
        draw.text((random.uniform(0, 60), row), "".join(letters), 0, font_size=size)
        if random.random() < 0.15:
            heights = row + random.choice([0, 8]) * random.normal(0, 1, 32).cumsum()
            draw.line(np.c_[np.linspace(0, 2 * SIDE, 32), heights].ravel().tolist(), 0, int(random.integers(1, 5)))
    values = np.asarray(image.reduce(2)) * random.uniform(0.6, 1) * (1 + 0.1 * random.random() * _clouds(random, 2))
    return 255 - values if random.random() < 0.25 else values


def _fundus(random: Generator) -> NDArray:
    rows, columns = np.indices((SIDE, SIDE)) / SIDE - 0.5
    disc = random.uniform(-0.3, 0.3, 2) * (1, 0.3)
    draw = ImageDraw.Draw(vessels := Image.new("L", (SIDE, SIDE)))
    for _ in range(random.integers(6, 24)):
        angles = random.uniform(0, 2 * np.pi) + random.normal(0, 0.25, 20).cumsum()
        points = SIDE * (disc + 0.5) + 10 * np.c_[np.cos(angles), np.sin(angles)].cumsum(0)
        draw.line(points.ravel().tolist(), 1, int(random.integers(1, 5)))
    radius, from_disc = np.hypot(rows, columns), np.hypot(columns - disc[0], rows - disc[1])
    values = 1 - random.uniform(0, 1) * radius + random.uniform(-0.6, 1) * np.exp(-((from_disc / 0.07) ** 2))
    values *= (1 + 0.08 * _clouds(random, 1.3)) * (1 - random.uniform(-0.3, 0.6) * np.asarray(vessels))
    return values * random.uniform(70, 200) * (radius < random.choice([0.48, 0.6, 1]))


def _blank(random: Generator) -> NDArray:
    """Also a scan that missed the eye: noise that fades with depth."""
    level = random.choice([0, 255, random.uniform(0, 80), random.uniform(0, 255)])
    fading = 1 + random.choice([0, random.uniform(-1, 1)]) * np.linspace(-1, 1, SIDE)[:, None]
    return level * fading * (1 + random.choice([0, random.uniform(0, 0.7)]) * _clouds(random, 0.2))
