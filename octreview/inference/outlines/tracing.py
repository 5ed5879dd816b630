"""Tracing turns a segmenter's maps into lines that neither jump nor cross, and into lesions between those lines."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from octreview.domain.outline import BM, ILM, RPE, Lesion, Outline
from octreview.imaging.cheapest_path import cheapest_path
from octreview.imaging.frames.flat_retina import FlatRetina
from octreview.inference.outlines.bruchs_membrane import smooth_bm

STEP_COST = 0.6  # for each row that a line moves between two columns, against the log of a probability
LEAST_LOG_PROBABILITY = -12.0  # so that no single column can force a jump
NEAR_ROWS = 3  # a line's height is the mean of its probabilities this near to its path
EDGE_ROWS = 2  # a line this near the top or bottom has probably left the frame
SURE_MASS = 0.5  # of a column's probability lies that near where the line is sure
DOUBTFUL_SHARE = 0.12  # of the columns, at which a scan's lines are in doubt
LEAST_PRESENT_SHARE = 0.4  # of the columns; with fewer the picture is no B-scan
PRESENCE_WINDOW = 7  # columns that vote on the middle one
# A lesion reaches as far as its probability is over the first figure, but counts only if enough of it is sure.
LESION_EDGE, LESION_SURE = 0.5, 0.85
LEAST_SURE_PIXELS = 8
SLACK_ROWS = 2  # how far a lesion may pass the pigment epithelium, whose line is the middle of a band


class Tracing(NamedTuple):
    """This is one scan's outline, still in the frame."""

    lines: NDArray[np.float32]  # (lines, columns of the maps), with a value even where there is no retina
    sure: NDArray[np.bool_]  # likewise
    present: NDArray[np.bool_]  # for each of those columns
    mask: NDArray[np.uint8]  # of the frame's size

    @property
    def is_retina(self) -> bool:
        return bool(self.present.mean() >= LEAST_PRESENT_SHARE)

    @property
    def in_doubt(self) -> bool:
        """Only the lines that bound the thickness count."""
        unsure = ~(self.sure[ILM] & self.sure[BM])
        return bool(unsure[self.present].sum() > DOUBTFUL_SHARE * self.present.sum())

    @property
    def sure_share(self) -> float:
        """This is the share of all columns in which the thickness can be believed."""
        return float((self.sure[ILM] & self.sure[BM] & self.present).mean())

    def in_picture(self, frame: FlatRetina) -> Outline:
        box = frame.box
        lines = frame.lines_in_picture(self.lines, self.present)
        return Outline(
            lines, frame.mask_in_picture(self.mask), (box.left, box.right), self.in_doubt, (box.top, box.bottom)
        )


class Probabilities(NamedTuple):
    """These are the maps of a batch, in the shapes of `Maps`."""

    log_lines: NDArray[np.float32]
    lesions: NDArray[np.float32]
    presence: NDArray[np.float32]

    @classmethod
    def of(cls, records: NDArray) -> "Probabilities":
        """Take what a segmenter's engine gives."""
        return cls(*(records[name] for name in cls._fields))


def trace(maps: Probabilities, bm_offset: float = 0) -> list[Tracing]:
    present = ndimage.median_filter(maps.presence, (1, PRESENCE_WINDOW), mode="nearest") > 0.5
    lines, mass = _trace_lines(maps.log_lines, present)
    sure = mass > SURE_MASS
    for scan in range(len(lines)):
        lines[scan, BM], is_kept = smooth_bm(lines[scan, BM], lines[scan, RPE], mass[scan, BM] * present[scan])
        sure[scan, BM] &= is_kept
    lines[:, BM] = np.maximum(lines[:, BM] + bm_offset, lines[:, ILM])
    lines[:, RPE] = np.clip(lines[:, RPE], lines[:, ILM], lines[:, BM])
    return [
        Tracing(lines[scan], sure[scan], present[scan], _mask(lesions, lines[scan], present[scan]))
        for scan, lesions in enumerate(maps.lesions)
    ]


def _trace_lines(log_lines: NDArray, present: NDArray) -> tuple[NDArray, NDArray]:
    """Return each line's heights, and how much probability lies near them."""
    costs = -np.maximum(log_lines, LEAST_LOG_PROBABILITY) * present[:, None, None, :]
    path = cheapest_path(costs, STEP_COST)
    rows = path[:, :, None, :] + np.arange(-NEAR_ROWS, NEAR_ROWS + 1)[:, None]
    last_row = log_lines.shape[2] - 1
    near = np.exp(np.take_along_axis(log_lines, rows.clip(0, last_row), axis=2))
    near[(rows < 0) | (rows > last_row)] = 0
    mass = near.sum(axis=2)
    weights = near + 1e-6
    heights = (weights * rows).sum(axis=2) / weights.sum(axis=2) + 0.5
    mass[(path < EDGE_ROWS) | (path > last_row - EDGE_ROWS)] = 0
    return heights.astype(np.float32), mass


def _mask(probabilities: NDArray, lines: NDArray, present: NDArray) -> NDArray[np.uint8]:
    """Fluid lies between the inner limiting membrane and the pigment epithelium, and drusen lie under that."""
    height, width = 2 * probabilities.shape[1], 2 * probabilities.shape[2]
    mask = np.zeros((height, width), np.uint8)
    if probabilities.max() < LESION_SURE:
        return mask
    ilm, rpe, bm = np.where(present, lines, np.nan).repeat(2, axis=1)
    rows = np.arange(height)[:, None] + 0.5
    in_retina = (rows > ilm) & (rows < np.minimum(rpe + SLACK_ROWS, bm))
    under_retina = (rows > np.maximum(rpe - SLACK_ROWS, ilm)) & (rows < bm)
    best = np.full((height, width), LESION_EDGE, np.float32)
    for lesion, coarse in zip(Lesion, probabilities, strict=True):
        if coarse.max() < LESION_SURE:
            continue
        fine = np.asarray(Image.fromarray(coarse).resize((width, height), Image.Resampling.BILINEAR))
        fine = fine * (under_retina if lesion == Lesion.PED else in_retina)
        found = _sure_regions(fine) & (fine > best)
        mask[found] = lesion
        best[found] = fine[found]
    return mask


def _sure_regions(probabilities: NDArray) -> NDArray[np.bool_]:
    regions, count = ndimage.label(probabilities > LESION_EDGE)
    sure_pixels = np.bincount(regions[probabilities > LESION_SURE], minlength=count + 1)
    return (sure_pixels >= LEAST_SURE_PIXELS)[regions]
