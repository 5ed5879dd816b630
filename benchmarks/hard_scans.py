"""These changes make a scan hard for a retina finder, and move its true lines along with its pixels."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from octreview.imaging.depth import Pixels
from octreview.imaging.drawn.distortions import CHANGES, distorted, scaled, shifted, without_white_padding


class LinedScan(NamedTuple):
    """The lines are the heights of the ILM and of Bruch's membrane in each column, or NaN where they are unknown."""

    pixels: Pixels
    lines: NDArray


Hardship = Callable[[LinedScan, Generator], LinedScan]


def moved(scan: LinedScan, down: NDArray, fill: int = 0) -> LinedScan:
    return LinedScan(shifted(scan.pixels, down, fill), scan.lines + down.round())


def deepened(scan: LinedScan, margin: int) -> LinedScan:
    return LinedScan(np.pad(without_white_padding(scan.pixels), ((margin, margin), (0, 0))), scan.lines + margin)


def rows_between(scan: LinedScan, top: float, bottom: float) -> LinedScan:
    first = max(0, round(top))
    return LinedScan(scan.pixels[first : round(bottom)], scan.lines - first)


def steep(scan: LinedScan, random: Generator) -> LinedScan:
    height, width = scan.pixels.shape
    across = np.linspace(-1, 1, width)
    tilt = random.choice([-1, 1]) * random.uniform(0.3, 0.45)
    return moved(deepened(scan, height // 4), height * (tilt * across + 0.1 - 0.25 * across**2))


def thin(scan: LinedScan, random: Generator) -> LinedScan:
    """The retina takes a third of the share of the picture's height that it had."""
    height = len(scan.pixels)
    squeezed = scaled(without_white_padding(scan.pixels), 1, 1 / 3)
    return deepened(LinedScan(squeezed, scan.lines * len(squeezed) / height), height // 3)


def cut_off(scan: LinedScan, random: Generator) -> LinedScan:
    """The scan is tilted, and a quarter of its ILM or of its Bruch's membrane leaves the picture."""
    height, width = scan.pixels.shape
    tilted = moved(deepened(scan, height // 8), np.linspace(-0.12, 0.12, width) * height * random.choice([-1, 1]))
    ilm, bruch = tilted.lines
    if random.random() < 0.5:
        return rows_between(tilted, np.nanquantile(ilm, 0.25), len(tilted.pixels))
    return rows_between(tilted, 0, np.nanquantile(bruch, 0.75))


def tightly_cropped(scan: LinedScan, random: Generator) -> LinedScan:
    ilm, bruch = scan.lines
    margin = 0.2 * np.nanmedian(bruch - ilm)
    return rows_between(scan, np.nanmin(ilm) - margin, np.nanmax(bruch) + margin)


def with_wedges(scan: LinedScan, random: Generator) -> LinedScan:
    height, width = scan.pixels.shape
    return moved(scan, np.linspace(-0.1, 0.1, width) * height * random.choice([-1, 1]), fill=255)


def with_gain(gain: float) -> Hardship:
    def change(scan: LinedScan, random: Generator) -> LinedScan:
        pixels = (without_white_padding(scan.pixels) * gain).clip(0, 255)
        return LinedScan(pixels.astype(np.uint8), scan.lines)

    return change


def in_place(name: str) -> Hardship:
    """Return one of the product's distortions that moves nothing."""
    return lambda scan, random: LinedScan(distorted(scan.pixels, CHANGES[name], random.integers(2**31)), scan.lines)


HARDSHIPS: dict[str, Hardship] = {
    "Steep": steep,
    "Thin": thin,
    "Noisy": in_place("Heavy speckle"),
    "Cut off": cut_off,
    "Tightly cropped": tightly_cropped,
    "Dim": with_gain(0.3),
    "Overexposed": with_gain(1.8),
    "Black on white": in_place("Black on white"),
    "White wedges": with_wedges,
    "Icon": in_place("Burnt-in icon"),
}
