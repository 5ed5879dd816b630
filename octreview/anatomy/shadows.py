"""Vessels cast shadows on the RPE, so a volume without a localizer can still give a picture of them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from octreview.anatomy.slices import Floats, Slice
from octreview.anatomy.sweeps import sweep_of
from octreview.anatomy.thickness_map import map_of
from octreview.domain.acquisition import Localizer
from octreview.domain.geometry import Point, Spacing
from octreview.domain.outline import RPE

BAND_MM = np.linspace(-0.04, 0.02, 16)  # downwards from the RPE's line, through the bright outer bands
USUAL_GREY, DARKEST_GREY = 128, 16  # black would count as no retina


class FundusPicture(NamedTuple):
    localizer: Localizer
    corner: Point = (0, 0)  # its top left, in the millimetres of the slices' positions


def shadow_picture(slices: Sequence[Slice], pictures: Iterable[NDArray | None]) -> FundusPicture | None:
    """Map the brightness of the outer retina, given each slice's pixels. It is None if one of them has gone."""
    sweep = sweep_of(slices)
    if sweep is None:
        return None
    profiles = {}
    for slice_, pixels in zip(slices, pictures, strict=True):
        if slice_.outline is None:
            continue
        if pixels is None or pixels.shape[1] != slice_.outline.lines.shape[1]:
            return None
        profiles[slice_] = _brightness(slice_, pixels)
    spread = map_of(sweep, profiles.__getitem__)
    if spread is None:
        return None
    grey = np.nan_to_num(spread.microns.clip(DARKEST_GREY, 255)).astype(np.uint8)
    return FundusPicture(Localizer(grey, Spacing(spread.cell_mm, spread.cell_mm)), spread.corner)


def _brightness(slice_: Slice, pixels: NDArray) -> Floats:
    """Each slice has its own exposure, whose stripes would hide the vessels."""
    assert slice_.outline and slice_.spacing
    rpe = slice_.outline.lines[RPE]
    is_known = np.isfinite(rpe)
    if not is_known.any():
        return rpe
    rows = (np.nan_to_num(rpe) + BAND_MM[:, None] / slice_.spacing.down).clip(0, len(pixels) - 1).astype(np.intp)
    means = np.take_along_axis(pixels, rows, axis=0).mean(axis=0)
    return np.where(is_known, means - np.median(means[is_known]) + USUAL_GREY, np.nan)
