"""Draws pictures that are no B-scan, from which a model's gate learns what to turn away."""

import string

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

from octreview.imaging.depth import Pixels

SIDE = 256
CHARACTERS = list(string.ascii_letters + string.digits + " " * 12)


def non_scan(seed: int) -> Pixels:
    """Draws one picture that is no B-scan. Consecutive seeds go through the kinds of picture in turn."""
    random = np.random.default_rng(seed)
    kinds = (_clutter, _clutter, _clutter, _landscape, _landscape, _texture, _page, _fundus, _blank)
    values = kinds[seed % len(kinds)](random)
    noise = random.normal(0, 12 * random.random() ** 3, (SIDE, SIDE))
    image = Image.fromarray((values + noise).clip(0, 255).astype(np.uint8))
    return np.asarray(image.filter(ImageFilter.GaussianBlur(2 * random.random() ** 3)))


def _clouds(random: Generator, smoothness: float) -> NDArray:
    """Returns noise whose power falls with frequency, as a photograph's does."""
    down = np.fft.fftfreq(SIDE)[:, None]
    across = np.fft.rfftfreq(SIDE) * np.exp(random.normal(0, 0.8))
    spectrum = np.fft.rfft2(random.standard_normal((SIDE, SIDE))) / (np.hypot(down, across) + 1e-3) ** smoothness
    values = np.fft.irfft2(spectrum)
    return (values - values.mean()) / values.std()


def _texture(random: Generator) -> NDArray:
    """Draws clouds, or stripes that clouds bend."""
    values = _clouds(random, random.choice([0, random.uniform(0, 2.5)]))
    if random.random() < 0.4:
        bends = values * random.uniform(0, 3)
        rows, columns = np.indices((SIDE, SIDE))
        row_frequency, column_frequency = random.normal(0, 0.2, 2)
        phase = rows * row_frequency + columns * column_frequency
        values = np.sin(bends + phase)
    return random.uniform(-30, 220) + random.uniform(5, 90) * values


def _clutter(random: Generator) -> NDArray:
    """Draws shapes of all sizes that hide each other."""
    background = int(random.choice([0, 255, int(random.integers(256))]))
    image = Image.new("L", (SIDE, SIDE), background)
    draw = ImageDraw.Draw(image)
    for _ in range(int(2 ** random.uniform(0, 9))):
        _draw_shape(draw, random)
    lit = np.asarray(image) * (1 + random.uniform(0, 0.4) * _clouds(random, 2))
    return lit + random.uniform(0, 25) * _clouds(random, random.uniform(0.5, 1.5))


def _draw_shape(draw: ImageDraw.ImageDraw, random: Generator) -> None:
    centre = random.uniform(0, SIDE, 2)
    radii = 4 / random.uniform(0.03, 0.6) * np.exp(random.normal(0, 0.6, 2))
    box = [*(centre - radii), *(centre + radii)]
    shade = int(random.integers(256))
    shape = ("ellipse", "rectangle", "polygon", "line")[random.integers(4)]
    if shape == "ellipse":
        draw.ellipse(box, shade)
    elif shape == "rectangle":
        draw.rectangle(box, shade)
    elif shape == "polygon":
        corners = centre + radii * random.normal(0, 1, (4, 2))
        draw.polygon(corners.ravel().tolist(), shade)
    else:
        ends = centre + 3 * radii * random.normal(0, 1, (2, 2))
        draw.line(ends.ravel().tolist(), shade, width=int(random.integers(1, 6)))


def _landscape(random: Generator) -> NDArray:
    """Draws bands and a horizon, like the photographs that come closest to a retina."""
    rows = np.arange(SIDE)[:, None]
    values = random.uniform(0, 255) + random.uniform(0, 30) * _clouds(random, 1.8)
    for top in np.sort(random.uniform(0.15, 0.95, random.integers(1, 5))) * SIDE:
        edge = top + 25 * random.random() ** 2 * _clouds(random, random.uniform(1.2, 2.5))[0]
        pattern = _clutter(random) if random.random() < 0.3 else _texture(random)
        band = random.uniform(0, 200) + random.uniform(0.1, 1) * (pattern - pattern.mean())
        fading = np.exp(-np.abs(rows - edge) * random.uniform(0, 0.02))
        below_edge = 0.5 + 0.5 * np.tanh((rows - edge) / 2 ** random.uniform(-1, 4))
        values = values + (band * fading - values) * below_edge
    return values


def _page(random: Generator) -> NDArray:
    """Draws lines of text, with a rule or a graph here and there."""
    image = Image.new("L", (2 * SIDE, 2 * SIDE), 255)
    draw = ImageDraw.Draw(image)
    font_size = int(2 ** random.uniform(2.5, 5.5))
    top = random.integers(SIDE)
    bottom = top + int(2 ** random.uniform(4, 9))
    line_spacing = int(font_size * random.uniform(1.1, 2.5))
    for row in range(top, bottom, line_spacing):
        letters = random.choice(CHARACTERS, random.integers(3, 900 // font_size + 4))
        draw.text((random.uniform(0, 60), row), "".join(letters), 0, font_size=font_size)
        if random.random() < 0.15:
            heights = row + random.choice([0, 8]) * random.normal(0, 1, 32).cumsum()
            points = np.column_stack([np.linspace(0, 2 * SIDE, 32), heights])
            draw.line(points.ravel().tolist(), 0, width=int(random.integers(1, 5)))
    values = np.asarray(image.reduce(2)) * random.uniform(0.6, 1) * (1 + 0.1 * random.random() * _clouds(random, 2))
    return 255 - values if random.random() < 0.25 else values


def _fundus(random: Generator) -> NDArray:
    """Draws a fundus photograph, with vessels that leave an optic disc."""
    disc = random.uniform(-0.3, 0.3, 2) * (1, 0.3)
    vessels = Image.new("L", (SIDE, SIDE))
    draw = ImageDraw.Draw(vessels)
    for _ in range(random.integers(6, 24)):
        angles = random.uniform(0, 2 * np.pi) + random.normal(0, 0.25, 20).cumsum()
        steps = np.column_stack([np.cos(angles), np.sin(angles)])
        points = SIDE * (disc + 0.5) + 10 * steps.cumsum(axis=0)
        draw.line(points.ravel().tolist(), 1, width=int(random.integers(1, 5)))

    rows, columns = np.indices((SIDE, SIDE)) / SIDE - 0.5
    from_centre = np.hypot(rows, columns)
    from_disc = np.hypot(columns - disc[0], rows - disc[1])
    values = 1 - random.uniform(0, 1) * from_centre + random.uniform(-0.6, 1) * np.exp(-((from_disc / 0.07) ** 2))
    values *= (1 + 0.08 * _clouds(random, 1.3)) * (1 - random.uniform(-0.3, 0.6) * np.asarray(vessels))
    values *= random.uniform(70, 200)
    field_radius = random.choice([0.48, 0.6, 1])
    return np.where(from_centre < field_radius, values, 0)


def _blank(random: Generator) -> NDArray:
    """Draws an even picture, or a scan that missed the eye: noise that fades with depth."""
    level = random.choice([0, 255, random.uniform(0, 80), random.uniform(0, 255)])
    fading = 1 + random.choice([0, random.uniform(-1, 1)]) * np.linspace(-1, 1, SIDE)[:, None]
    return level * fading * (1 + random.choice([0, random.uniform(0, 0.7)]) * _clouds(random, 0.2))
