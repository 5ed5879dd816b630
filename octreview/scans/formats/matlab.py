"""This reads MATLAB files: through SciPy, or from version 7.3 on, when they are HDF5, through h5py."""

import re
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from scipy.io import loadmat, whosmat
from scipy.io.matlab import matfile_version

from octreview.scans.formats.arrays import CHANNELS, Array, Stack, contents_of, stacks_among
from octreview.scans.formats.blocks import RecentBlocks
from octreview.scans.formats.contents import Contents
from octreview.scans.limits import check_bytes

SOURCE = "MATLAB"
HDF5_VERSION = 2
NUMBER_CLASSES = re.compile(r"double|single|u?int\d+")
ANNOTATIONS = re.compile(r"mask|label|layer|fluid|manual|automatic")  # as in Duke's manualFluid1 and layerMaps


def open_matlab(file: BinaryIO) -> Contents:
    is_hdf5 = matfile_version(file)[0] == HDF5_VERSION
    arrays = _hdf5_variables(file) if is_hdf5 else _variables(file)
    recent = RecentBlocks()

    def load(file: BinaryIO, stack: Stack, frame: int) -> NDArray:
        def unpack() -> dict[str, NDArray]:
            if is_hdf5:
                return {stack.name: _hdf5_values(file, stack.name)}
            return {stack.name: loadmat(file, variable_names=[stack.name])[stack.name]}

        return recent.get(stack.name, stack.array.nbytes, unpack)[stack.name][stack.index(frame)]

    stacks = stacks_among({name: array for name, array in arrays.items() if not _is_annotation(name)}, _axes)
    for stack in stacks:
        check_bytes(stack.array.nbytes)
    return contents_of(arrays, stacks, load, SOURCE)


def _is_annotation(name: str) -> bool:
    return bool(ANNOTATIONS.search(name.lower()))


def _variables(file: BinaryIO) -> dict[str, Array]:
    return {name: Array(shape, np.dtype(kind)) for name, shape, kind in whosmat(file) if NUMBER_CLASSES.fullmatch(kind)}


def _hdf5_variables(file: BinaryIO) -> dict[str, Array]:
    """HDF5 lists MATLAB's axes in reverse."""
    import h5py

    with h5py.File(file) as root:
        return {
            name: Array(item.shape[::-1], item.dtype)
            for name in root
            if isinstance(root.get(name, getlink=True), h5py.HardLink)
            and isinstance(item := root[name], h5py.Dataset)
            and not (item.external or item.is_virtual)
        }


def _hdf5_values(file: BinaryIO, name: str) -> NDArray:
    import h5py

    with h5py.File(file) as root:
        return root[name][()].T


def _axes(shape: tuple[int, ...]) -> str:
    """MATLAB has the frames last, but a file that Python wrote may have them first."""
    if len(shape) == 2:
        return "hw"
    if len(shape) == 3:
        return "fhw" if 2 * shape[0] <= min(shape[1:]) else "hwf"
    if len(shape) == 4 and shape[2] in CHANNELS:
        return "hwcf"
    return ""
