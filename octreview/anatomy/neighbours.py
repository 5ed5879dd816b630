"""In a raster of close slices, each slice is checked against those on either side of it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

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


class Profiles(NamedTuple):
    """They are in microns, at each place along a track."""

    thickness: Floats
    membrane: Floats  # the depth of Bruch's membrane


def checked_against_neighbours(slices: Sequence[Slice]) -> list[Slice]:
    """Mark slices whose lines jump away from both neighbours, and erase specks of fluid that stand on one alone."""
    checked = list(slices)
    sweep = sweep_of(slices)
    if not isinstance(sweep, RasterSweep):
        return checked
    profiles = {track.number: _profiles(slices[track.number], track) for track in sweep.tracks}
    for index, track in enumerate(sweep.tracks):
        adjacent = sweep.tracks[max(index - 1, 0) : index] + sweep.tracks[index + 1 : index + 2]
        neighbours = [other for other in adjacent if abs(other.offset - track.offset) <= CLOSE_MM]
        outline = slices[track.number].outline
        if outline and neighbours:
            in_doubt = outline.in_doubt or _jumps(profiles, track, neighbours)
            outline = replace(outline, mask=_without_specks(slices, track, neighbours), in_doubt=in_doubt)
            checked[track.number] = replace(slices[track.number], outline=outline)
    return checked


def _profiles(slice_: Slice, track: Track) -> Profiles:
    assert slice_.outline is not None
    thickness, membrane = slice_.thickness_px(), slice_.outline.lines[BM]
    return Profiles(slice_.in_microns(thickness)[track.columns], slice_.in_microns(membrane)[track.columns])


def _jumps(profiles: Mapping[int, Profiles], track: Track, neighbours: Sequence[Track]) -> bool:
    """Compare the thickness, and the shape of Bruch's membrane for when both lines have left the retina together."""
    if len(neighbours) < 2:
        return False
    gap = max(abs(other.offset - track.offset) for other in neighbours)
    limit = JUMP_UM + JUMP_UM_PER_MM * gap
    column_mm = np.gradient(track.along)

    def step(own: Floats, beside: Floats, other: Track) -> Floats:
        return own - np.interp(track.along, other.along, beside, left=np.nan, right=np.nan)

    thickness, membrane = profiles[track.number]
    thickness_steps = (step(thickness, profiles[other.number].thickness, other) for other in neighbours)
    membrane_steps = (step(membrane, profiles[other.number].membrane, other) for other in neighbours)
    if _stands_out(thickness_steps, limit, column_mm):
        return True
    return _stands_out(map(_without_movement, membrane_steps), limit, column_mm)


def _stands_out(steps: Iterable[Floats], limit: float, column_mm: Floats) -> bool:
    """Tell whether all steps pass the limit the same way over a wide stretch. The first one mostly settles it."""
    above = below = np.ones(len(column_mm), bool)
    for step in steps:
        above = above & (step > limit)
        below = below & (step < -limit)
        if column_mm[above | below].sum() < JUMP_WIDTH_MM:
            return False
    return True


def _without_movement(step: Floats) -> Floats:
    """Take out the shift and the tilt between two slices. Medians keep a jump from passing for either."""
    known = np.flatnonzero(~np.isnan(step))
    half = len(known) // 2
    if not half:
        return step
    left, right = known[:half], known[-half:]
    level = step - _median((step[right] - step[left]) / (right - left)) * np.arange(len(step))
    return level - _median(level[known])


def _median(values: Floats) -> float:
    """NumPy's own takes five times as long for so few values."""
    in_order = np.sort(values)
    return (in_order[(len(values) - 1) // 2] + in_order[len(values) // 2]) / 2


def _without_specks(slices: Sequence[Slice], track: Track, neighbours: Sequence[Track]) -> NDArray[np.uint8]:
    from scipy import ndimage  # slow to import

    slice_ = slices[track.number]
    assert slice_.outline is not None and slice_.spacing is not None
    mask = slice_.outline.mask
    band = slice_.lesion_rows
    is_fluid = _is_fluid(mask[band])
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
            mask[band][rows, columns][pocket] = 0
    return mask


def _fluid_places(slice_: Slice, track: Track) -> Floats:
    assert slice_.outline is not None
    return track.along[np.any(_is_fluid(slice_.outline.mask[slice_.lesion_rows]), axis=0)[track.columns]]


def _is_fluid(mask: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return (mask == Lesion.IRF.value) | (mask == Lesion.SRF.value)
