"""Finds the B-scan within a picture for version 2 of the framing, which takes no layer of the retina for a margin."""

import numpy as np

from octreview.imaging.crop import SAMPLES, TOLERANCE, Box, find_bscan
from octreview.imaging.depth import Pixels


def find_whole_bscan(pixels: Pixels) -> Box:
    """Returns the B-scan's panel. In a dim, smooth and level scan, a layer can be as even as a margin."""
    box = find_bscan(pixels)
    sampled = pixels[:, box.left : box.right : max(1, box.width // SAMPLES)]
    above, scan, below = np.split(sampled, [box.top, box.bottom])
    if len(above) and not _is_margin(above[-1], above, scan):
        box = box._replace(top=0)
    if len(below) and not _is_margin(below[0], below, scan):
        box = box._replace(bottom=len(pixels))
    return box


def _is_margin(row: Pixels, trimmed: Pixels, scan: Pixels) -> bool:
    """A margin is black, white, the colour behind the text that it parts from the scan, or the scan's background."""
    colours = np.array([0, 255, np.median(trimmed), np.median(scan)])
    return bool(np.abs(colours - np.median(row)).min() <= TOLERANCE)
