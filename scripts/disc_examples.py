"""Makes the examples that the detector of the optic disc learns from.

There are few real discs, all deeply cupped and from one scanner, so each is redrawn with other cups, fields and
contrasts. Macular scans get the same changes, or the changes themselves would give a disc away.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import binary_dilation, gaussian_filter, gaussian_filter1d

from octreview.imaging.depth import Pixels
from octreview.imaging.frames.retina import WHITE, find_retina
from octreview.imaging.optic_disc import HEIGHT, WIDTH, shrunk

ROWS, COLUMNS = 240, 194  # scans are changed at this size
ACROSS = np.linspace(0, 1, COLUMNS)
DOWN = np.arange(ROWS, dtype=np.float32)[:, None]
MIRRORED = 0.35  # of a scan's width
RPE = 11  # in a mask
Span = tuple[float, float]  # from left to right, as shares of the width


class Source(NamedTuple):
    pixels: Pixels
    opening: Span | None = None  # where the disc interrupts the pigment epithelium


class Example(NamedTuple):
    frame: Pixels
    opening: Span | None
    baseline: float  # the height of the outer retina in the frame, as a share


def source_of(picture: Image.Image, opening: Span | None = None) -> Source:
    return Source(np.asarray(picture.convert("L").resize((COLUMNS, ROWS), Image.Resampling.BOX)), opening)


def opening_in(mask: Path) -> Span:
    """Returns the widest run of a mask's columns that have no pigment epithelium."""
    has_rpe = (np.asarray(Image.open(mask)) == RPE).any(axis=0)
    columns = np.flatnonzero(has_rpe)
    widest = np.diff(columns).argmax()
    return columns[widest] / len(has_rpe), columns[widest + 1] / len(has_rpe)


def mirrored_disc(picture: Image.Image, rim: float, kept: float) -> Source:
    """Makes a whole disc from one at the edge of a macular scan, by mirroring the `kept` share of it."""
    if rim < 0.5:
        picture = picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        rim = 1 - rim
    middle = rim + kept * (1 - rim)
    half = np.asarray(picture.convert("L"))[
        :, round((middle - MIRRORED) * picture.width) : round(middle * picture.width)
    ]
    radius = (middle - rim) / MIRRORED / 2
    return source_of(Image.fromarray(np.hstack([half, half[:, ::-1]])), (0.5 - radius, 0.5 + radius))


def example_of(source: Source, random: Generator) -> Example:
    pixels = _without_white_padding(source.pixels)
    opening = source.opening
    if opening:
        if random.random() < 0.5:
            pixels = _with_another_cup(pixels, opening, random)
        pixels, opening = _disc_field(pixels, opening, random)
    else:
        if random.random() < 0.2:
            pixels = _with_detachment(pixels, random)
        pixels = _macular_field(pixels, random)
    pixels = _bent(pixels, random)
    if random.random() < 0.3:
        pixels = _shadowed(pixels, random)
    return framed_example(_exposed(_cropped(pixels, random), random), opening)


def framed_example(pixels: Pixels, opening: Span | None = None) -> Example:
    retina = find_retina(pixels)
    frame = shrunk(retina.framed(pixels, 2 * HEIGHT, 2 * WIDTH))
    return Example(frame, opening, retina.above / (retina.above + retina.below))


def grafted(example: Example, macula: Example, random: Generator) -> Example:
    """Replaces the retina beside the disc, or beside any part of a macular scan, with that of another scan.

    So a disc also appears beside a fovea, beside lesions and between other scanners' layers.
    """
    left, right = example.opening or sorted(random.uniform(0.2, 0.8, 2))
    across = np.linspace(0, 1, WIDTH)
    margins = random.uniform(0, 0.25, 2)
    beyond = np.maximum(left - margins[0] - across, across - right - margins[1])
    share = (beyond / 0.1).clip(0, 1)
    rows = np.arange(HEIGHT) + round((macula.baseline - example.baseline) * HEIGHT)
    frame = example.frame * (1 - share) + macula.frame[rows.clip(0, HEIGHT - 1)] * share
    return example._replace(frame=frame.astype(np.uint8))


def _without_white_padding(pixels: Pixels) -> NDArray:
    """Padding that is dimmed would pass for the retina."""
    white = pixels >= WHITE
    if white.mean() > 0.002:
        pixels = np.where(binary_dilation(white, iterations=2), 0, pixels)
    return pixels.astype(np.float32)


def _sampled(pixels: NDArray, rows: NDArray) -> NDArray:
    """Takes each pixel from the given row of its column."""
    return np.take_along_axis(pixels, rows.round().astype(int).clip(0, len(pixels) - 1), axis=0)


def _surface(pixels: NDArray) -> NDArray:
    smooth = gaussian_filter(pixels, (2, 1))
    dark, bright = np.percentile(smooth[::4, ::4], (15, 99))
    darkness = (1 - (smooth - dark) / (0.2 * (bright - dark))).clip(-1, 1)
    in_tissue = np.maximum.accumulate(smooth > dark + 0.45 * (bright - dark))
    return gaussian_filter1d(np.where(in_tissue, -1, darkness).cumsum(axis=0).argmax(axis=0).astype(float), 1)


def _with_another_cup(pixels: NDArray, opening: Span, random: Generator) -> NDArray:
    """Raises the cup's floor, up to a disc with no cup or a swollen one."""
    surface = _surface(pixels)
    left, right = opening
    rims = (left - 0.03, right + 0.03)
    level = np.interp(ACROSS, rims, np.interp(rims, ACROSS, surface))
    from_middle = (ACROSS - (left + right) / 2) / (right - left)
    inside = gaussian_filter1d((np.abs(from_middle) < 0.6).astype(float), 2)
    filled = (surface - level) * inside * random.uniform(0.3, 1)
    swelling = np.exp(-((from_middle / 0.6) ** 2)) * max(0, random.uniform(-45, 30))
    raised = (surface - filled - swelling).clip(2, ROWS - 10)
    # The swelling thickens the inner retina and leaves the pigment epithelium in place; the floor rises as a whole.
    depth = DOWN - raised
    rows = (
        DOWN
        + filled * (1 - depth / (ROWS - raised) * 0.6).clip(0, 1)
        + swelling * (1 - depth / (swelling + 25)).clip(0, 1)
    )
    fading = 1 - inside * random.uniform(0, 0.6) * (depth / random.uniform(10, 60)).clip(0, 1)
    return _sampled(pixels, rows) * fading


def _with_detachment(pixels: NDArray, random: Generator) -> NDArray:
    """Lifts the retina over a dark dome, which hides the pigment epithelium's level much as a disc does."""
    from_middle = (ACROSS - random.normal(0.5, 0.12)) / random.uniform(0.06, 0.25)
    height = gaussian_filter1d(np.sqrt((1 - from_middle**2).clip(0)), 2) * random.uniform(15, 75)
    outer_retina = gaussian_filter1d(_surface(pixels), 8) + random.uniform(25, 45)
    under_dome = ((DOWN + height - outer_retina) / 6).clip(0, 1) * (height / 10).clip(0, 1)
    return _sampled(pixels, DOWN + height) * (1 - under_dome * random.uniform(0.3, 0.9))


def _disc_field(pixels: NDArray, opening: Span, random: Generator) -> tuple[NDArray, Span]:
    """Shows the disc at another size and place, as scans of 3 to 12 mm would."""
    left, right = opening
    size = np.exp(random.uniform(np.log(0.12), np.log(0.62)))
    is_centred = random.random() < 0.5
    middle = random.normal(0.5, 0.04) if is_centred else random.uniform(0, 1)
    new_left, new_right = middle - size / 2, middle + size / 2
    scale = (right - left) / size
    # Where the scan is too short for the field, its sides are stretched.
    first = max(0, left - scale * max(new_left, 0.01))
    last = min(1, right + scale * max(1 - new_right, 0.01))
    cup = middle + size * random.uniform(-0.2, 0.2)
    places = (min(0, new_left - 0.01), new_left, cup, new_right, max(1, new_right + 0.01))
    sources = (first, left, (left + right) / 2, right, last)
    return _resampled(pixels, np.interp(ACROSS, places, sources)), (new_left, new_right)


def _macular_field(pixels: NDArray, random: Generator) -> NDArray:
    """Shows the middle of the scan at another size. Neither edge comes inwards, since a disc may lie there."""
    if random.random() < 0.15:  # mirrored, as some discs are
        return _resampled(pixels, random.uniform(0.45, 0.7) - np.abs(ACROSS - 0.5) * random.uniform(0.5, 0.85))
    if random.random() < 0.25:
        half = random.uniform(0.1, 0.2)
        squeezed = half * random.uniform(0.5, 1)
        places = (0, 0.5 - squeezed, 0.5 + squeezed, 1)
        return _resampled(pixels, np.interp(ACROSS, places, (0.1, 0.5 - half, 0.5 + half, 0.9)))
    first, last = random.uniform(-0.15, 0.25, 2).clip(0)
    return _resampled(pixels, first + ACROSS * (1 - last - first))


def _resampled(pixels: NDArray, across: NDArray) -> NDArray:
    columns = across.clip(0, 1) * (COLUMNS - 1.001)
    whole = columns.astype(int)
    part = (columns - whole).astype(np.float32)
    return pixels[:, whole] * (1 - part) + pixels[:, whole + 1] * part


def _bent(pixels: NDArray, random: Generator) -> NDArray:
    """Tilts, curves and ripples the scan. Some scans run out of the window, as real ones do."""
    across = 2 * ACROSS - 1
    ripples = gaussian_filter1d(random.standard_normal(COLUMNS), random.uniform(2, 15))
    down = random.normal(0, 12) * across + random.normal(0, 14) * (across**2 - 0.4)
    down += ripples / ripples.std() * random.exponential(1)
    down += random.normal(0, 8) * np.abs(across - random.uniform(-0.3, 0.3))
    rows = DOWN + down + random.normal(0, 10)
    return np.where(rows < 0, np.percentile(pixels[::4, ::4], 10), _sampled(pixels, rows))


def _shadowed(pixels: NDArray, random: Generator) -> NDArray:
    """Casts the shadow of a floater on all layers, or that of blood on those below it."""
    band = np.exp(-(((ACROSS - random.random()) / random.uniform(0.01, 0.16)) ** 4))
    start = random.choice([0, random.uniform(0.2, 0.6)]) * ROWS
    strength = random.uniform(0.4, 1) * ((DOWN - start) / 8).clip(0, 1)
    dark = np.percentile(pixels[::4, ::4], 10)
    return dark + (pixels - dark) * (1 - band * strength)


def _cropped(pixels: NDArray, random: Generator) -> NDArray:
    if random.random() < 0.7:
        return pixels
    brightest_row = int(np.median(pixels.argmax(axis=0)))
    top = max(0, brightest_row - random.integers(25, 90))
    return pixels[top : max(top + 40, brightest_row + random.integers(15, 80))]


def _exposed(pixels: NDArray, random: Generator) -> Pixels:
    """Gives the scan another scanner's contrast, loss with depth and noise."""
    levels = (pixels.clip(0, 255) / 255) ** np.exp(random.normal(0, 0.3))
    levels *= np.exp(random.normal(0, 0.5) * np.linspace(-0.5, 0.5, len(pixels))[:, None])
    levels *= np.exp(random.normal(0, 0.25) * (ACROSS - 0.5))
    levels /= max(1, levels.max())
    if random.random() < 0.4:
        floor = random.uniform(0.05, 0.3)
        levels = np.hypot(levels, floor) + random.standard_normal(levels.shape, np.float32) * random.uniform(0, 0.07)
    return (240 * levels).clip(0, 255).astype(np.uint8)
