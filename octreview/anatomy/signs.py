"""Signs are the little that a verdict needs of a series' outlines. All but the thickness do without a pixel size."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from octreview.anatomy.etdrs import RADII_MM, Grid
from octreview.anatomy.slices import Slice
from octreview.domain.outline import RPE, Lesion

# A lesion's size is its share of the retina's cross-section, of which a cyst of 50 µm takes 0.1% in a 6 mm scan.
SPECK_SHARE = 0.001
LARGE_SHARE = 0.01
SAME_PLACE_SHARE = 0.025  # of the width, which allows for the eye's movement between slices
# A normal pit is about 35% thinner than its rim, which lies 1 mm away.
LEAST_PIT_DEPTH = 0.15
ECCENTRIC_WEIGHT = 0.6  # outside the middle half a pit must be deeper, as the retina also dips beside the disc
PROFILE_CELLS = 48
RIM_WITHIN_CELLS = 10
PIT_FROM_EDGE_CELLS = 6
FEWEST_SLICES_FOR_PIT = 12  # fewer may be a part of a volume, or lie either side of the pit


class Spot(NamedTuple):
    """It is one kind of lesion on one slice."""

    lesion: Lesion
    number: int  # of the slice, from 0
    is_large: bool
    is_continued: bool  # a neighbouring slice has it at the same place
    is_central: bool


class Signs(NamedTuple):
    declined: tuple[str, ...]  # for each slice, why it has no outline, or nothing
    spots: tuple[Spot, ...] = ()  # the largest first
    lines_in_doubt: tuple[int, ...] = ()
    central_um: int | None = None  # the central subfield's thickness
    has_flat_pit: bool = False
    foveal_slice: int | None = None
    corrected_by: tuple[str, ...] = ()  # the readers on whose corrections it rests
    is_grid_moved: bool = False  # a reader has said where the centre is


def middle_third(count: int) -> range:
    """Return the slices or columns in which the fovea lies if the patient has looked at the target."""
    return range(count // 3, count - count // 3)


def signs_of(slices: Sequence[Slice], declined: Sequence[str], grid: Grid | None) -> Signs:
    depths = {}
    if len(slices) >= FEWEST_SLICES_FOR_PIT:
        for number, slice_ in enumerate(slices):
            if slice_.outline:
                depths[number] = _pit_depth(slice_, (number + 0.5) / len(slices))
    sees_the_middle = all(number in depths for number in middle_third(len(slices)))
    has_pit = max(depths.values(), default=0) >= LEAST_PIT_DEPTH
    foveal_slice = None
    if grid:
        foveal_slice = _nearest_slice(slices, grid)
    elif has_pit:
        foveal_slice = max(depths, key=depths.__getitem__)
    central = grid.sectors.get("centre") if grid else None
    return Signs(
        declined=tuple(declined),
        spots=_spots(slices, grid),
        lines_in_doubt=tuple(number for number, slice_ in enumerate(slices) if slice_.in_doubt),
        central_um=round(central.value) if central else None,
        has_flat_pit=sees_the_middle and not has_pit,
        foveal_slice=foveal_slice,
    )


def _spots(slices: Sequence[Slice], grid: Grid | None) -> tuple[Spot, ...]:
    shares = {}
    for lesion in Lesion:
        found = {}
        for number, slice_ in enumerate(slices):
            if slice_.outline is None:
                continue
            heights = slice_.lesion_px(lesion)
            share = heights.sum() / max(float(np.nansum(slice_.thickness_px())), 1)
            if share >= SPECK_SHARE:
                found[number] = float(share), np.flatnonzero(heights)
        places = {number: _across(slices[number], columns) for number, (_, columns) in found.items()}
        for number, (share, columns) in found.items():
            neighbours = [places[other] for other in (number - 1, number + 1) if other in places]
            is_continued = any(_touch(places[number], other) for other in neighbours)
            is_central = _reaches_centre(slices, number, columns, grid)
            shares[Spot(lesion, number, share >= LARGE_SHARE, is_continued, is_central)] = share
    return tuple(sorted(shares, key=shares.__getitem__, reverse=True))


def _across(slice_: Slice, columns: NDArray) -> NDArray:
    """Turn columns of the picture into shares of the B-scan's width."""
    first, past_last = slice_.span
    return (columns + 0.5 - first) / (past_last - first)


def _touch(places: NDArray, others: NDArray) -> bool:
    before = np.searchsorted(others, places - SAME_PLACE_SHARE)
    return bool((before < np.searchsorted(others, places + SAME_PLACE_SHARE)).any())


def _reaches_centre(slices: Sequence[Slice], number: int, columns: NDArray, grid: Grid | None) -> bool:
    """Without a grid, the central subfield may be anywhere in the middle third of the scan."""
    if grid:
        distances = np.linalg.norm(slices[number].points()[columns] - grid.centre, axis=1)
        return bool(distances.min() <= RADII_MM[0])
    from_middle = np.abs(_across(slices[number], columns) - 1 / 2)
    return number in middle_third(len(slices)) and bool(from_middle.min() <= 1 / 6)


def _nearest_slice(slices: Sequence[Slice], grid: Grid) -> int:
    distances = {
        number: np.linalg.norm(slice_.points() - grid.centre, axis=1).min()
        for number, slice_ in enumerate(slices)
        if slice_.outline
    }
    return min(distances, key=distances.__getitem__)


def _pit_depth(slice_: Slice, share_of_volume: float) -> float:
    """Find by what share the retina above the RPE is thinner at some place than on both sides of it."""
    thickness = slice_.thickness_px(RPE)
    thickness = thickness[~np.isnan(thickness)]
    if len(thickness) < PROFILE_CELLS:
        return 0
    profile = np.array([cell.mean() for cell in np.array_split(thickness, PROFILE_CELLS)])
    deepest = 0.0
    for cell in range(PIT_FROM_EDGE_CELLS, PROFILE_CELLS - PIT_FROM_EDGE_CELLS):
        left_rim = profile[max(cell - RIM_WITHIN_CELLS, 0) : cell].max()
        right_rim = profile[cell + 1 : cell + 1 + RIM_WITHIN_CELLS].max()
        depth = 1 - float(profile[cell] / max(min(left_rim, right_rim), 1))
        if max(abs((cell + 0.5) / PROFILE_CELLS - 1 / 2), abs(share_of_volume - 1 / 2)) > 1 / 4:
            depth *= ECCENTRIC_WEIGHT
        deepest = max(deepest, depth)
    return deepest
