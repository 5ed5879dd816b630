"""A click inside a cyst or a pocket of fluid selects it by its dark interior."""

import numpy as np
from numpy.typing import NDArray

from octreview.domain.geometry import Point
from octreview.domain.outline import BM, ILM, Lines
from octreview.imaging.crop import Box
from octreview.review.drawing.brush import connected, pixel_at, touches_edge

SMOOTHING = 1.5  # pixels; it takes out the speckle
SEED_REACH = 2  # pixels within which the darkest one stands for the click
# Most cysts fit the first window, which is quick to search. Each is so many rows and columns either side of the click.
WINDOWS = ((48, 64), (140, 400))
TISSUE_PERCENTILE = 90
LEVELS = np.linspace(0.03, 0.7, 20)  # from the interior's brightness up to the tissue's
WALL = 2  # pixels
LEAST_CONTRAST = 0.05  # of the wall over the interior, as a share of the tissue's
LEAST_PIXELS = 6


def cyst_at(pixels: NDArray, point: Point, lines: Lines | None = None) -> NDArray[np.bool_] | None:
    """Return the dark space around the point, or None if no brighter wall encloses one.

    Of the regions that rising grey levels give, it takes the one with the steepest wall. The ILM and Bruch's membrane
    close a wall that is too faint.
    """
    pixel = pixel_at(point, pixels.shape)
    if pixel is None:
        return None
    row, column = pixel
    height, width = pixels.shape
    for rows, columns in WINDOWS:
        box = Box(max(column - columns, 0), max(row - rows, 0), min(column + columns, width), min(row + rows, height))
        in_retina = _in_retina(box, lines)
        clicked = (row - box.top, column - box.left)
        if not in_retina[clicked]:  # the lines are wrong here, or the reader means a space outside the retina
            in_retina[:] = True
        found, may_be_larger = _steepest_region(pixels[box.slices], clicked, in_retina)
        if not may_be_larger:
            break
    if found is None:
        return None
    region = np.zeros(pixels.shape, bool)
    region[box.slices] = found
    return region


def _in_retina(box: Box, lines: Lines | None) -> NDArray[np.bool_]:
    if lines is None:
        return np.ones((box.height, box.width), bool)
    rows = np.arange(box.top, box.bottom)[:, None] + 0.5
    ilm, bm = lines[[ILM, BM], box.left : box.right]
    return ~((rows < ilm) | (rows > bm))


def _steepest_region(
    window: NDArray, clicked: tuple[int, int], allowed: NDArray[np.bool_]
) -> tuple[NDArray[np.bool_] | None, bool]:
    """Also tell whether the regions were still getting steeper when they reached the window's edge."""
    from scipy import ndimage  # slow to import

    smooth = ndimage.gaussian_filter(window.astype(np.float32), SMOOTHING)
    seed = _darkest_near(np.where(allowed, smooth, np.inf), clicked)
    span = np.percentile(smooth[allowed], TISSUE_PERCENTILE) - smooth[seed]
    if span <= 0:
        return None, True
    best = None
    best_contrast = LEAST_CONTRAST * span
    is_steepening = True
    for level in smooth[seed] + LEVELS * span:
        region = connected((smooth <= level) & allowed, seed)
        if touches_edge(region):
            return _without_holes(best), is_steepening
        if region.sum() >= LEAST_PIXELS:
            contrast = _wall_contrast(smooth, region)
            is_steepening = contrast > best_contrast or best is None
            if contrast > best_contrast:
                best, best_contrast = region, contrast
    return _without_holes(best), False


def _darkest_near(smooth: NDArray, pixel: tuple[int, int]) -> tuple[int, int]:
    top, left = (max(coordinate - SEED_REACH, 0) for coordinate in pixel)
    near = smooth[top : pixel[0] + SEED_REACH + 1, left : pixel[1] + SEED_REACH + 1]
    row, column = np.unravel_index(near.argmin(), near.shape)
    return top + int(row), left + int(column)


def _wall_contrast(smooth: NDArray, region: NDArray[np.bool_]) -> float:
    """Compare the pixels just outside the region with those just inside it."""
    from scipy import ndimage

    rows, columns = (np.flatnonzero(region.any(axis=axis)) for axis in (1, 0))
    near = np.s_[max(rows[0] - WALL, 0) : rows[-1] + WALL + 1, max(columns[0] - WALL, 0) : columns[-1] + WALL + 1]
    smooth, region = smooth[near], region[near]
    outside = ndimage.binary_dilation(region, iterations=WALL) & ~region
    inside = region & ~ndimage.binary_erosion(region, iterations=WALL)
    return float(smooth[outside].mean() - smooth[inside].mean())


def _without_holes(region: NDArray[np.bool_] | None) -> NDArray[np.bool_] | None:
    """The region does not touch the window's edge, so all that the corner does not reach belongs to it."""
    return None if region is None else ~connected(~region, (0, 0))
