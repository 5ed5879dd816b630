"""This lists and loads the arrays of a MATLAB file, also those within structs and cells.

SciPy reads versions up to 7.2. From 7.3 on a file is HDF5, which h5py reads.
"""

import math
import os
import re
import struct
import zlib
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.io import loadmat, whosmat
from scipy.io.matlab import matfile_version

from octreview.scans.formats.arrays import Array
from octreview.scans.limits import MAX_STACKED, UnreadableScan, check_bytes

HDF5_VERSION = 2
NUMBER_CLASSES = re.compile(r"double|single|u?int\d+")
CONTAINER_CLASSES = ("struct", "cell")
HEADER_BYTES = 128  # its last two show the byte order
COMPRESSED = 15  # a type of element
DEEPEST = 8  # levels of structs and cells; references in HDF5 could also run in a circle
MAX_ITEMS = MAX_STACKED


class Variable(NamedTuple):
    """An array, which is named as MATLAB would address it, as in `scans{2}.images`."""

    array: Array
    block: str  # the arrays of one block are loaded together


class MatlabFile(NamedTuple):
    variables: dict[str, Variable]
    load: Callable[[BinaryIO, str], dict[str, NDArray]]  # gives the arrays of a block by their names


def read_variables(file: BinaryIO) -> MatlabFile:
    if matfile_version(file)[0] == HDF5_VERSION:
        return _hdf5_file(file)
    return MatlabFile(_variables(file), _load)


def _variables(file: BinaryIO) -> dict[str, Variable]:
    """Only loading a struct or a cell shows what it holds."""
    variables = {}
    for number, (name, shape, kind) in enumerate(whosmat(file)):
        if NUMBER_CLASSES.fullmatch(kind):
            variables[name] = Variable(Array(shape, np.dtype(kind)), name)
        elif kind in CONTAINER_CLASSES:
            _check_items(math.prod(shape))
            check_bytes(_unpacked_size(file, number))
            for member, values in _load(file, name).items():
                variables[member] = Variable(Array(values.shape, values.dtype), name)
    return variables


def _check_items(count: int) -> None:
    if count > MAX_ITEMS:
        raise UnreadableScan(f"more than the limit of {MAX_ITEMS:,} items in structs and cells")


def _unpacked_size(file: BinaryIO, number: int) -> int:
    """Each variable starts with a tag of its type and its size. A compressed one holds another such tag."""
    file.seek(HEADER_BYTES - 2)
    tag = struct.Struct("<II" if file.read(2) == b"IM" else ">II")
    for _ in range(number):
        file.seek(tag.unpack(file.read(tag.size))[1], os.SEEK_CUR)
    kind, size = tag.unpack(file.read(tag.size))
    if kind == COMPRESSED:
        _, size = tag.unpack(zlib.decompressobj().decompress(file.read(1024), tag.size))
    return size


def _load(file: BinaryIO, name: str) -> dict[str, NDArray]:
    file.seek(0)
    return dict(_members(name, loadmat(file, variable_names=[name])[name], DEEPEST))


def _members(name: str, value: Any, levels: int) -> Iterator[tuple[str, NDArray]]:
    if not isinstance(value, np.ndarray) or not levels:
        return
    if value.dtype.kind in "uif":
        yield name, value
    elif value.dtype.names:
        for number, item in enumerate(value.ravel("F"), 1):
            for field in value.dtype.names:
                yield from _members(_field_name(name, number, value.size, field), item[field], levels - 1)
    elif value.dtype.kind == "O":
        for number, item in enumerate(value.ravel("F"), 1):
            yield from _members(f"{name}{{{number}}}", item, levels - 1)


def _field_name(name: str, number: int, count: int, field: str) -> str:
    return f"{name}.{field}" if count == 1 else f"{name}({number}).{field}"


def _hdf5_file(file: BinaryIO) -> MatlabFile:
    """HDF5 lists MATLAB's axes in reverse."""
    import h5py

    variables = {}
    references = {}
    with h5py.File(file) as root:
        waiting = [(name, item, DEEPEST) for name, item in _hdf5_fields(root) if not name.startswith("#")]
        visited = 0
        while waiting:
            name, item, levels = waiting.pop()
            visited += 1
            _check_items(visited)
            if isinstance(item, h5py.Dataset) and item.dtype.kind in "uif":
                if item.shape and item.attrs.get("MATLAB_class") not in (b"char", b"logical"):
                    variables[name] = Variable(Array(item.shape[::-1], item.dtype), name)
                    references[name] = item.ref
            elif levels > 1:
                waiting += [(member, inner, levels - 1) for member, inner in _hdf5_members(name, item)]

    def load(file: BinaryIO, name: str) -> dict[str, NDArray]:
        with h5py.File(file) as root:
            return {name: root[references[name]][()].T}

    return MatlabFile(variables, load)


def _hdf5_members(name: str, item: Any) -> Iterator[tuple[str, Any]]:
    """A struct is a group. A cell is an array of references, and so is each field of an array of structs."""
    import h5py

    if not isinstance(item, h5py.Group):
        for number, inner in enumerate(_hdf5_referenced(item), 1):
            yield f"{name}{{{number}}}", inner
        return
    for field, inner in _hdf5_fields(item):
        items = [] if "MATLAB_class" in inner.attrs else _hdf5_referenced(inner)
        for number, one in enumerate(items or [inner], 1):
            yield _field_name(name, number, len(items) or 1, field), one


def _hdf5_fields(group: Any) -> Iterator[tuple[str, Any]]:
    import h5py

    for name in group:
        if isinstance(group.get(name, getlink=True), h5py.HardLink) and _is_in_this_file(group[name]):
            yield name, group[name]


def _hdf5_referenced(item: Any) -> list[Any]:
    import h5py

    if not isinstance(item, h5py.Dataset) or h5py.check_ref_dtype(item.dtype) is not h5py.Reference:
        return []
    _check_items(item.size)
    items = [item.file[reference] for reference in np.ravel(item[()]) if reference]
    return list(filter(_is_in_this_file, items))


def _is_in_this_file(item: Any) -> bool:
    """The file's digest would not cover pixels that lie elsewhere."""
    return not getattr(item, "external", None) and not getattr(item, "is_virtual", False)
