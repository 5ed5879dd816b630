"""Stacks of B-scans in NumPy and HDF5 files. A file's frames are numbered on through its arrays, in natural order."""

import math
import os
import re
import zipfile
from bisect import bisect_right
from collections import ChainMap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import PurePosixPath
from typing import IO, Any, BinaryIO

import numpy as np
from natsort import natsorted
from numpy.lib import format as npy
from numpy.typing import NDArray

from octreview.domain.scan import STACK, Scan
from octreview.imaging.depth import grey
from octreview.scans.fields import eye_of, iso_date, known_id
from octreview.scans.formats.contents import Contents
from octreview.scans.limits import (
    MAX_STACKED,
    MIN_SIDE,
    TRUNCATED,
    NotAScan,
    UnreadableScan,
    check_bytes,
    check_frames,
    check_size,
)

CHANNELS = (1, 3, 4)
NARROWEST_SCAN = 100  # a last axis shorter than this counts frames
ADVICE = "save it as (frames, height, width, 1)"
OTHER_PICTURES = re.compile(
    r"(?<![a-z])(mask|seg|segmentation|label|annotation|layer|locali[sz]er|fundus|en.?face|thickness|slo|gt|y)s?(?![a-z])"
)


@dataclass(frozen=True)
class Array:
    shape: tuple[int, ...]
    dtype: np.dtype
    attributes: Mapping[str, Any] = field(default_factory=dict)


def _axes(shape: tuple[int, ...]) -> str:
    """A letter an axis: f counts frames, c is colour, h and w are the picture. Empty for what holds no pictures."""
    if len(shape) == 4:
        axes = "fhwc" if shape[3] in CHANNELS else "fchw" if shape[1] in CHANNELS else ""
        if not axes and min(shape[2:]) >= MIN_SIDE:
            raise UnreadableScan(f"the shape {shape} is no single stack; save each volume as (frames, height, width)")
    elif len(shape) == 3:
        axes = "fhw"
        if shape[2] in CHANNELS:
            axes = "hwc"
        elif shape[2] < shape[0] and 2 * shape[2] <= shape[1]:
            if shape[2] >= NARROWEST_SCAN:
                raise UnreadableScan(f"the shape {shape} could have its frames first or last; {ADVICE}")
            axes = "hwf"
        elif MIN_SIDE <= shape[1] < NARROWEST_SCAN and 2 * shape[1] <= min(shape[0], shape[2]):
            raise UnreadableScan(f"the shape {shape} could have its frames first or second; {ADVICE}")
    else:
        axes = "hw" * (len(shape) == 2)
    return axes if axes and min(shape[axes.index("h")], shape[axes.index("w")]) >= MIN_SIDE else ""


def _contents(arrays: Mapping[str, Array], load: Callable[[BinaryIO, str, tuple], NDArray]) -> Contents:
    other = {name for name in arrays if OTHER_PICTURES.search(name.lower())}
    numeric = [name for name in natsorted(arrays) if name not in other and arrays[name].dtype.kind in "uif"]
    stacks = {name: axes for name in numeric if (axes := _axes(arrays[name].shape))}
    if any(len(axes) > 2 for axes in stacks.values()):  # a lone picture beside a stack is its localizer, or a table
        stacks = {name: axes for name, axes in stacks.items() if len(axes) > 2}
    if not stacks:
        raise NotAScan("arrays, but none shaped like B-scans")
    sizes = [dict(zip(axes, arrays[name].shape, strict=True)) for name, axes in stacks.items()]
    starts = list(accumulate((size.get("f", 1) for size in sizes), initial=0))
    check_frames(starts[-1], MAX_STACKED)
    scans = []
    for name, size, start in zip(stacks, sizes, starts, strict=False):
        check_size(size["w"], size["h"])
        said = {key.lower(): _text(value) for key, value in arrays[name].attributes.items()}
        patient = known_id(said.get("patient") or said.get("patient_id"))
        facts: dict[str, Any] = {
            "eye": eye_of(said.get("eye") or said.get("laterality")),
            "date": iso_date(said.get("date", "")),
        }
        volume = name * (len(stacks) > 1)
        scans += [Scan("", start + at, patient, source=STACK, volume=volume, **facts) for at in range(size.get("f", 1))]
    names = list(stacks)

    def read(file: BinaryIO, frame: int) -> NDArray:
        which = bisect_right(starts, frame) - 1
        axes = stacks[names[which]]
        values = load(file, names[which], tuple(frame - starts[which] if axis == "f" else slice(None) for axis in axes))
        return grey(np.moveaxis(values, 0, -1) if axes == "fchw" else values)

    left_out = [name for name in arrays if name not in stacks and len(arrays[name].shape) > 1]
    return Contents(
        scans, read, skipped=[(name, "an array that is not named or shaped like B-scans") for name in left_out]
    )


def _text(value: Any) -> str:
    """Empty for a list, which is not one patient's."""
    if np.size(value) != 1:
        return ""
    value = np.ravel(value)[0]
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _npy_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    return (npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0)(file)


def open_npy(file: BinaryIO) -> Contents:
    shape, fortran, dtype = _npy_header(file)
    start = file.tell()

    def load(file: BinaryIO, name: str, index: tuple) -> NDArray:
        return np.array(np.memmap(file, dtype, "r", start, shape, "F" if fortran else "C")[index])

    contents = _contents({"": Array(shape, dtype)}, load)
    if start + math.prod(shape) * dtype.itemsize > os.fstat(file.fileno()).st_size:
        raise UnreadableScan(TRUNCATED)
    return contents


def open_npz(file: BinaryIO) -> Contents:
    """A compressed array cannot be entered in the middle, so the one last read stays in memory."""
    arrays = {}
    held: dict[str, NDArray] = {}
    with zipfile.ZipFile(file) as archive:
        for name in filter(lambda name: name.endswith(".npy"), archive.namelist()):
            with archive.open(name) as member:
                shape, _, dtype = _npy_header(member)
            arrays[name.removesuffix(".npy")] = Array(shape, dtype)

    def load(file: BinaryIO, name: str, index: tuple) -> NDArray:
        if (array := held.get(name)) is None:
            check_bytes(math.prod(arrays[name].shape) * arrays[name].dtype.itemsize)
            held.clear()
            array = held[name] = np.load(file, allow_pickle=False)[name]
        return array[index]

    return _contents(arrays, load)


def open_hdf5(file: BinaryIO) -> Contents:
    import h5py

    arrays = {}

    def note(name: str, item: Any) -> None:
        if not isinstance(item, h5py.Dataset) or item.shape is None:
            return
        if item.external or item.is_virtual:  # the file's digest would not cover those pixels
            raise UnreadableScan(f"{name} is stored in other files; save it within this one")
        check_bytes(math.prod(item.chunks or ()) * item.dtype.itemsize)
        above = [item.file[str(group)] for group in reversed(PurePosixPath("/", name).parents)]
        arrays[name] = Array(
            item.shape, item.dtype, dict(ChainMap(item.attrs, *(each.attrs for each in reversed(above))))
        )

    def load(file: BinaryIO, name: str, index: tuple) -> NDArray:
        with h5py.File(file) as root:
            return root[name][index]

    with h5py.File(file) as root:
        root.visititems(note)
    return _contents(arrays, load)
