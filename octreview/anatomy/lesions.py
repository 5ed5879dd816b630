"""These functions measure how much there is of each kind of fluid and of drusen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from octreview.anatomy.slices import MICRONS_PER_MM, Slice
from octreview.anatomy.sweeps import Sweep
from octreview.domain.outline import Lesion

NANOLITRES_PER_MM3 = 1000


@dataclass(frozen=True)
class LesionSize:
    """It sums up one kind of lesion in one series. What the geometry cannot give is None."""

    slices: tuple[int, ...]  # those that show it, counted from 0
    pixels: int
    in_doubt: bool  # a slice's lines are in doubt or it has no outline, so there may be more or less
    height_um: float | None = None  # the most in any A-scan
    width_mm: float | None = None  # the most that it takes of any slice's width
    area_mm2: float | None = None  # of the fundus that it lies over
    volume_nl: float | None = None


def lesion_size(lesion: Lesion, slices: Sequence[Slice], sweep: Sweep | None) -> LesionSize:
    """Measure over the whole scan, whether or not the ETDRS grid reaches there."""
    pixels = {number: slice_.lesion_px(lesion) for number, slice_ in enumerate(slices) if slice_.outline}
    size = LesionSize(
        slices=tuple(number for number, heights in pixels.items() if heights.any()),
        pixels=sum(int(heights.sum()) for heights in pixels.values()),
        in_doubt=len(pixels) < len(slices) or any(slice_.in_doubt for slice_ in slices),
    )
    microns = {}
    widths = []
    for number, heights in pixels.items():
        spacing = slices[number].spacing
        if spacing is None:
            return size
        microns[number] = slices[number].in_microns(heights)
        widths.append(int(np.count_nonzero(heights)) * spacing.across)
    size = replace(size, height_um=max(float(heights.max()) for heights in microns.values()), width_mm=max(widths))
    if sweep is None:
        return size
    area_mm2 = volume_mm3 = 0.0
    for track, footprints in zip(sweep.tracks, sweep.footprints, strict=True):
        heights_mm = microns[track.number][track.columns] / MICRONS_PER_MM
        area_mm2 += float(footprints[heights_mm > 0].sum())
        volume_mm3 += float(footprints @ heights_mm)
    return replace(size, area_mm2=area_mm2, volume_nl=volume_mm3 * NANOLITRES_PER_MM3)
