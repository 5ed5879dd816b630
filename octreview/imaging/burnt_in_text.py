"""Finds the parts of a picture that could name its patient: all that surrounds the B-scan, and any text on it."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from octreview.imaging.crop import Box, find_bscan
from octreview.imaging.depth import Pixels
from octreview.imaging.text_detector import CELL, text_logits

# The detector knows fonts of up to about 45 pixels, and finds larger ones in reduced copies. Each reduction is listed
# with the shortest side of a picture that gets it, since a whole retina of a few pixels would pass for a letter.
REDUCTIONS = {1: 0, 3: 150, 9: 1000}
CONTEXT = 32  # pixels around the panel that are searched too, so that a line which its edge cuts is still recognised
FAINT_TEXT, LIKELY_TEXT, SURE_TEXT = -2.5, -0.5, 2.0  # log-odds
FAINT_SHARE = 0.3  # of a line's height must be faint text for the line to go on
SURE_LARGE_TEXT = 3.5  # higher, since in a reduced copy a row of cysts comes close to a word
LEAST_EVIDENCE = 3.0  # a line's sum of the log-odds by which its cells pass the level of sure text
LONGEST_OVERHANG = 4  # cells that are blanked past either end of a line
MARGIN = 2  # pixels that are blanked all around a line
TISSUE_CONTRAST = 15  # grey levels above the rest of its row
TISSUE_WIDTH = 4  # pixels; the side of a frame is thinner


def identifying_pixels(pixels: Pixels, crop: Box | None = None) -> NDArray[np.bool_]:
    """Returns a mask that is True outside the B-scan's panel and over any text on it. `crop` is the user's panel."""
    panel = shown_panel(pixels, crop)
    searched = _grown(panel, CONTEXT)
    text = np.zeros(pixels.shape, bool)
    text[searched.slices] = text_pixels(pixels[searched.slices])
    mask = np.ones(pixels.shape, bool)
    mask[panel.slices] = text[panel.slices]
    return mask


def shown_panel(pixels: Pixels, crop: Box | None = None) -> Box:
    """Returns the user's `crop`, or else the panel that models see, with any tissue that leaves its top or bottom.

    `find_bscan` takes a row for margin if only the tip of a steep retina or a thin membrane crosses it.
    """
    if crop:
        return crop
    left, top, right, bottom = find_bscan(pixels)
    top -= _rows_with_tissue(pixels[:top, left:right][::-1])
    bottom += _rows_with_tissue(pixels[bottom:, left:right])
    return Box(left, top, right, bottom)


def _rows_with_tissue(margin: Pixels) -> int:
    """Counts the rows from a margin's first up to its first even one."""
    for count, row in enumerate(margin):
        if ndimage.minimum_filter1d(row, TISSUE_WIDTH, mode="constant").max() < np.median(row) + TISSUE_CONTRAST:
            return count
    return len(margin)


def text_pixels(pixels: Pixels) -> NDArray[np.bool_]:
    """Returns a mask with a rectangle over each line of text. The letters' own shapes would still be legible."""
    mask = np.zeros(pixels.shape, bool)
    for reduction, shortest_side in REDUCTIONS.items():
        if min(pixels.shape) > shortest_side:
            logits = text_logits(np.asarray(Image.fromarray(pixels).reduce(reduction)))
            cell = CELL * reduction
            sure = SURE_TEXT if reduction == 1 else SURE_LARGE_TEXT
            # A line that is blanked already needs no second, coarser box, which would only hide more of the scan.
            evidence = np.where(_at_cell_centres(mask, cell, logits.shape), 0, logits - sure).clip(0)
            for line in _lines(logits, evidence):
                box = Box(*(edge * cell for edge in line))
                mask[_grown(box, MARGIN).slices] = True
    return mask


def _at_cell_centres(mask: NDArray, cell: int, shape: tuple[int, ...]) -> NDArray:
    rows, columns = (cell * np.arange(count) + cell // 2 for count in shape)
    return mask.take(rows, axis=0, mode="clip").take(columns, axis=1, mode="clip")


def _lines(logits: NDArray, evidence: NDArray) -> Iterator[Box]:
    """Yields the box, in cells, of each stretch of likely text that holds enough evidence."""
    labels, _ = ndimage.label(logits > LIKELY_TEXT)
    for label, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
        if evidence[rows, columns].sum(where=labels[rows, columns] == label) < LEAST_EVIDENCE:
            continue
        height, width = labels[rows, columns].shape
        if width >= height:
            columns = _whole_line(logits[rows], columns)
        else:
            rows = _whole_line(logits.T[columns], rows)
        yield Box(columns.start, rows.start, columns.stop, rows.stop)


def _whole_line(strip: NDArray, found: slice) -> slice:
    """Follows a line along its strip of cells, over spaces and over letters that are nearly lost in a bright layer."""
    overhang = min((len(strip) + 1) // 2, LONGEST_OVERHANG)
    has_text = (strip > FAINT_TEXT).mean(axis=0) >= FAINT_SHARE
    has_text[found] = True
    runs, _ = ndimage.label(ndimage.binary_dilation(has_text, iterations=overhang))
    (columns,) = ndimage.find_objects(runs)[runs[found.start] - 1]
    return columns


def _grown(box: Box, margin: int) -> Box:
    """Returns a larger box, which may reach past the picture's right and bottom as a slice can."""
    return Box(max(0, box.left - margin), max(0, box.top - margin), box.right + margin, box.bottom + margin)
