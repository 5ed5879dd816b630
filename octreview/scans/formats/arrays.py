"""This reads B-scans from NumPy and HDF5 files. Frames are numbered on through a file's arrays, in natural order."""

import math
import os
import re
import zipfile
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import accumulate
from pathlib import PurePosixPath
from typing import IO, Any, BinaryIO

import numpy as np
from natsort import natsorted
from numpy.lib import format as npy
from numpy.typing import NDArray

from octreview.domain.scan import STACK, Scan
from octreview.imaging.depth import grey
from octreview.scans.dates import read_dates
from octreview.scans.fields import eye_of, known_id
from octreview.scans.formats.blocks import KEPT_BYTES, RecentBlocks
from octreview.scans.formats.contents import Contents
from octreview.scans.limits import (
    MAX_IN_MEMORY,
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
NPZ_BLOCK_BYTES = KEPT_BYTES // 4


@dataclass(frozen=True)
class Array:
    """This is what a file's header says of one array."""

    shape: tuple[int, ...]
    dtype: np.dtype
    attributes: Mapping[str, str] = field(default_factory=dict)  # by their names in lower case

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


@dataclass(frozen=True)
class Stack:
    """This is an array that holds B-scans."""

    name: str
    array: Array
    axes: str  # a letter for each: f counts frames, c is colour, h and w are the picture

    def size(self, axis: str) -> int:
        return self.array.shape[self.axes.index(axis)] if axis in self.axes else 1

    def index(self, frames: int | slice) -> tuple[int | slice, ...]:
        return tuple(frames if axis == "f" else slice(None) for axis in self.axes)


Loader = Callable[[BinaryIO, Stack, int], NDArray]  # gives a frame of a stack, counted from the stack's first


def open_npy(file: BinaryIO) -> Contents:
    shape, is_fortran, dtype = _npy_header(file)
    array = Array(shape, dtype)
    start = file.tell()

    def load(file: BinaryIO, stack: Stack, frame: int) -> NDArray:
        return np.array(np.memmap(file, dtype, "r", start, shape, "F" if is_fortran else "C")[stack.index(frame)])

    contents = contents_of({"": array}, stacks_among({"": array}), load)
    if start + array.nbytes > os.fstat(file.fileno()).st_size:
        raise UnreadableScan(TRUNCATED)
    return contents


def open_npz(file: BinaryIO) -> Contents:
    """An array in an archive cannot be entered in the middle, so it is read whole, and small ones several at once."""
    arrays = {}
    with zipfile.ZipFile(file) as archive:
        for name in archive.namelist():
            if name.endswith(".npy"):
                with archive.open(name) as member:
                    shape, _, dtype = _npy_header(member)
                arrays[name.removesuffix(".npy")] = Array(shape, dtype)
    stacks = stacks_among(arrays)
    block_of = _npz_blocks(stacks)
    recent = RecentBlocks()

    def load(file: BinaryIO, stack: Stack, frame: int) -> NDArray:
        check_bytes(stack.array.nbytes)
        names = block_of[stack.name]

        def unpack() -> dict[str, NDArray]:
            with np.load(file, allow_pickle=False) as archive:
                return {name: archive[f"{name}.npy"] for name in names}

        return recent.get(names[0], max(stack.array.nbytes, NPZ_BLOCK_BYTES), unpack)[stack.name][stack.index(frame)]

    return contents_of(arrays, stacks, load)


def _npz_blocks(stacks: list[Stack]) -> dict[str, list[str]]:
    """Return, for each stack, the names of all that are unpacked with it."""
    block_of = {}
    block: list[str] = []
    size = 0
    for stack in stacks:
        if size + stack.array.nbytes > NPZ_BLOCK_BYTES:
            block = []
            size = 0
        block.append(stack.name)
        size += stack.array.nbytes
        block_of[stack.name] = block
    return block_of


def open_hdf5(file: BinaryIO) -> Contents:
    import h5py

    arrays: dict[str, Array] = {}
    chunks: dict[str, tuple[int, ...]] = {}
    attributes: dict[str, dict[str, str]] = defaultdict(dict)  # of each group and data set, with those it inherits
    recent = RecentBlocks()

    def visit(name: str, item: Any) -> None:
        attributes[name] = attributes[str(PurePosixPath(name).parent)] | _attributes(item)
        if not isinstance(item, h5py.Dataset) or item.shape is None:
            return
        if item.external or item.is_virtual:  # the file's digest would not cover those pixels
            raise UnreadableScan(f"{name} is stored in other files; save it within this one")
        if item.chunks:
            check_bytes(math.prod(item.chunks) * item.dtype.itemsize)
            chunks[name] = item.chunks
        arrays[name] = Array(item.shape, item.dtype, attributes[name])

    def read(file: BinaryIO, stack: Stack, frames: int | slice) -> NDArray:
        with h5py.File(file) as root:
            return root[stack.name][stack.index(frames)]

    def load(file: BinaryIO, stack: Stack, frame: int) -> NDArray:
        if stack.name not in chunks or "f" not in stack.axes:
            return read(file, stack, frame)
        frame_bytes = stack.array.nbytes // stack.size("f")
        depth = min(chunks[stack.name][stack.axes.index("f")], MAX_IN_MEMORY // frame_bytes)
        if depth <= 1:
            return read(file, stack, frame)
        first = frame - frame % depth
        frames = slice(first, first + depth)
        block = recent.get((stack.name, first), depth * frame_bytes, lambda: {stack.name: read(file, stack, frames)})
        return block[stack.name][stack.index(frame - first)]

    with h5py.File(file) as root:
        attributes["."] = _attributes(root)
        root.visititems(visit)
    return contents_of(arrays, stacks_among(arrays), load)


def _attributes(item: Any) -> dict[str, str]:
    wanted = ("patient", "patient_id", "eye", "laterality", "date")
    return {name.lower(): _text(item.attrs[name]) for name in item.attrs if name.lower() in wanted}


def _text(value: Any) -> str:
    """Return an empty text for a list, which is not one patient's."""
    if np.size(value) != 1:
        return ""
    value = np.ravel(value)[0]
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _npy_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    if npy.read_magic(file) == (1, 0):
        return npy.read_array_header_1_0(file)
    return npy.read_array_header_2_0(file)


def stacks_among(arrays: Mapping[str, Array], axes_of: Callable[[tuple[int, ...]], str] | None = None) -> list[Stack]:
    """Pick the arrays that are named and shaped like B-scans."""
    axes_of = axes_of or _axes
    stacks = []
    for name in natsorted(arrays):
        array = arrays[name]
        if array.dtype.kind in "uif" and not OTHER_PICTURES.search(name.lower()) and (axes := axes_of(array.shape)):
            stack = Stack(name, array, axes)
            if min(stack.size("h"), stack.size("w")) >= MIN_SIDE:
                stacks.append(stack)
    if not stacks:
        raise NotAScan("arrays, but none shaped like B-scans")
    # A lone picture beside a stack is its localizer, or a table.
    return [stack for stack in stacks if stack.axes != "hw"] or stacks


def _axes(shape: tuple[int, ...]) -> str:
    """Return a stack's `axes`, which are empty for a shape that holds no pictures."""
    if len(shape) == 2:
        return "hw"
    if len(shape) == 3:
        return _three_axes(shape)
    if len(shape) != 4:
        return ""
    if shape[3] in CHANNELS:
        return "fhwc"
    if shape[1] in CHANNELS:
        return "fchw"
    if min(shape[2:]) >= MIN_SIDE:
        raise UnreadableScan(f"the shape {shape} is no single stack; save each volume as (frames, height, width)")
    return ""


def _three_axes(shape: tuple[int, ...]) -> str:
    first, middle, last = shape
    if last in CHANNELS:
        return "hwc"
    if last < first and 2 * last <= middle:
        if last >= NARROWEST_SCAN:
            raise UnreadableScan(f"the shape {shape} could have its frames first or last; {ADVICE}")
        return "hwf"
    if MIN_SIDE <= middle < NARROWEST_SCAN and 2 * middle <= min(first, last):
        raise UnreadableScan(f"the shape {shape} could have its frames first or second; {ADVICE}")
    return "fhw"


def contents_of(arrays: Mapping[str, Array], stacks: list[Stack], load: Loader, source: str = STACK) -> Contents:
    starts = list(accumulate((stack.size("f") for stack in stacks), initial=0))
    check_frames(starts[-1], MAX_STACKED)
    date_texts = [known_id(stack.array.attributes.get("date")) for stack in stacks]
    dates = read_dates(text for text in date_texts if text)
    scans = []
    for stack, start, date_text in zip(stacks, starts, date_texts, strict=False):
        check_size(stack.size("w"), stack.size("h"))
        attributes = stack.array.attributes
        common = Scan(
            "",
            patient=known_id(attributes.get("patient") or attributes.get("patient_id")),
            source=source,
            volume=stack.name if len(stacks) > 1 else "",
            eye=eye_of(attributes.get("eye") or attributes.get("laterality")),
            date=dates.dates.get(date_text),
        )
        scans += [replace(common, frame=start + frame) for frame in range(stack.size("f"))]

    def read(file: BinaryIO, frame: int) -> NDArray:
        number = bisect_right(starts, frame) - 1
        values = load(file, stacks[number], frame - starts[number])
        return grey(np.moveaxis(values, 0, -1) if stacks[number].axes == "fchw" else values)

    used = {stack.name for stack in stacks}
    left_out = [name for name, array in arrays.items() if name not in used and len(array.shape) > 1]
    return Contents(
        scans,
        read,
        skipped=[(name, "an array that is not named or shaped like B-scans") for name in left_out],
        date_problems=[f"{text!r} {dates.problems[text]}" for text in date_texts if text in dates.problems],
    )
