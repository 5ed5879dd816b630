"""A thickness map spreads the slices' thickness over the fundus between them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from octreview.anatomy.slices import Floats, Quantity, Slice, positions_of
from octreview.anatomy.sweeps import SAME_OFFSET, Sweep
from octreview.domain.geometry import Point

CELL_MM = 0.025
MOST_CELLS_A_SIDE = 1200  # a wider scan gets larger cells, so that no stated position can exhaust the memory
SAMPLES_PER_CELL = 2


@dataclass(frozen=True, eq=False)
class ThicknessMap:
    """Its rows and columns run as the localizer's do."""

    microns: Floats  # NaN where the scan does not reach
    in_doubt: NDArray[np.bool_]
    corner: Point  # the top left corner of the first cell, in millimetres
    cell_mm: float

    @property
    def size_mm(self) -> tuple[float, float]:
        """Its width and its height."""
        rows, columns = self.microns.shape
        return columns * self.cell_mm, rows * self.cell_mm

    def cell_middles(self) -> tuple[Floats, Floats]:
        """Return the x of each column and the y of each row."""
        rows, columns = self.microns.shape
        return _middles(self.corner[0], columns, self.cell_mm), _middles(self.corner[1], rows, self.cell_mm)

    def at(self, point: Point) -> Quantity | None:
        column = math.floor((point[0] - self.corner[0]) / self.cell_mm)
        row = math.floor((point[1] - self.corner[1]) / self.cell_mm)
        rows, columns = self.microns.shape
        if not (0 <= row < rows and 0 <= column < columns) or np.isnan(self.microns[row, column]):
            return None
        return Quantity(float(self.microns[row, column]), bool(self.in_doubt[row, column]))


def retinal_thickness(slice_: Slice) -> Floats:
    """Return the microns from the ILM to Bruch's membrane in each column."""
    return slice_.in_microns(slice_.thickness_px())


def map_of(sweep: Sweep, microns_of: Callable[[Slice], Floats] = retinal_thickness) -> ThicknessMap | None:
    """Interpolate linearly between neighbouring tracks. Return None if no two are close enough."""
    tracks = sweep.chain()
    offsets = np.array([track.offset for track in tracks])
    gaps = np.diff(offsets)
    if not (gaps <= sweep.widest_bridged_gap).any():
        return None
    corner, cell_mm, x, y = _cells(sweep)
    along, offset = sweep.coordinates(x[None, :], y[:, None])

    # Each track is sampled at the same places, so that a cell can look up the two on either side of it.
    step = cell_mm / SAMPLES_PER_CELL
    sample = np.rint((along - along.min()) / step).astype(np.intp)
    places = along.min() + step * np.arange(sample.max() + 1)
    table = np.empty((len(tracks), len(places)), np.float32)
    for row, track in enumerate(tracks):
        microns = microns_of(sweep.slices[track.number])[track.columns]
        table[row] = np.interp(places, track.along, microns, left=np.nan, right=np.nan)

    before = np.clip(np.searchsorted(offsets, offset) - 1, 0, len(gaps) - 1)
    weight = (offset - offsets[before]) / np.maximum(gaps[before], SAME_OFFSET)
    microns = (1 - weight) * table[before, sample] + weight * table[before + 1, sample]
    microns[(weight < 0) | (weight > 1) | (gaps[before] > sweep.widest_bridged_gap)] = np.nan
    doubts = np.array([sweep.slices[track.number].in_doubt for track in tracks])
    in_doubt = (doubts[before] | doubts[before + 1]) & ~np.isnan(microns)
    return ThicknessMap(microns.astype(np.float32), in_doubt, corner, cell_mm)


def _cells(sweep: Sweep) -> tuple[Point, float, Floats, Floats]:
    """Lay cells over all slices. Return their corner, their size, the x of each column and the y of each row."""
    ends = np.array(positions_of(sweep.slices)).reshape(-1, 2)
    left, top = ends.min(axis=0).tolist()
    width, height = np.ptp(ends, axis=0).tolist()
    cell_mm = max(CELL_MM, max(width, height) / MOST_CELLS_A_SIDE)
    x = _middles(left, max(1, round(width / cell_mm)), cell_mm)
    y = _middles(top, max(1, round(height / cell_mm)), cell_mm)
    return (left, top), cell_mm, x, y


def _middles(start: float, count: int, cell_mm: float) -> Floats:
    return start + cell_mm * (np.arange(count) + 0.5)
