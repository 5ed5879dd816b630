"""A `Retina` holds all that is measured from one series' outlines, whoever drew them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from octreview.anatomy.etdrs import Grid, Orientation, grid_at
from octreview.anatomy.fovea import Fovea, fovea_in_volume, fovea_on_line
from octreview.anatomy.lesions import LesionSize, lesion_size
from octreview.anatomy.slices import Quantity, Slice, placed_pattern
from octreview.anatomy.sweeps import Sweep, sweep_of
from octreview.anatomy.thickness_map import ThicknessMap, map_of, retinal_thickness
from octreview.domain.geometry import Pattern, Point
from octreview.domain.outline import Lesion

ON_THE_LINE_MM = 0.05


@dataclass(frozen=True, eq=False)
class Retina:
    """Make one with `measure_retina`. What the outlines and their geometry cannot give is None or empty."""

    slices: Sequence[Slice]
    orientation: Orientation
    thickness_map: ThicknessMap | None
    fovea: Fovea | None
    lesions: Mapping[Lesion, LesionSize]

    def grid_at(self, centre: Point) -> Grid:
        """This is quick enough to follow the pointer. A single line covers no zone, and gives only the centre."""
        if self.thickness_map:
            return grid_at(self.thickness_map, centre, self.orientation)
        line = _single_line(self.slices)
        if line is None:
            return Grid(centre)
        distances = np.linalg.norm(line.points() - centre, axis=1)
        microns = retinal_thickness(line)[distances.argmin()]
        if distances.min() > ON_THE_LINE_MM or np.isnan(microns):
            return Grid(centre)
        return Grid(centre, Quantity(float(microns), line.in_doubt))

    def thickness_px(self, number: int, column: int) -> Quantity | None:
        """Return the thickness at one of the picture's columns of one slice."""
        slice_ = self.slices[number]
        if slice_.outline is None or not 0 <= column < slice_.outline.lines.shape[1]:
            return None
        pixels = float(slice_.thickness_px()[column])
        return None if np.isnan(pixels) else Quantity(pixels, slice_.in_doubt)

    def thickness_um(self, number: int, column: int) -> Quantity | None:
        pixels = self.thickness_px(number, column)
        slice_ = self.slices[number]
        if pixels is None or slice_.spacing is None:
            return None
        return Quantity(float(retinal_thickness(slice_)[column]), pixels.in_doubt)

    def mean_thickness_px(self) -> Quantity | None:
        """Average over all A-scans of all slices, which needs no geometry."""
        outlined = [slice_ for slice_ in self.slices if slice_.outline]
        return _mean([slice_.thickness_px() for slice_ in outlined], outlined)

    def mean_thickness_um(self) -> Quantity | None:
        outlined = [slice_ for slice_ in self.slices if slice_.outline]
        if not all(slice_.spacing for slice_ in outlined):
            return None
        return _mean([retinal_thickness(slice_) for slice_ in outlined], outlined)


def measure_retina(slices: Sequence[Slice], orientation: Orientation) -> Retina:
    sweep = sweep_of(slices)
    lesions = {}
    if any(slice_.outline for slice_ in slices):
        lesions = {lesion: lesion_size(lesion, slices, sweep) for lesion in Lesion}
    return Retina(slices, orientation, map_of(sweep) if sweep else None, _fovea(slices, sweep), lesions)


def _fovea(slices: Sequence[Slice], sweep: Sweep | None) -> Fovea | None:
    if sweep:
        return fovea_in_volume(sweep)
    line = _single_line(slices)
    return fovea_on_line(line) if line else None


def _single_line(slices: Sequence[Slice]) -> Slice | None:
    """Of repeats of one line, take the first whose lines are not in doubt."""
    if placed_pattern(slices) != Pattern.LINE:
        return None
    return min((slice_ for slice_ in slices if slice_.outline), key=lambda slice_: slice_.in_doubt)


def _mean(profiles: Sequence[np.ndarray], slices: Sequence[Slice]) -> Quantity | None:
    count = sum(int(np.isfinite(profile).sum()) for profile in profiles)
    if not count:
        return None
    total = sum(float(np.nansum(profile)) for profile in profiles)
    return Quantity(total / count, any(slice_.in_doubt for slice_ in slices))
