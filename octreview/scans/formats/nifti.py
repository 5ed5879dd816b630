"""This reads NIfTI through nibabel."""

import logging
import math
import os
from pathlib import Path
from typing import Any, BinaryIO

import nibabel
import numpy as np
from numpy.typing import NDArray

from octreview.scans.formats.blocks import RecentBlocks
from octreview.scans.formats.contents import Contents
from octreview.scans.formats.voxels import Index, voxel_contents
from octreview.scans.limits import TRUNCATED, NotAScan, UnreadableScan, check_bytes

logging.getLogger("nibabel.global").disabled = True  # it reports the header faults that it mends
SOURCE = "NIfTI"
MILLIMETRES_IN = {"meter": 1000, "micron": 0.001}


def open_nifti(file: BinaryIO) -> Contents:
    path = Path(file.name)
    image: Any = nibabel.load(path, mmap=False)
    voxels = image.dataobj
    if voxels.dtype.kind not in "uif":
        raise NotAScan("NIfTI, but not of grey values")
    size = math.prod(voxels.shape) * voxels.dtype.itemsize
    is_compressed = path.suffix.lower() == ".gz"
    if is_compressed:
        check_bytes(size)
    elif voxels.offset + size > os.fstat(file.fileno()).st_size:
        raise UnreadableScan(TRUNCATED)
    recent = RecentBlocks()

    def load(file: BinaryIO, index: Index) -> NDArray:
        if is_compressed:
            return recent.get("", size, lambda: {"": np.asarray(voxels)})[""][index]
        return voxels[index]

    unit = MILLIMETRES_IN.get(image.header.get_xyzt_units()[0], 1)
    # Going through the text drops the digits that a 32-bit float adds.
    sides = [float(f"{side * unit:.6g}") for side in image.header.get_zooms()]
    return voxel_contents(SOURCE, voxels.shape, sides, load)
