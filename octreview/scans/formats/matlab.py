"""This picks the B-scans among the arrays of a MATLAB file."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import BinaryIO

from natsort import natsorted
from numpy.typing import NDArray

from octreview.scans.formats.arrays import CHANNELS, Array, Stack, contents_of, stacks_among
from octreview.scans.formats.blocks import RecentBlocks
from octreview.scans.formats.contents import Contents
from octreview.scans.formats.matlab_variables import read_variables
from octreview.scans.limits import check_bytes

SOURCE = "MATLAB"
ANNOTATIONS = re.compile(r"mask|label|layer|fluid|manual|automatic")  # as in Duke's manualFluid1 and layerMaps
CELL_ITEM = re.compile(r"(.*)\{\d+\}")


def open_matlab(file: BinaryIO) -> Contents:
    variables, load_block = read_variables(file)
    arrays = {name: variable.array for name, variable in variables.items()}
    cells = _cells_of_slices(arrays)
    for cell, names in cells.items():
        first = arrays[names[0]]
        arrays[cell] = Array((*first.shape, 1, len(names)), first.dtype)
        for name in names:
            del arrays[name]
    block_bytes = Counter[str]()
    for variable in variables.values():
        block_bytes[variable.block] += variable.array.nbytes
    recent = RecentBlocks()

    def values_of(file: BinaryIO, name: str) -> NDArray:
        block = variables[name].block
        return recent.get(block, block_bytes[block], lambda: load_block(file, block))[name]

    def load(file: BinaryIO, stack: Stack, frame: int) -> NDArray:
        if stack.name in cells:
            return values_of(file, cells[stack.name][frame])
        return values_of(file, stack.name)[stack.index(frame)]

    stacks = stacks_among({name: array for name, array in arrays.items() if not _is_annotation(name)}, _axes)
    for stack in stacks:
        check_bytes(stack.array.nbytes)
    return contents_of(arrays, stacks, load, SOURCE)


def _is_annotation(name: str) -> bool:
    return bool(ANNOTATIONS.search(name.lower()))


def _cells_of_slices(arrays: Mapping[str, Array]) -> dict[str, list[str]]:
    """Find the cells that hold several pictures of one size, and return the names of their items in order."""
    items = defaultdict(list)
    for name in natsorted(arrays):
        if match := CELL_ITEM.fullmatch(name):
            items[match[1]].append(name)
    cells = {}
    for cell, names in items.items():
        shapes = {arrays[name].shape for name in names}
        if len(names) > 1 and len(shapes) == 1 and len(shapes.pop()) == 2:
            cells[cell] = names
    return cells


def _axes(shape: tuple[int, ...]) -> str:
    """MATLAB has the frames last, but a file that Python wrote may have them first."""
    if len(shape) == 2:
        return "hw"
    if len(shape) == 3:
        return "fhw" if 2 * shape[0] <= min(shape[1:]) else "hwf"
    if len(shape) == 4 and shape[2] in CHANNELS:
        return "hwcf"
    return ""
