"""Finds and frames the retina for version 2 of the framing, as a continuous function of the pixels.

Cells and columns have weights where version 1 has thresholds, and nothing is rounded before the frame's own pixels. So
a slight change of the picture moves the frame only slightly. The one choice left is whether the scan is black on white.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from octreview.imaging.depth import Pixels
from octreview.imaging.frames.retina import (
    COLUMN_CENTRES,
    DIMMEST_COLUMN_PEAK,
    PARABOLA_BASIS,
    REACH_ABOVE,
    REACH_BELOW,
    SHOWN_BLACK,
    THUMBNAIL_COLUMNS,
    THUMBNAIL_ROWS,
    Floats,
    RetinaFrame,
    dilated,
    is_inverted,
    smoothed,
)

# A band is two quantiles, and stands for the mean of the values between them.
Band = tuple[float, float]
DARK_BAND, PEAK_BAND = (0.05, 0.15), (0.992, 0.998)  # of the scanned cells
VITREOUS_BAND = (0.15, 0.25)  # of the cells above the baseline
OUTER_BAND = (0.6, 0.95)  # of a column's brightest tissue, from the top down
THICKNESS_BAND = (0.15, 0.6)  # of the columns: the thinner ones, so that a swelling still looks swollen
FARTHEST_BAND = (0.95, 1)  # of the columns

# These levels are on the scale where the background is 0 and the peak is 1.
FAINTEST_TISSUE, SURFACE_LEVEL, DIMMEST_OUTER_PEAK = 0.12, 0.15, 0.4
BRIGHT_SHARE = 0.7  # of a column's peak
RIDGE_ROWS, RIDGE_GAIN = 3, 2.5
FIT_ROUNDS = 8
FIT_ROWS, OUTLIER_ROWS = 1.5, 4  # a column counts less when it is so far from the baseline, and then much less
DOME_PENALTY = 0.1
LEAST_THICKNESS = 4  # rows
MARGIN_ABOVE, MARGIN_BELOW = 0.12, 0.25  # of the highest surface's height, and of the thickness
# The frame may grow so many times. Over a very dim epithelium, the baseline lies in the swollen retina above it.
GROWTH_ABOVE, GROWTH_BELOW = 2, 4

ROW_CENTRES = np.arange(THUMBNAIL_ROWS, dtype=np.float32)[:, None] + 0.5
TINY = 1e-6  # keeps a blank picture from dividing by zero


@dataclass(frozen=True)
class SteadyRetina(RetinaFrame):
    """The retina as version 2 of the framing finds it."""

    padding: Floats  # over the thumbnail, from 0 to 1

    def framed(self, pixels: Pixels, height: int, width: int) -> Pixels:
        """Returns the retina flattened along its baseline, at the given size and a standard brightness."""
        rows = len(pixels)
        step = (self.above + self.below) * rows / height
        tops = (np.polyval(self.baseline, (2 * np.arange(width) + 1) / width - 1) - self.above) * rows
        # Only the rows that the frame covers are worth resizing.
        window = max(2 * step, 1)
        first = int(np.clip(tops.min() - window, 0, rows - 1))
        last = int(np.clip(tops.max() + height * step + window + 1, first + 1, rows))
        signal = self._signal(pixels, first, last, width)

        centres = np.add.outer((np.arange(height) + 0.5) * step, tops - first, dtype=np.float32)
        frame = SHOWN_BLACK + self.gain * _means_around(signal, centres, window)
        return frame.clip(0, 255).round().astype(np.uint8)

    def _signal(self, pixels: Pixels, first: int, last: int, width: int) -> Floats:
        """Returns those rows at the frame's width, with 0 for the background and for padding."""
        image = Image.fromarray(pixels[first:last]).convert("F")
        signal = np.asarray(image.resize((width, last - first), Image.Resampling.BILINEAR)) - self.background
        if self.padding.any():
            cell_rows = (2 * np.arange(first, last) + 1) * THUMBNAIL_ROWS // (2 * len(pixels))
            cell_columns = (2 * np.arange(width) + 1) * THUMBNAIL_COLUMNS // (2 * width)
            signal *= (1 - self.padding)[:, cell_columns][cell_rows]
        return signal


class _Thumbnail(NamedTuple):
    tissue: Floats  # from 0 for the background to 1 for the peak
    scanned: Floats  # 0 for padding of either colour
    bright_padding: Floats
    dark: float
    contrast: float  # negative where the scan is shown black on white


def find_steady_retina(pixels: Pixels) -> SteadyRetina:
    """Locates the retina. Any picture gets an answer: whether it shows a retina at all is for a model's gate to say."""
    thumbnail = _thumbnail(pixels)
    outer_rows, strengths = _outer_rows(thumbnail.tissue)
    baseline = _fit_baseline(outer_rows, strengths)
    baseline_rows = (PARABOLA_BASIS @ baseline).astype(np.float32)
    above_baseline = _ramp(baseline_rows - ROW_CENTRES, -0.5, 0.5)
    vitreous = _vitreous_level(thumbnail.tissue, thumbnail.scanned * above_baseline)
    surface_rows = _surface_rows(thumbnail.tissue, vitreous, above_baseline)

    has_retina = _ramp(strengths, 0.03, 0.2)
    thickness = _thickness(surface_rows, baseline_rows, has_retina)
    # The frame grows to hold a lesion, but not an icon in a corner.
    in_middle = has_retina * _ramp(np.abs(COLUMN_CENTRES), 0.8, 0.6)
    (highest,) = _band_means(baseline_rows - surface_rows, in_middle, FARTHEST_BAND)
    (deepest,) = _band_means(outer_rows - baseline_rows, in_middle, FARTHEST_BAND)
    # Under a wide detachment the baseline is a dome, and Bruch's membrane is the unseen chord between its ends.
    dome_height = max(baseline[0], 0)
    return SteadyRetina(
        baseline=baseline / THUMBNAIL_ROWS,
        above=_reach((1 + MARGIN_ABOVE) * highest, REACH_ABOVE * thickness, GROWTH_ABOVE),
        below=_reach(deepest + dome_height + MARGIN_BELOW * thickness, REACH_BELOW * thickness, GROWTH_BELOW),
        background=thumbnail.dark + vitreous * thumbnail.contrast,
        peak=thumbnail.dark + thumbnail.contrast,
        padding=thumbnail.bright_padding,
    )


def _thumbnail(pixels: Pixels) -> _Thumbnail:
    size = (THUMBNAIL_COLUMNS, THUMBNAIL_ROWS)
    levels = np.asarray(Image.fromarray(pixels).convert("F").resize(size, Image.Resampling.BOX, reducing_gap=2))
    white_padding, black_padding = _padding(levels)
    scanned = 1 - np.maximum(white_padding, black_padding)
    sample, sample_weights = levels[:, ::2], scanned[:, ::2]  # sorting is the slowest step
    mostly_scanned = sample_weights > 0.5
    if mostly_scanned.any() and is_inverted(sample, mostly_scanned):
        bright_padding = black_padding
        sign = -1
    else:
        bright_padding = white_padding
        sign = 1
    dark, peak = sign * _band_means(sign * sample, sample_weights, DARK_BAND, PEAK_BAND)
    contrast = math.copysign(max(abs(peak - dark), 1), sign)
    tissue = smoothed(_ramp(levels, float(dark), float(dark + contrast)) * (1 - bright_padding))
    return _Thumbnail(tissue, scanned, bright_padding, float(dark), contrast)


def _padding(levels: Floats) -> tuple[Floats, Floats]:
    """Returns how far each cell is white padding, and how far black.

    Little but padding parts it from the top or bottom edge. An overexposed layer has tissue on both sides.
    """
    white = _ramp(levels, 242, 250)
    black = _ramp(levels, 4, 1)
    grey_above = (1 - white - black).cumsum(axis=0)
    grey_below = grey_above[-1] - grey_above
    outside = _ramp(np.minimum(grey_above, grey_below), 4, 2)
    # One more cell takes in those that a slanting edge cuts through.
    return dilated(white * outside), dilated(black * outside)


def _outer_rows(tissue: Floats) -> tuple[Floats, Floats]:
    """Returns the row of each column's pigment epithelium, and how strong it is beside the usual column's."""
    # Even a dim epithelium is a thin ridge, which a swollen inner retina is not.
    ridges = tissue.copy()
    beside = (tissue[: -2 * RIDGE_ROWS] + tissue[2 * RIDGE_ROWS :]) / 2
    ridges[RIDGE_ROWS:-RIDGE_ROWS] += RIDGE_GAIN * (tissue[RIDGE_ROWS:-RIDGE_ROWS] - beside)
    # The nerve fibre layer is a ridge too, but has little tissue above it.
    ridges *= _ramp(_share_above(np.maximum(tissue - FAINTEST_TISSUE, 0)), 0.05, 0.45)

    peaks = np.maximum(ridges.max(axis=0), DIMMEST_OUTER_PEAK)
    brightest = np.maximum(ridges - BRIGHT_SHARE * peaks, 0) ** 2
    band_top, band_bottom = OUTER_BAND
    rows = _ramp(_share_above(brightest), band_bottom, band_top).sum(axis=0) + 0.5
    strengths = brightest.sum(axis=0)
    (usual_strength,) = _band_means(strengths, np.ones_like(strengths), (0.4, 0.6))
    return rows, strengths / (usual_strength + TINY)


def _share_above(mass: Floats) -> Floats:
    """Returns for each cell the share of its column's mass that lies in or above it."""
    running_sum = mass.cumsum(axis=0)
    return running_sum / (running_sum[-1] + TINY)


def _fit_baseline(rows: Floats, strengths: Floats) -> NDArray:
    """Fits a parabola through most columns' rows. Those that a lesion or an icon pulls away count less each round."""
    # Where the retina leaves the picture, what is left of it lies at the edge.
    in_picture = _ramp(np.minimum(rows, THUMBNAIL_ROWS - rows), 3, 8)
    first_weights = np.sqrt(np.minimum(strengths, 1) + 0.01) * in_picture + TINY
    weights = first_weights
    penalties = np.eye(3) * TINY
    for round_number in range(1, FIT_ROUNDS + 1):
        weighted_basis = PARABOLA_BASIS.T * (weights / weights.sum())
        coefficients = np.linalg.solve(weighted_basis @ PARABOLA_BASIS + penalties, weighted_basis @ rows)
        residuals = rows - PARABOLA_BASIS @ coefficients
        # Lesions lift the epithelium and never lower it, so a column above the baseline counts half.
        weights = first_weights * (1 - _ramp(residuals, 0, -2 * FIT_ROWS) / 2) / np.hypot(residuals, FIT_ROWS)
        # Outliers can be told only once the fit is near.
        if round_number >= FIT_ROUNDS // 2:
            weights /= np.hypot(residuals, OUTLIER_ROWS)
        # An eye is a bowl, so a high dome is more likely a lesion. Averaging over rounds keeps the fit from swinging.
        penalties[0, 0] = (penalties[0, 0] + DOME_PENALTY * _ramp(coefficients[0], 10, 40) + TINY) / 2
    return coefficients


def _vitreous_level(tissue: Floats, weights: Floats) -> float:
    (level,) = _band_means(tissue[::2, ::2], weights[::2, ::2], VITREOUS_BAND)
    # A high level was retina, under a vitreous as black as padding.
    return float(level * _ramp(level, 0.24, 0.14))


def _surface_rows(tissue: Floats, vitreous: float, above_baseline: Floats) -> Floats:
    """Returns each column's row that best parts darkness above from tissue below, so that a floater is passed over.

    Tissue counts for more than darkness, so that the roof of a cyst is not passed over too.
    """
    surface_levels = SURFACE_LEVEL * np.maximum(tissue.max(axis=0), DIMMEST_COLUMN_PEAK)
    darkness = (1 - (tissue - vitreous) / surface_levels).clip(-2.5, 1)
    scores = ((darkness + 1) * above_baseline - 1).cumsum(axis=0)
    # This is a soft argmax. Its floor keeps clear of subnormal numbers, which are slow.
    odds = np.exp(np.maximum(scores - scores.max(axis=0), -30))
    return (odds * ROW_CENTRES).sum(axis=0) / odds.sum(axis=0) + 0.5


def _thickness(surface_rows: Floats, baseline_rows: Floats, has_retina: Floats) -> float:
    """Returns the retina's usual thickness in rows. A column that the picture cuts off hardly counts."""
    is_whole = _ramp(surface_rows, 2, 6) * _ramp(baseline_rows, THUMBNAIL_ROWS + 5, THUMBNAIL_ROWS - 5)
    (thickness,) = _band_means(baseline_rows - surface_rows, has_retina * (is_whole + 0.02), THICKNESS_BAND)
    return max(thickness - 1.25, LEAST_THICKNESS)  # smoothing has raised the surface by about so much


def _reach(needed_rows: float, least_rows: float, growth: float) -> float:
    """Returns how far the frame reaches to one side of the baseline, as a share of the picture's height."""
    return float(min(max(needed_rows, least_rows), growth * least_rows)) / THUMBNAIL_ROWS


def _ramp(values: NDArray, zero_at: float, one_at: float) -> NDArray:
    """Returns weights that go evenly from 0 to 1 between two values, and stay there beyond them."""
    return np.minimum(np.maximum((values - zero_at) / (one_at - zero_at), 0), 1)


def _band_means(values: NDArray, weights: NDArray, *bands: Band) -> NDArray:
    """Returns the weighted mean of the values in each band. Unlike a quantile, it never jumps as the weights change."""
    order = values.argsort(axis=None)
    sorted_weights = weights.take(order).astype(float) + TINY
    running_weight = np.concatenate([[0], sorted_weights.cumsum()])
    running_sum = np.concatenate([[0], (sorted_weights * values.take(order)).cumsum()])
    ends = np.array(bands).T * running_weight[-1]
    sums = np.interp(ends, running_weight, running_sum)
    return (sums[1] - sums[0]) / (ends[1] - ends[0])


def _means_around(signal: Floats, centres: Floats, window: float) -> Floats:
    """Returns each column's mean over `window` rows around each of its centres. Beyond its ends a column is 0."""
    rows, width = signal.shape
    sums_through = signal.cumsum(axis=0)

    def sums_down_to(heights: Floats) -> Floats:
        heights = heights.clip(0, rows)
        whole_rows = np.minimum(np.floor(heights), rows - 1)
        cells = whole_rows.astype(np.intp) * width + np.arange(width)
        return sums_through.take(cells) - (whole_rows + 1 - heights) * signal.take(cells)

    return (sums_down_to(centres + window / 2) - sums_down_to(centres - window / 2)) / window
