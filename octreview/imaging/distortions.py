"""Ways in which another scanner or export would show the same eye, and pictures that are no upright B-scan.

They work on whole pictures and share no code with training's augmentation, so that they test it.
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
    return np.ascontiguousarray(change(pixels, np.random.default_rng(seed)).clip(0, 255), np.uint8)


def _scaled(pixels: NDArray, across: float, down: float) -> NDArray:
    size = (max(1, round(pixels.shape[1] * across)), max(1, round(len(pixels) * down)))
    return np.asarray(Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).resize(size, Image.Resampling.BICUBIC))


def _unpadded(pixels: Pixels) -> Pixels:
    return np.where(gaussian_filter((pixels > 250).astype(np.float32), 3) > 0.15, 0, pixels)


def _shifted(pixels: NDArray, down: NDArray, fill: int = 0) -> NDArray:
    rows = np.arange(len(pixels))[:, None] - down.round().astype(int)
    inside = (rows >= 0) & (rows < len(pixels))
    return np.where(inside, np.take_along_axis(pixels, rows.clip(0, len(pixels) - 1), 0), fill)


def _flattened_and_cropped(pixels: Pixels, random: Generator) -> NDArray:
    pixels = _unpadded(pixels)
    smooth, across = gaussian_filter(pixels, (3, 6)), np.linspace(-1, 1, pixels.shape[1])
    outer = len(pixels) - (smooth >= 0.8 * smooth.max(0))[::-1].argmax(0)
    middle, margin = len(pixels) // 2, len(pixels) // 25
    down = middle - np.polyval(np.polyfit(across, median_filter(outer, 41), 2), across)
    profile = np.percentile(_shifted(smooth, down), 95, axis=1)
    vitreous = np.percentile(smooth, 40)
    top = (profile >= vitreous + 0.25 * (profile.max() - vitreous)).argmax()
    return _shifted(pixels, down)[max(0, min(top, middle) - margin) : middle + margin + 1]


def _speckled(pixels: NDArray, random: Generator) -> NDArray:
    grain = gaussian_filter(random.standard_normal(pixels.shape), 0.7)
    return np.hypot(pixels, 35) * (1 + 0.25 * grain / grain.std()) + random.normal(0, 14, pixels.shape)


def _curved(pixels: Pixels, random: Generator) -> NDArray:
    across = np.linspace(-1, 1, pixels.shape[1])
    down = len(pixels) * (0.1 - 0.2 * across**2 + random.uniform(-0.1, 0.1) * across)
    return _shifted(np.pad(_unpadded(pixels), ((len(pixels) // 5,) * 2, (0, 0))), down)


def _wavy(pixels: Pixels, random: Generator) -> NDArray:
    waves = gaussian_filter(random.standard_normal(pixels.shape[1]), pixels.shape[1] / 50)
    return _shifted(pixels, waves / waves.std() * len(pixels) / 200)


def _wedged(pixels: Pixels, random: Generator) -> NDArray:
    return _shifted(pixels, np.linspace(-0.1, 0.1, pixels.shape[1]) * len(pixels) * random.choice([-1, 1]), 255)


def _with_icon(pixels: NDArray, random: Generator) -> NDArray:
    image, side = Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), min(pixels.shape) // 6
    left, top = random.choice([4, image.width - side - 4]), random.choice([4, image.height - side - 4])
    draw = ImageDraw.Draw(image)
    draw.rectangle((left, top, left + side, top + side), fill=60, outline=255, width=2)
    draw.text((left + side / 2, top + side / 2), "N>T", 255, anchor="mm", font_size=max(1, side // 3))
    return np.asarray(image)


def _exported(pixels: Pixels, random: Generator) -> NDArray:
    side = len(pixels)
    fundus = gaussian_filter(random.standard_normal((side, side)), 12)
    fundus = 120 + 25 * fundus / fundus.std() + random.normal(0, 6, fundus.shape)
    page = np.pad(np.hstack([fundus.clip(0, 255), pixels]), ((0, side // 5), (0, 0))).astype(np.uint8)
    ImageDraw.Draw(image := Image.fromarray(page)).text((8, side + 12), "01/02/2020, OD\nIR&OCT 30°", 255, font_size=16)
    return np.asarray(image)


def _recompressed(pixels: Pixels, random: Generator) -> NDArray:
    Image.fromarray(_scaled(pixels, 0.5, 0.5)).save(file := io.BytesIO(), "JPEG", quality=40)
    return np.asarray(Image.open(file))


def _on_grey(pixels: NDArray, random: Generator) -> NDArray:
    return 70 + 150 * (pixels / 255) ** 0.8 + random.normal(0, 8, pixels.shape)


# The call should stay.
CHANGES: dict[str, Change] = {
    "Unchanged": lambda pixels, _: pixels,
    "Flattened and tightly cropped": _flattened_and_cropped,
    "A quarter less field": lambda pixels, _: pixels[:, pixels.shape[1] // 8 : pixels.shape[1] * 7 // 8 + 1],
    "Half as much field again": lambda pixels, _: np.pad(pixels, ((0, 0), (pixels.shape[1] // 4,) * 2), "reflect"),
    "Twice as deep a window": lambda pixels, _: np.pad(_unpadded(pixels), ((len(pixels) // 2,) * 2, (0, 0))),
    "Another aspect": lambda pixels, _: _scaled(pixels, 1.5, 0.6),
    "Curved and tilted": _curved,
    "Wavy, as from eye movement": _wavy,
    "Grey background": lambda pixels, random: _on_grey(_unpadded(pixels), random),
    "Heavy speckle": lambda pixels, random: _speckled(_unpadded(pixels), random),
    "Black on white": lambda pixels, _: 255 - pixels,
    "White wedges": _wedged,
    "Burnt-in icon": _with_icon,
    "Fundus image and footer": _exported,
    "Half size, coarse JPEG": _recompressed,
    "Cropped, flattened and speckled": lambda pixels, random: _speckled(_flattened_and_cropped(pixels, random), random),
}
# There should be no call.
TURNS: dict[str, Change] = {
    "Sideways": lambda pixels, random: np.rot90(pixels, random.choice([1, 3])),
    "Upside down": lambda pixels, random: pixels[::-1, :: random.choice([1, -1])],
}
