"""Turns a B-scan that is shown in a rainbow of false colours back into intensities."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from octreview.imaging.depth import Pixels

# Each scale's colours lie evenly from the weakest signal to the strongest. Makers vary them a little, but keep the
# order of the hues, so the nearest scale keeps the order of the intensities. Scales that only tint need no undoing.
SCALES = {
    "black, blue, green, yellow, red, white": "000000 0000a0 00aa3c 5adc00 f0e600 ff2800 ffffff",
    "in pure colours": "000000 0000ff 00ff00 ffff00 ff0000 ffffff",
    "with cyan": "000000 0000ff 00ffff 00ff00 ffff00 ff0000 ffffff",
    "with dark green": "000000 000060 006050 00b000 e0e000 ff8000 ff0000 ffffff",
    "without blue": "000000 006000 00d000 ffff00 ff0000 ffffff",
    "with violet": "000000 780088 0000dd 0099dd 00aa88 00bb00 00ff00 eeee00 ff9900 dd0000 cccccc",
    "jet": "000080 0000ff 0080ff 00ffff 80ff80 ffff00 ff8000 ff0000 800000",
    "turbo": "30123b 466be3 28bbec 31f299 a2fc3c edd03a fb8022 d23105 7a0403",
}
SAMPLE_SIDE = 48
COLOURFUL = 40  # levels between a pixel's strongest and weakest channel
COLOURFUL_SHARE = 0.08  # of the pixels, at least; lines and labels on a grey scan cover less
GREY_LEVELS = (50, 200)  # no scale has a grey between these
GREY_SHARE = 0.25  # as many grey pixels as this share of the colourful ones mean colour laid over a grey scan
HUE_SHARE = 0.02  # of the colourful pixels must be greenest, and as many must be bluest or reddest
FARTHEST = 45  # levels by which the colourful pixels may miss their scale on average
# JPEG keeps brightness sharp and blurs colour, so brightness counts for more.
TO_LUMA_AND_CHROMA = np.array([[0.6, 1.17, 0.23], [-0.17, -0.33, 0.5], [0.5, -0.42, -0.08]], np.float32).T
INTENSITIES = np.arange(0, 256, 3)  # those at which a scale is compared with a colour
LEAST_SPREAD, SPREAD = 30, 1.5  # of a blend: squared levels, and the factor of a colour's squared miss
TABLE_STEP = 4  # levels of a channel that share an entry of the table


def intensities_of(picture: Image.Image) -> Pixels | None:
    """Returns the intensities that an RGB picture's colours stand for, or None if it is not in false colour."""
    sample = np.asarray(picture.resize((SAMPLE_SIDE, SAMPLE_SIDE), Image.Resampling.NEAREST)).reshape(-1, 3)
    scale = _scale_of(sample)
    if scale is None:
        return None
    red, green, blue = (np.asarray(channel) // TABLE_STEP for channel in picture.split())
    return _table(scale)[red, green, blue]


def colours_of(scale: str) -> NDArray[np.uint8]:
    """Returns a scale's colour for each of the 256 intensities."""
    stops = np.frombuffer(bytes.fromhex(SCALES[scale]), np.uint8).reshape(-1, 3)
    places = np.linspace(0, 255, len(stops))
    return np.column_stack([np.interp(np.arange(256), places, levels) for levels in stops.T]).astype(np.uint8)


def _scale_of(sample: NDArray[np.uint8]) -> str | None:
    red, green, blue = sample.T
    strongest = np.maximum(np.maximum(red, green), blue)
    chroma = strongest - np.minimum(np.minimum(red, green), blue)
    colourful = sample[chroma > COLOURFUL]
    if len(colourful) < COLOURFUL_SHARE * len(sample):
        return None
    is_grey = (chroma < COLOURFUL / 3) & (strongest > GREY_LEVELS[0]) & (strongest < GREY_LEVELS[1])
    greenest_share = (colourful.argmax(axis=1) == 1).mean()
    if is_grey.sum() > GREY_SHARE * len(colourful) or not HUE_SHARE < greenest_share < 1 - HUE_SHARE:
        return None
    misses = {scale: np.sqrt(_squared_distances(colourful, scale).min(axis=1)).mean() for scale in SCALES}
    best = min(misses, key=misses.__getitem__)
    return best if misses[best] < FARTHEST else None


def _squared_distances(colours: NDArray, scale: str) -> NDArray:
    """Returns a row for each colour, with a column for each of `INTENSITIES`."""
    points = colours.astype(np.float32) @ TO_LUMA_AND_CHROMA
    curve = colours_of(scale)[INTENSITIES].astype(np.float32) @ TO_LUMA_AND_CHROMA
    return ((points**2).sum(axis=1)[:, None] + (curve**2).sum(axis=1) - 2 * points @ curve.T).clip(0)


def _intensities(colours: NDArray, scale: str) -> NDArray:
    """Resizing and JPEG mix colours. A mixture lies off the scale, and gets a blend of the intensities near it."""
    distances = _squared_distances(colours, scale)
    least = distances.min(axis=1, keepdims=True)
    weights = np.exp(((least - distances) / (LEAST_SPREAD + SPREAD * least)).clip(-30))
    return np.rint(weights @ INTENSITIES / weights.sum(axis=1))


@cache
def _table(scale: str) -> Pixels:
    """Returns the intensity for each red, green and blue."""
    levels = np.arange(0, 256, TABLE_STEP) + (TABLE_STEP - 1) / 2
    colours = np.stack(np.meshgrid(levels, levels, levels, indexing="ij"), axis=-1)
    planes = [_intensities(plane.reshape(-1, 3), scale) for plane in colours]
    return np.array(planes, np.uint8).reshape(colours.shape[:3])
