"""A series' masks are one NIfTI volume. Its axes are the scan's own if that is NIfTI, and else column, row, slice."""

import gzip
import math
import zlib
from functools import lru_cache
from itertools import permutations
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from nibabel.filebasedimages import ImageFileError
from nibabel.orientations import apply_orientation, inv_ornt_aff, io_orientation, ornt_transform
from nibabel.spatialimages import HeaderDataError
from numpy.typing import NDArray

from octreview.domain.patient import Series
from octreview.errors import UserError, cause_of
from octreview.scans.folder import ScanFolder
from octreview.scans.formats.nifti import SOURCE
from octreview.support.storage import replacing

Axes = tuple[int, ...]  # those of the voxels that count the slices, the rows and the columns
USUAL_AXES = (2, 1, 0)


def write_nifti(path: Path, folder: ScanFolder, series: Series, masks: NDArray[np.uint8]) -> None:
    """Take the masks as (slices, rows, columns)."""
    source = _source(folder, series)
    if source:
        voxels = masks.transpose(np.argsort(_axes_of(source, folder, series, masks.shape)))
        image = nibabel.Nifti1Image(voxels.reshape(source.shape), source.affine)
        image.header.set_xyzt_units(source.header.get_xyzt_units()[0])
    else:
        geometry = series.geometry
        across, down = geometry.spacing or (1, 1)
        image = nibabel.Nifti1Image(masks.T, np.diag([across, down, geometry.slice_spacing or 1, 1]))
        image.header.set_xyzt_units("mm" if geometry.spacing else "unknown")
    image.header.set_intent("label")
    with replacing(path) as draft:
        draft.write_bytes(gzip.compress(image.to_bytes(), compresslevel=3, mtime=0))


def read_nifti(path: Path, folder: ScanFolder, series: Series, shape: tuple[int, ...]) -> NDArray:
    """Return the masks as (slices, rows, columns). `shape` is that of one slice."""
    wanted = (len(series.scans), *shape)
    source = _source(folder, series)
    try:
        voxels, affine = _voxels(path, path.stat().st_mtime_ns, math.prod(wanted))
    except (OSError, EOFError, ValueError, ImageFileError, HeaderDataError, zlib.error) as error:
        raise UserError(f"Cannot read the mask {path.name}: {cause_of(error)}.") from error
    if source:
        voxels = _in_order_of(source, voxels, affine)
    fitting = _fitting_axes(voxels.shape, wanted)
    if not fitting:
        size = " × ".join(map(str, voxels.shape))
        raise UserError(f"{path.name} is {size}, but its scans are {wanted[2]} × {wanted[1]} × {wanted[0]}.")
    if source and _in_three_axes(source.shape) == voxels.shape:
        return voxels.transpose(_axes_of(source, folder, series, wanted))
    return voxels.transpose(fitting[0])


@lru_cache(2)
def _voxels(path: Path, modified: int, expected_count: int) -> tuple[NDArray, NDArray]:
    image: Any = nibabel.load(path, mmap=False)
    if math.prod(image.shape) != expected_count:  # before a volume of any size is loaded
        raise ValueError(f"it is {' × '.join(map(str, image.shape))}, which is not the size of its scans")
    voxels = np.asarray(image.dataobj).reshape(_in_three_axes(image.shape))
    if voxels.dtype.kind not in "uif" or (voxels.dtype.kind == "f" and (voxels != voxels.round()).any()):
        raise ValueError("it holds fractions, and no whole numbers")
    return voxels, image.affine


def _in_order_of(source: Any, voxels: NDArray, affine: NDArray) -> NDArray:
    """Some tools save a mask with its axes turned or flipped, and an affine that still lays it on the scan.

    A mask whose affine does not do that was saved without its place, and keeps the order that it has.
    """
    own, wanted = io_orientation(affine), io_orientation(source.affine)
    if np.isnan(own).any() or np.isnan(wanted).any():
        return voxels
    turn = ornt_transform(own, wanted)
    if np.allclose(affine @ inv_ornt_aff(turn, voxels.shape), source.affine, rtol=1e-4, atol=1e-4):
        return apply_orientation(voxels, turn)
    return voxels


def _in_three_axes(shape: tuple[int, ...]) -> tuple[int, ...]:
    return (*shape, 1)[:3]


def _fitting_axes(shape: tuple[int, ...], wanted: tuple[int, ...]) -> list[Axes]:
    """The usual order comes first."""
    return [axes for axes in permutations(USUAL_AXES) if tuple(shape[axis] for axis in axes) == wanted]


def _source(folder: ScanFolder, series: Series) -> Any:
    """Return the NIfTI image that the series is all of, or None."""
    first = series.scans[0]
    if first.source != SOURCE or any(scan.path != first.path for scan in series.scans):
        return None
    image: Any = nibabel.load(folder.root / first.path, mmap=False)
    return image if len(series.scans) in _in_three_axes(image.shape) else None


def _axes_of(source: Any, folder: ScanFolder, series: Series, wanted: tuple[int, ...]) -> Axes:
    """Where sides are equally long, take the order that gives the middle slice as the viewer shows it."""
    fitting = _fitting_axes(_in_three_axes(source.shape), wanted)
    if len(fitting) == 1:
        return fitting[0]
    middle = len(series.scans) // 2
    shown = folder.read(series.scans[middle]).native
    assert shown is not None
    voxels = np.asarray(source.dataobj).reshape(_in_three_axes(source.shape))
    pattern = shown - shown.mean()
    return max(fitting, key=lambda axes: float((voxels.transpose(axes)[middle] * pattern).sum()))
