"""A flat scan is a B-scan straightened along Bruch's membrane, so that its layers can be moved and painted on."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import gaussian_filter, gaussian_filter1d, map_coordinates, maximum_filter, uniform_filter

from octreview.domain.outline import BM, ILM, RPE, Outline
from octreview.imaging.depth import Pixels

WIDTH, HEIGHT = 448, 320
FLOOR = 230  # the row of Bruch's membrane
THICKNESS = 66  # rows, of the thinner part of the retina
ROWS = np.arange(HEIGHT, dtype=np.float32)[:, None]
COLUMNS = np.arange(WIDTH, dtype=np.float32)
LEAST_OUTLINED_SHARE = 0.6  # of the width


@dataclass(frozen=True)
class FlatScan:
    grey: NDArray  # from 0 to 1
    lines: NDArray  # the ILM, the pigment epithelium and Bruch's membrane, in rows
    lesion: NDArray  # how many rows of each column are diseased

    @classmethod
    def straightened(cls, pixels: Pixels, outline: Outline, mask: NDArray) -> Self | None:
        """Keep the columns that have lines, or return None if they are too few."""
        known = np.flatnonzero(np.isfinite(outline.lines).all(0))
        span = known[-1] + 1 - known[0] if len(known) else 0
        if span < LEAST_OUTLINED_SHARE * pixels.shape[1] or len(known) < 0.95 * span:
            return None
        across = np.linspace(known[0], known[-1], WIDTH)
        lines = np.array([np.interp(across, known, line[known]) for line in outline.lines])
        scale = THICKNESS / np.quantile(lines[BM] - lines[ILM], 0.35)
        floor = gaussian_filter1d(lines[BM], 25, mode="nearest")
        kept = Image.fromarray(_without_padding(pixels)[:, known[0] : known[-1] + 1])
        grey = np.asarray(kept.resize((WIDTH, len(pixels)), Image.Resampling.BILINEAR), np.float32) / 255
        lesion = np.interp(across, np.arange(mask.shape[1]), (mask > 0).sum(0)) * scale
        lines = (FLOOR + (lines - floor) * scale).clip(4, HEIGHT - 4)
        return cls(sample_rows(grey, floor + (ROWS - FLOOR) / scale), lines.astype(np.float32), lesion)

    @property
    def thickness(self) -> NDArray:
        return self.lines[BM] - self.lines[ILM]

    def row_at(self, depth: float | NDArray) -> NDArray:
        """Depth is 0 at the ILM and 1 at the pigment epithelium."""
        return self.lines[ILM] + depth * (self.lines[RPE] - self.lines[ILM])

    def with_columns(self, columns: NDArray) -> Self:
        nearest = columns.round().astype(int).clip(0, WIDTH - 1)
        left = columns.astype(int).clip(0, WIDTH - 2)
        share = (columns - left).astype(np.float32)
        grey = self.grey[:, left] * (1 - share) + self.grey[:, left + 1] * share
        return replace(self, grey=grey, lines=self.lines[:, nearest], lesion=self.lesion[nearest])

    def with_rows_moved(self, old: list[NDArray], new: list[NDArray]) -> Self:
        """Move each of the `old` lines to its `new` place. What lies between two stretches, and the rest follows."""
        grey = sample_rows(self.grey, ROWS + _shifts(ROWS, new, old))
        return replace(self, grey=grey, lines=self.lines + _shifts(self.lines, old, new))

    def painted(self, level: float | NDArray, cover: NDArray) -> Self:
        return replace(self, grey=self.grey + (level - self.grey) * cover.clip(0, 1))

    def level_along(self, rows: NDArray) -> float:
        return float(np.median(self.grey[rows.astype(int).clip(0, HEIGHT - 1), np.arange(WIDTH)]))

    @property
    def brightest(self) -> float:
        return self.level_along(self.lines[RPE])


def _without_padding(pixels: Pixels) -> Pixels:
    """White is padding only where it reaches the top or bottom. An overexposed layer stays."""
    white = maximum_filter(uniform_filter(pixels, 3) > 240, 7)
    padding = np.logical_and.accumulate(white) | np.logical_and.accumulate(white[::-1])[::-1]
    return np.where(padding, 0, pixels)


def _shifts(rows: NDArray, start: list[NDArray], end: list[NDArray]) -> NDArray:
    moves = [after - before for before, after in zip(start, end, strict=True)]
    shifts = moves[0]
    for step in range(1, len(start)):
        share = (rows - start[step - 1]) / np.maximum(start[step] - start[step - 1], 0.5)
        shifts = shifts + (moves[step] - moves[step - 1]) * share.clip(0, 1)
    return shifts


def sample_rows(grey: NDArray, rows: NDArray) -> NDArray:
    """Take each pixel from its own row of the same column. Beyond its ends a column is black."""
    return map_coordinates(grey, np.broadcast_arrays(rows, COLUMNS), order=1)


def wave(random: Generator, length: float) -> NDArray:
    """Draw a profile along the scan, with a standard deviation of 1 and bumps of about this many columns."""
    profile = gaussian_filter1d(random.standard_normal(WIDTH), length / 4, mode="wrap")
    return profile / np.sqrt(np.mean(profile**2))


def grain(random: Generator, size: float | tuple[float, float], shape: tuple[int, ...] = (HEIGHT, WIDTH)) -> NDArray:
    noise = gaussian_filter(random.standard_normal(shape, np.float32), size)
    return noise / noise.std()


def hill(centre: float, radius: float) -> NDArray:
    return np.exp(-(((COLUMNS - centre) / radius) ** 2))
