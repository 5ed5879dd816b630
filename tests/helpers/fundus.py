"""Draws a fundus with vessels, and photographs any localizer again as a later visit would."""

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from octreview.anatomy.motion import lattice
from octreview.domain.acquisition import Localizer
from octreview.domain.geometry import Spacing

SIDE, SIDE_MM = 300, 9


def drawn_fundus(seed):
    random = np.random.default_rng(seed)
    picture = Image.new("L", (SIDE, SIDE), 140)
    for _ in range(45):
        headings = random.uniform(0, 2 * np.pi) + random.normal(0, 0.25, 30).cumsum()
        path = complex(*random.uniform(0, SIDE, 2)) + (5 * np.exp(1j * headings)).cumsum()
        ImageDraw.Draw(picture).line([(point.real, point.imag) for point in path], 95, int(random.integers(1, 4)))
    return Localizer(np.asarray(picture), Spacing(SIDE_MM / SIDE, SIDE_MM / SIDE))


def photographed_again(localizer, motion, random, noise):
    """Move the retina, and give it other lighting, focus and noise. The lens's reflection and a caption stay put."""
    rows, columns = localizer.pixels.shape
    across, down = localizer.spacing
    places = lattice((np.arange(columns) + 0.5) * across, (np.arange(rows) + 0.5) * down)
    sources = motion.inverse.of_places(places)
    cells = [sources.imag / down - 0.5, sources.real / across - 0.5]
    grey = ndimage.map_coordinates(localizer.pixels.astype(np.float32), cells, order=1)
    is_retina = grey > 0
    grey = ndimage.gaussian_filter(grey, random.uniform(0, 0.025) / across)
    grey = 255 * (grey / 255) ** random.uniform(0.7, 1.4)
    grey *= 1.1 - 0.5 * (np.abs(places - complex(*random.uniform(2, 7, 2))) / SIDE_MM) ** 2
    grey += 120 * np.exp(-((np.abs(places - (4.5 + 4.6j)) / 0.12) ** 2))
    grey = (grey + random.normal(0, noise, grey.shape)) * is_retina
    picture = Image.fromarray(grey.clip(0, 255).astype(np.uint8))
    ImageDraw.Draw(picture).text((5, 0.93 * rows), "IR 30 ART [HS] 200 um", 255, font_size=rows / 25)
    return Localizer(np.asarray(picture), localizer.spacing)


def error_mm(found, true):
    """Return the largest distance between two motions at the corners of a 6 mm scan."""
    corners = lattice(np.array([1.5, 7.5]), np.array([1.5, 7.5]))
    return np.abs(found.of_places(corners) - true.of_places(corners)).max()
