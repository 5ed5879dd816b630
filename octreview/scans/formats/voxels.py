"""NIfTI and MetaImage hold a grid of voxels, and do not say which of its axes is the depth. This works that out."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from octreview.domain.geometry import Pattern
from octreview.domain.scan import Scan
from octreview.imaging.depth import grey
from octreview.scans.fields import millimetres, slice_gap_of
from octreview.scans.formats.contents import Contents
from octreview.scans.limits import UnreadableScan, check_frames, check_size

Index = tuple[int | slice, ...]


def voxel_contents(
    source: str, shape: Sequence[int], sides: Sequence[float], load: Callable[[BinaryIO, Index], NDArray]
) -> Contents:
    """`shape`, the voxel's `sides` in millimetres and the index that `load` takes all run x, y, z.

    A voxel is longest from slice to slice and shortest in depth. Where the file does not state its sides, the axis with
    the fewest voxels counts the slices, and the retina's layers show which way up a slice is.
    """
    if len(shape) < 2 or any(size > 1 for size in shape[3:]):
        raise UnreadableScan(f"the shape {tuple(shape)} is no single volume; save each in a file of its own")
    frame_axis = _frame_axis(shape[:3], sides[:3])
    first, second = (axis for axis in range(min(len(shape), 3)) if axis != frame_axis)
    count = 1 if frame_axis is None else shape[frame_axis]
    check_frames(count)
    check_size(shape[first], shape[second])
    spacing = None
    is_depth_first: bool | None = None
    if sides[first] != sides[second]:
        is_depth_first = sides[first] < sides[second]
        spacing = millimetres(max(sides[first], sides[second]), min(sides[first], sides[second]))

    def plane(file: BinaryIO, frame: int) -> NDArray:
        index: list[int | slice] = [0] * len(shape)
        index[first] = index[second] = slice(None)
        if frame_axis is not None:
            index[frame_axis] = frame
        return grey(load(file, tuple(index)))

    def read(file: BinaryIO, frame: int) -> NDArray:
        nonlocal is_depth_first
        if is_depth_first is None:
            is_depth_first = _has_level_layers(plane(file, count // 2))
        values = plane(file, frame)
        return values if is_depth_first else np.ascontiguousarray(values.T)

    common = Scan("", source=source, spacing=spacing)
    if spacing and frame_axis is not None and count > 1 and (gap := slice_gap_of(sides[frame_axis])):
        common = replace(common, pattern=Pattern.RASTER, slice_gap=gap)
    return Contents([replace(common, frame=frame) for frame in range(count)], read)


def _frame_axis(shape: Sequence[int], sides: Sequence[float]) -> int | None:
    """Of axes that fit equally well, the last is taken."""
    if len(shape) == 2:
        return None
    if min(shape) == 1 or not all(side > 0 for side in sides):
        return min((2, 1, 0), key=shape.__getitem__)
    return min((2, 1, 0), key=lambda axis: (-sides[axis], shape[axis]))


def _has_level_layers(values: NDArray) -> bool:
    """In an upright B-scan, the rows differ more in brightness than the columns do."""
    return bool(values.mean(axis=1, dtype=np.float64).std() > values.mean(axis=0, dtype=np.float64).std())
