"""This reads MetaImage through metaimageio: an `.mha`, or an `.mhd` with its pixels in the file that it names."""

import math
from pathlib import Path
from typing import BinaryIO

import metaimageio
import numpy as np
from metaimageio.reader import TYPES
from numpy.typing import NDArray

from octreview.scans.formats.blocks import RecentBlocks
from octreview.scans.formats.contents import Contents
from octreview.scans.formats.metaimage_header import data_file_of, read_header
from octreview.scans.formats.voxels import Index, voxel_contents
from octreview.scans.limits import TRUNCATED, UnreadableScan, check_bytes

SOURCE = "MetaImage"


def open_metaimage(file: BinaryIO) -> Contents:
    path = Path(file.name)
    data_file = data_file_of(path)
    if data_file is None:  # the digest would not cover the pixels
        raise UnreadableScan("not a MetaImage whose pixels are in it or in one file beside it; save it as .mha")
    if not data_file.is_file():
        raise UnreadableScan("the file with its pixels is missing")
    header = read_header(path)
    shape = [int(size) for size in header["dimsize"].split()]
    channels = int(header.get("elementnumberofchannels", 1))
    size = math.prod(shape) * channels * np.dtype(TYPES[header["elementtype"].upper()]).itemsize
    check_bytes(size)
    is_compressed = header.get("compresseddata", "").lower() == "true"
    stored_size = int(header.get("compresseddatasize", 0)) if is_compressed else size
    if stored_size > data_file.stat().st_size:
        raise UnreadableScan(TRUNCATED)
    recent = RecentBlocks()

    def load(file: BinaryIO, index: Index) -> NDArray:
        voxels = recent.get("", size, lambda: {"": metaimageio.read(path)[0]})[""]
        return voxels[index[::-1]].swapaxes(0, 1)  # the library's axes run z, y, x

    stated_sides = header.get("elementspacing") or header.get("elementsize") or ""
    sides = [float(side) for side in stated_sides.split()] or [1.0] * len(shape)
    return voxel_contents(SOURCE, shape, sides, load)
