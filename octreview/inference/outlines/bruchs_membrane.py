"""Bruch's membrane is smooth, but is often unseen, and a network then follows a detachment's roof or the choroid."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.linalg import solveh_banded

# Heights are rows of the frame, and lengths are columns of the maps.
JUMP_ROWS, JUMP_COLUMNS = 4, 5
DETACHED_ROWS = 4  # more than the pigment epithelium's usual height over the membrane
DETACHMENT_MARGIN = 3
STRAY_ROWS = 4  # how far the line may leave the bridge under a detachment
FINE_LENGTH, BRIDGE_LENGTH = 1.6, 8  # shorter waves are smoothed away
LEAST_ATTACHED_SHARE = 0.25
LEAST_WEIGHT = 1e-4


def smooth_bm(bm: NDArray, rpe: NDArray, confidence: NDArray) -> tuple[NDArray, NDArray[np.bool_]]:
    """Return the smoothed line, and the columns in which the network's own was not overruled."""
    jumps = np.abs(np.diff(bm, prepend=bm[0])) > JUMP_ROWS
    near_jump = ndimage.binary_dilation(jumps, iterations=JUMP_COLUMNS)
    weights = np.where(near_jump, 0, confidence**4)
    line = _smoothed(bm, weights, FINE_LENGTH)

    heights = line - rpe
    is_detached = heights > np.quantile(heights, 0.25) + DETACHED_ROWS
    is_detached = ndimage.binary_dilation(is_detached, iterations=DETACHMENT_MARGIN)
    is_anchor = ~is_detached & (weights > 0.1)
    if not is_detached.any() or is_anchor.mean() < LEAST_ATTACHED_SHARE:
        return line, ~near_jump
    # A bridge needs a bank on either side.
    is_spanned = np.logical_or.accumulate(is_anchor) & np.logical_or.accumulate(is_anchor[::-1])[::-1]
    bridge = _smoothed(line, is_anchor.astype(float), BRIDGE_LENGTH)
    held = np.where(is_detached & is_spanned, np.clip(line, bridge - STRAY_ROWS, bridge + STRAY_ROWS), line)
    return held, ~near_jump & (np.abs(held - line) < STRAY_ROWS)


def _smoothed(line: NDArray, weights: NDArray, length: float) -> NDArray:
    """Whittaker's smoother keeps a line where it has weight, and bridges the rest with the least bending."""
    bending = np.zeros((3, len(line)))  # the upper bands of the second difference's matrix, times its transpose
    bending[0, 2:] = 1
    bending[1, 1:] = np.convolve(np.ones(len(line) - 2), [-2, -2])
    bending[2] = np.convolve(np.ones(len(line) - 2), [1, 4, 1])
    weights = weights + LEAST_WEIGHT
    bands = length**4 * bending
    bands[2] += weights
    return solveh_banded(bands, weights * line)
