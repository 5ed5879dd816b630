"""Finds the parts of a picture that could name its patient: all that surrounds the B-scan, and any text on it."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from octreview.imaging.crop import Box, find_bscan
from octreview.imaging.depth import Pixels

STROKE_WIDTH = 5  # pixels
STROKE_CONTRAST = 130  # grey levels
LETTER_GAP = 15  # pixels
SHORTEST_LINE, LOWEST_LINE, MARGIN = 24, 6, 4  # pixels


def identifying_pixels(pixels: Pixels, crop: Box | None = None) -> NDArray[np.bool_]:
    """Returns a mask that is True outside the B-scan's panel and over any text on it. `crop` is the user's panel."""
    panel = crop or find_bscan(pixels)
    mask = np.ones(pixels.shape, bool)
    mask[panel.slices] = _text(pixels)[panel.slices]
    return mask


def _text(pixels: Pixels) -> NDArray[np.bool_]:
    """Letters are thin upright strokes, much brighter or darker than what lies on either side of them."""
    bright = ndimage.white_tophat(pixels, (1, STROKE_WIDTH))
    dark = ndimage.black_tophat(pixels, (1, STROKE_WIDTH))
    strokes = ndimage.minimum_filter1d(np.maximum(bright, dark), 3, axis=0) > STROKE_CONTRAST
    lines, _ = ndimage.label(ndimage.maximum_filter(strokes, (2 * MARGIN + 1, LETTER_GAP)))
    mask = np.zeros(pixels.shape, bool)
    for rows, columns in ndimage.find_objects(lines):
        if columns.stop - columns.start >= SHORTEST_LINE + LETTER_GAP and rows.stop - rows.start >= LOWEST_LINE:
            mask[rows, columns] = True
    return mask
