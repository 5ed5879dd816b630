"""Finds the retina in a B-scan, and brings it to one position, scale and brightness whatever the scanner.

This is version 1 of the framing, whose pixels never change, and what `steady_retina` shares with it.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from octreview.imaging.depth import Pixels

# The retina is found in a thumbnail, each cell of which averages away the speckle of many pixels.
THUMBNAIL_ROWS, THUMBNAIL_COLUMNS = 160, 48
WHITE, BLACK = 250, 2  # at or past these, a cell may be padding
DARK_QUANTILE, PEAK_QUANTILE = 0.1, 0.995
VITREOUS_SHARE = 0.25  # at least, of what lies above the outer retina
BRIGHTEST_VITREOUS, SURFACE_LEVEL, TISSUE_LEVEL = 0.18, 0.17, 0.4  # where the background is 0 and the peak is 1
DIMMEST_COLUMN_PEAK = 0.6  # on the same scale
OUTER_SHARE = 0.7  # of a column's bright tissue lies above the pigment epithelium
THICKNESS_QUANTILE = 0.35  # thickness is judged where the retina is thinner, so that a swelling still looks swollen
REACH_ABOVE, REACH_BELOW = 1.9, 0.9  # the frame's least reach from the baseline, in thicknesses
SHOWN_BLACK, SHOWN_PEAK = 12, 215  # these leave room for the speckle on either side
STRIPS = 16  # the frame is flattened in so many upright strips
# The frame grows to hold a lesion in these columns; icons lie outside them.
MIDDLE_COLUMNS = slice(THUMBNAIL_COLUMNS // 5, -(THUMBNAIL_COLUMNS // 5))

Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]
COLUMN_CENTRES = np.linspace(-1, 1, 2 * THUMBNAIL_COLUMNS + 1)[1::2]
PARABOLA_BASIS = np.vander(COLUMN_CENTRES, 3)


@dataclass(frozen=True)
class RetinaFrame:
    """Where the retina lies in a picture, and how bright it is. Heights are shares of the picture's height."""

    baseline: NDArray  # the coefficients of a parabola along the outer retina, over -1 to 1 from left to right
    above: float  # the frame's reach from the baseline
    below: float
    background: float  # brighter than `peak` where the scan is shown black on white
    peak: float

    @property
    def gain(self) -> float:
        """Returns the frame's grey levels for each of the picture's."""
        return (SHOWN_PEAK - SHOWN_BLACK) / (self.peak - self.background)

    def unframed(self, values: Floats) -> Floats:
        """Turns a map over the frame into a map over the picture, which is 0 beyond the frame."""
        height, width = values.shape
        tops = np.polyval(self.baseline, np.linspace(-1, 1, width)) - self.above
        rows = np.floor((np.linspace(0, 1, height)[:, None] - tops) / (self.above + self.below) * height).astype(int)
        in_frame = (rows >= 0) & (rows < height)
        return np.where(in_frame, np.take_along_axis(values, rows.clip(0, height - 1), axis=0), 0)


@dataclass(frozen=True)
class Retina(RetinaFrame):
    """The retina as version 1 of the framing finds it."""

    padding: Mask  # over the thumbnail

    def framed(self, pixels: Pixels, height: int, width: int) -> Pixels:
        """Returns the retina flattened along its baseline, at the given size and a standard brightness."""
        levels = (SHOWN_BLACK + (np.arange(256) - self.background) * self.gain).clip(0, 255).round().astype(int)
        # The warp does not antialias, so it starts from the frame's own scale.
        rows = self.scaled_height(height)
        image = Image.fromarray(pixels).resize((width, rows), Image.Resampling.BILINEAR).point(levels.tolist())
        if self.padding.any():
            image.paste(SHOWN_BLACK, mask=Image.fromarray(self.padding).resize(image.size, Image.Resampling.NEAREST))

        edges, tops = self.frame_tops(height, width)
        mesh = []
        for (left, right), (left_top, right_top) in zip(pairwise(edges.tolist()), pairwise(tops), strict=True):
            corners = (left, left_top, left, left_top + height, right, right_top + height, right, right_top)
            mesh.append(((left, 0, right, height), corners))
        flattened = image.transform(
            (width, height), Image.Transform.MESH, mesh, Image.Resampling.BILINEAR, fillcolor=SHOWN_BLACK
        )
        return np.asarray(flattened)

    def scaled_height(self, frame_height: int) -> int:
        """Returns how many rows the whole picture has at the scale of a frame."""
        return max(1, round(frame_height / (self.above + self.below)))

    def frame_tops(self, height: int, width: int) -> tuple[NDArray, NDArray]:
        """Returns the edges of a frame's strips, and where its top lies at each in the scaled picture."""
        edges = np.linspace(0, width, STRIPS + 1).round().astype(int)
        tops = np.polyval(self.baseline, 2 * edges / width - 1) - self.above
        return edges, tops * self.scaled_height(height)


def find_retina(pixels: Pixels) -> Retina:
    """Locates the retina. Any picture gets an answer: whether it shows a retina at all is for a model's gate to say."""
    size = (THUMBNAIL_COLUMNS, THUMBNAIL_ROWS)
    thumbnail = np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BOX, reducing_gap=2))
    white_padding = _padding(thumbnail >= WHITE)
    black_padding = _padding(thumbnail <= BLACK)
    scanned = ~(white_padding | black_padding)
    if not scanned.any():
        scanned = np.ones_like(scanned)

    if is_inverted(thumbnail, scanned):
        bright_padding = black_padding
        dark, peak = _quantiles(thumbnail[scanned], 1 - DARK_QUANTILE, 1 - PEAK_QUANTILE)
    else:
        bright_padding = white_padding
        dark, peak = _quantiles(thumbnail[scanned], DARK_QUANTILE, PEAK_QUANTILE)
    contrast = peak - dark if peak != dark else 1
    tissue = _tissue(thumbnail, bright_padding, dark, contrast)

    # For each cell, how much bright tissue lies in its column from the top down to it.
    mass = ((tissue - TISSUE_LEVEL * _column_peaks(tissue)).clip(0) ** 2).cumsum(axis=0)
    column_mass = mass[-1]
    usual_mass = _quantile(column_mass, 0.5)
    outer_rows = (mass < OUTER_SHARE * column_mass).sum(axis=0) + 0.5
    baseline = _fit_parabola(outer_rows, weights=np.minimum(column_mass, usual_mass) + 1e-6)
    baseline_rows = PARABOLA_BASIS @ baseline
    above_baseline = np.arange(THUMBNAIL_ROWS)[:, None] < baseline_rows
    vitreous = _vitreous_level(tissue[scanned & above_baseline])

    has_retina = column_mass >= 0.2 * usual_mass
    heights = baseline_rows - _surface_rows(tissue - vitreous, above_baseline)
    depths = (mass < 0.97 * column_mass).sum(axis=0) - baseline_rows
    thickness = max(_quantile(heights[has_retina], THICKNESS_QUANTILE), THUMBNAIL_ROWS / 32)
    return Retina(
        baseline=baseline / THUMBNAIL_ROWS,
        above=_frame_reach(np.where(has_retina, heights, 0), REACH_ABOVE * thickness),
        below=_frame_reach(np.where(has_retina, depths, 0), REACH_BELOW * thickness),
        background=dark + vitreous * contrast,
        peak=dark + contrast,
        padding=bright_padding,
    )


def _quantiles(values: NDArray, *shares: float) -> list[float]:
    """Returns quantiles, at a tenth of NumPy's cost for so few values."""
    ranks = [int(share * values.size) for share in shares]
    return np.sort(values.astype(float), axis=None)[ranks].tolist()


def _quantile(values: NDArray, share: float) -> float:
    return _quantiles(values, share)[0]


def _padding(saturated: Mask) -> Mask:
    """Returns those saturated cells that lie at the top or bottom edge, or are thicker than any bright layer."""
    from_top = np.logical_and.accumulate(saturated)
    from_bottom = np.logical_and.accumulate(saturated[::-1])[::-1]
    padding = from_top | from_bottom
    four_rows_thick = saturated[:-3] & saturated[1:-2] & saturated[2:-1] & saturated[3:]
    for row in range(4):
        padding[row : row + len(four_rows_thick)] |= four_rows_thick
    if not padding.any():
        return padding
    nearby = dilated(dilated(dilated(padding)))
    # One more cell takes in those that a slanting edge cuts through.
    return dilated(padding | (saturated & nearby))


def dilated(mask: NDArray) -> NDArray:
    """Returns the mask, of truth values or of weights, grown by one cell on every side."""
    wider = mask.copy()
    wider[:, 1:] = np.maximum(wider[:, 1:], mask[:, :-1])
    wider[:, :-1] = np.maximum(wider[:, :-1], mask[:, 1:])
    taller = wider.copy()
    taller[1:] = np.maximum(taller[1:], wider[:-1])
    taller[:-1] = np.maximum(taller[:-1], wider[1:])
    return taller


def is_inverted(thumbnail: NDArray, scanned: Mask) -> bool:
    """Says whether the scan is shown black on white.

    Most of a scan, and both ends of each column, lie nearer to its background than to its peak.
    """
    columns = np.flatnonzero(scanned.any(axis=0))
    first_rows = scanned.argmax(axis=0)
    last_rows = len(scanned) - 1 - scanned[::-1].argmax(axis=0)
    top = _quantile(thumbnail[first_rows[columns], columns], 0.5)
    bottom = _quantile(thumbnail[last_rows[columns], columns], 0.5)
    low, median, high = _quantiles(thumbnail[scanned], 0.02, 0.5, 0.98)
    return (top + bottom + median) / 3 > (low + high) / 2


def _tissue(thumbnail: Pixels, padding: Mask, dark: float, contrast: float) -> Floats:
    """Returns the thumbnail from 0 for background to 1 for the brightest tissue, smoothed over three rows."""
    return smoothed(np.where(padding, 0, (thumbnail - np.float32(dark)) / contrast).clip(0, 1))


def smoothed(tissue: NDArray) -> Floats:
    """Clears the outermost rows, and returns the mean of every three."""
    tissue[:2] = tissue[-2:] = 0  # the tip of a white wedge, or a frame
    row_above = np.vstack([tissue[:1], tissue[:-1]])
    row_below = np.vstack([tissue[1:], tissue[-1:]])
    return (tissue + row_above + row_below) / 3


def _column_peaks(tissue: Floats) -> Floats:
    return np.maximum(tissue.max(axis=0), DIMMEST_COLUMN_PEAK)


def _fit_parabola(rows: NDArray, weights: NDArray) -> NDArray:
    """Fits a parabola through most columns' rows. Those that a lesion or an icon pulls away count less each round."""
    coefficients = np.zeros(3)
    robust_weights = weights
    for _ in range(4):
        weighted_basis = PARABOLA_BASIS.T * robust_weights
        ridge = 1e-9 * robust_weights.sum() * np.eye(3)
        coefficients = np.linalg.solve(weighted_basis @ PARABOLA_BASIS + ridge, weighted_basis @ rows)
        residuals = np.abs(rows - PARABOLA_BASIS @ coefficients)
        robust_weights = weights / np.maximum(residuals, 1.5)
    return coefficients


def _vitreous_level(cells_above_baseline: Floats) -> float:
    if not cells_above_baseline.size:
        return 0
    level = _quantile(cells_above_baseline, VITREOUS_SHARE)
    if level >= BRIGHTEST_VITREOUS:  # that was retina, under a vitreous as black as padding
        return 0
    return level


def _surface_rows(tissue: Floats, above_baseline: Mask) -> NDArray:
    """Returns each column's row that best parts darkness above from tissue below, so that a floater is passed over."""
    darkness = (1 - tissue / (SURFACE_LEVEL * _column_peaks(tissue))).clip(-1, 1)
    return np.where(above_baseline, darkness.cumsum(axis=0), -np.inf).argmax(axis=0) + 1


def _frame_reach(tissue_rows: NDArray, least_rows: float) -> float:
    """Returns how far the frame reaches to one side of the baseline, as a share of the picture's height.

    `tissue_rows` says how far the tissue reaches in each column. The frame grows to hold it, up to twice `least_rows`.
    """
    needed_rows = 1.15 * _quantile(tissue_rows[MIDDLE_COLUMNS], 0.9)
    return float(np.clip(needed_rows, least_rows, 2 * least_rows)) / THUMBNAIL_ROWS
