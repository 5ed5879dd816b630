"""In a raster of close slices, each slice is checked against those on either side of it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from octreview.anatomy.slices import Floats, Slice
from octreview.anatomy.sweeps import RasterSweep, Track, sweep_of
from octreview.domain.outline import BM, Lesion

CLOSE_MM = 0.3  # a Spectralis raster of 25 lines is just within it
# A real retina may stand out from both neighbours, as the fovea does, and the more so the further away they are.
JUMP_UM = 30
JUMP_UM_PER_MM = 250
JUMP_WIDTH_MM = 0.25
SPECK_MM2 = 0.002  # a cyst of 50 µm across
SUPPORT_WITHIN_MM = 0.15  # along the line, which allows for the eye's movement between slices


def checked_against_neighbours(slices: Sequence[Slice]) -> list[Slice]:
    """Mark slices whose lines jump away from both neighbours, and erase specks of fluid that stand on one alone."""
    checked = list(slices)
    sweep = sweep_of(slices)
    if not isinstance(sweep, RasterSweep):
        return checked
    for index, track in enumerate(sweep.tracks):
        adjacent = sweep.tracks[max(index - 1, 0) : index] + sweep.tracks[index + 1 : index + 2]
        neighbours = [other for other in adjacent if abs(other.offset - track.offset) <= CLOSE_MM]
        outline = slices[track.number].outline
        if outline and neighbours:
            in_doubt = outline.in_doubt or _jumps(slices, track, neighbours)
            outline = replace(outline, mask=_without_specks(slices, track, neighbours), in_doubt=in_doubt)
            checked[track.number] = replace(slices[track.number], outline=outline)
    return checked


def _jumps(slices: Sequence[Slice], track: Track, neighbours: Sequence[Track]) -> bool:
    """Compare the thickness, and the shape of Bruch's membrane for when both lines have left the retina together."""
    if len(neighbours) < 2:
        return False
    gap = max(abs(other.offset - track.offset) for other in neighbours)
    limit = JUMP_UM + JUMP_UM_PER_MM * gap
    thickness, membrane = _profiles(slices[track.number], track, track.along)
    thickness_steps, membrane_steps = [], []
    for other in neighbours:
        other_thickness, other_membrane = _profiles(slices[other.number], other, track.along)
        thickness_steps.append(thickness - other_thickness)
        membrane_steps.append(_without_movement(membrane - other_membrane))
    column_mm = np.gradient(track.along)
    for steps in (np.array(thickness_steps), np.array(membrane_steps)):
        stands_out = (steps > limit).all(axis=0) | (steps < -limit).all(axis=0)
        if column_mm[stands_out].sum() >= JUMP_WIDTH_MM:
            return True
    return False


def _profiles(slice_: Slice, track: Track, places: Floats) -> list[Floats]:
    """Return the thickness and the depth of Bruch's membrane in microns, at those places along the line."""
    assert slice_.outline is not None
    return [
        np.interp(places, track.along, slice_.in_microns(heights)[track.columns], left=np.nan, right=np.nan)
        for heights in (slice_.thickness_px(), slice_.outline.lines[BM])
    ]


def _without_movement(step: Floats) -> Floats:
    """Take out the shift and the tilt between two slices. Medians keep a jump from passing for either."""
    known = np.flatnonzero(~np.isnan(step))
    half = len(known) // 2
    if not half:
        return step
    left, right = known[:half], known[-half:]
    level = step - np.median((step[right] - step[left]) / (right - left)) * np.arange(len(step))
    return level - np.median(level[known])


def _without_specks(slices: Sequence[Slice], track: Track, neighbours: Sequence[Track]) -> NDArray[np.uint8]:
    from scipy import ndimage  # slow to import

    slice_ = slices[track.number]
    assert slice_.outline is not None and slice_.spacing is not None
    mask = slice_.outline.mask
    is_fluid = _is_fluid(mask)
    if not is_fluid.any():
        return mask
    support = np.concatenate([_fluid_places(slices[other.number], other) for other in neighbours])
    places = np.empty(mask.shape[1])
    places[track.columns] = track.along
    pixel_mm2 = slice_.spacing.across * slice_.spacing.down
    mask = mask.copy()
    pockets, _ = ndimage.label(is_fluid, np.ones((3, 3)))
    for label, (rows, columns) in enumerate(ndimage.find_objects(pockets), 1):
        pocket = pockets[rows, columns] == label
        start, end = places[columns].min() - SUPPORT_WITHIN_MM, places[columns].max() + SUPPORT_WITHIN_MM
        is_supported = ((start <= support) & (support <= end)).any()
        if pocket.sum() * pixel_mm2 < SPECK_MM2 and not is_supported:
            mask[rows, columns][pocket] = 0
    return mask


def _fluid_places(slice_: Slice, track: Track) -> Floats:
    assert slice_.outline is not None
    return track.along[np.any(_is_fluid(slice_.outline.mask)[:, track.columns], axis=0)]


def _is_fluid(mask: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return (mask == Lesion.IRF.value) | (mask == Lesion.SRF.value)
