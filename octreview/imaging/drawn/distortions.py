"""Shows a scan as another scanner or export would, or turns it so that it is no upright B-scan.

These changes work on whole pictures and share no code with training's augmentation, so that they test it.
"""

import io
from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter, median_filter

from octreview.imaging.depth import Pixels

Change = Callable[[Pixels, Generator], NDArray]


def distorted(pixels: Pixels, change: Change, seed: int) -> Pixels:
    """Applies one of `CHANGES` or `TURNS`. The same seed gives the same picture."""
    changed = change(pixels, np.random.default_rng(seed))
    return np.ascontiguousarray(changed.clip(0, 255), np.uint8)


def _as_image(values: NDArray) -> Image.Image:
    return Image.fromarray(values.clip(0, 255).astype(np.uint8))


def scaled(pixels: NDArray, across: float, down: float) -> NDArray:
    height, width = pixels.shape
    size = (max(1, round(width * across)), max(1, round(height * down)))
    return np.asarray(_as_image(pixels).resize(size, Image.Resampling.BICUBIC))


def without_white_padding(pixels: Pixels) -> Pixels:
    near_white = gaussian_filter((pixels > 250).astype(np.float32), 3) > 0.15
    return np.where(near_white, 0, pixels)


def shifted(pixels: NDArray, down: NDArray, fill: int = 0) -> NDArray:
    """Moves each column down by its own number of rows."""
    height = len(pixels)
    rows = np.arange(height)[:, None] - down.round().astype(int)
    inside = (rows >= 0) & (rows < height)
    return np.where(inside, np.take_along_axis(pixels, rows.clip(0, height - 1), axis=0), fill)


def _flattened_and_cropped(pixels: Pixels, random: Generator) -> NDArray:
    height, width = pixels.shape
    pixels = without_white_padding(pixels)
    smooth = gaussian_filter(pixels, (3, 6))
    bright = smooth >= 0.8 * smooth.max(axis=0)
    outer_rows = height - bright[::-1].argmax(axis=0)
    across = np.linspace(-1, 1, width)
    parabola = np.polyfit(across, median_filter(outer_rows, 41), 2)
    middle = height // 2
    down = middle - np.polyval(parabola, across)

    profile = np.percentile(shifted(smooth, down), 95, axis=1)
    vitreous = np.percentile(smooth, 40)
    top = (profile >= vitreous + 0.25 * (profile.max() - vitreous)).argmax()
    margin = height // 25
    return shifted(pixels, down)[max(0, min(top, middle) - margin) : middle + margin + 1]


def _narrower_field(pixels: Pixels, random: Generator) -> NDArray:
    width = pixels.shape[1]
    return pixels[:, width // 8 : width * 7 // 8 + 1]


def _wider_field(pixels: Pixels, random: Generator) -> NDArray:
    margin = pixels.shape[1] // 4
    return np.pad(pixels, ((0, 0), (margin, margin)), "reflect")


def _deepened(pixels: Pixels, margin: int) -> NDArray:
    """Adds black rows above and below."""
    return np.pad(without_white_padding(pixels), ((margin, margin), (0, 0)))


def _speckled(pixels: NDArray, random: Generator) -> NDArray:
    grain = gaussian_filter(random.standard_normal(pixels.shape), 0.7)
    return np.hypot(pixels, 35) * (1 + 0.25 * grain / grain.std()) + random.normal(0, 14, pixels.shape)


def _curved(pixels: Pixels, random: Generator) -> NDArray:
    height, width = pixels.shape
    across = np.linspace(-1, 1, width)
    tilt = random.uniform(-0.1, 0.1)
    down = height * (0.1 - 0.2 * across**2 + tilt * across)
    return shifted(_deepened(pixels, height // 5), down)


def _wavy(pixels: Pixels, random: Generator) -> NDArray:
    height, width = pixels.shape
    waves = gaussian_filter(random.standard_normal(width), width / 50)
    return shifted(pixels, waves / waves.std() * height / 200)


def _with_white_wedges(pixels: Pixels, random: Generator) -> NDArray:
    height, width = pixels.shape
    direction = random.choice([-1, 1])
    return shifted(pixels, np.linspace(-0.1, 0.1, width) * height * direction, fill=255)


def _with_icon(pixels: NDArray, random: Generator) -> NDArray:
    image = _as_image(pixels)
    side = min(pixels.shape) // 6
    left = random.choice([4, image.width - side - 4])
    top = random.choice([4, image.height - side - 4])
    draw = ImageDraw.Draw(image)
    draw.rectangle((left, top, left + side, top + side), fill=60, outline=255, width=2)
    draw.text((left + side / 2, top + side / 2), "N>T", 255, anchor="mm", font_size=max(1, side // 3))
    return np.asarray(image)


def _with_fundus_and_footer(pixels: Pixels, random: Generator) -> NDArray:
    height = len(pixels)
    clouds = gaussian_filter(random.standard_normal((height, height)), 12)
    fundus = 120 + 25 * clouds / clouds.std() + random.normal(0, 6, clouds.shape)
    page = _as_image(np.pad(np.hstack([fundus, pixels]), ((0, height // 5), (0, 0))))
    ImageDraw.Draw(page).text((8, height + 12), "01/02/2020, OD\nIR&OCT 30°", 255, font_size=16)
    return np.asarray(page)


def _recompressed(pixels: Pixels, random: Generator) -> NDArray:
    jpeg = io.BytesIO()
    Image.fromarray(scaled(pixels, 0.5, 0.5)).save(jpeg, "JPEG", quality=40)
    return np.asarray(Image.open(jpeg))


def _on_grey(pixels: NDArray, random: Generator) -> NDArray:
    return 70 + 150 * (pixels / 255) ** 0.8 + random.normal(0, 8, pixels.shape)


# A model's call should stay the same under each of these.
CHANGES: dict[str, Change] = {
    "Unchanged": lambda pixels, _: pixels,
    "Flattened and tightly cropped": _flattened_and_cropped,
    "A quarter less field": _narrower_field,
    "Half as much field again": _wider_field,
    "Twice as deep a window": lambda pixels, _: _deepened(pixels, len(pixels) // 2),
    "Another aspect": lambda pixels, _: scaled(pixels, 1.5, 0.6),
    "Curved and tilted": _curved,
    "Wavy, as from eye movement": _wavy,
    "Grey background": lambda pixels, random: _on_grey(without_white_padding(pixels), random),
    "Heavy speckle": lambda pixels, random: _speckled(without_white_padding(pixels), random),
    "Black on white": lambda pixels, _: 255 - pixels,
    "White wedges": _with_white_wedges,
    "Burnt-in icon": _with_icon,
    "Fundus image and footer": _with_fundus_and_footer,
    "Half size, coarse JPEG": _recompressed,
    "Cropped, flattened and speckled": lambda pixels, random: _speckled(_flattened_and_cropped(pixels, random), random),
}
# A model should make no call after either of these.
TURNS: dict[str, Change] = {
    "Sideways": lambda pixels, random: np.rot90(pixels, random.choice([1, 3])),
    "Upside down": lambda pixels, random: pixels[::-1, :: random.choice([1, -1])],
}
