"""This reads the `.img` files that a Zeiss Cirrus exports for research.

They are bare pixels of 8 bits, slice after slice, each turned by half a circle. All else is in the file's name, such as
`P123_Macular Cube 512x128_3-20-2019_16-21-23_OD_sn17573_cube_z.img`, and in its length.
"""

import math
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from octreview.domain.geometry import Pattern, Spacing
from octreview.domain.scan import Scan
from octreview.scans.fields import eye_of, iso_date, known_id, names_optic_disc
from octreview.scans.formats.contents import Contents
from octreview.scans.limits import TRUNCATED, NotAScan, UnreadableScan, check_frames, check_size

SOURCE = "Zeiss .img"
EXPORT_NAME = re.compile(
    r"(?P<patient>.*)_[^_]+_(?P<month>\d\d?)-(?P<day>\d\d?)-(?P<year>\d{4})_[\d-]+_(?P<eye>O[DS])_sn\d+_.*"
)
CUBE = re.compile(r"cube[ _]?(\d+)x(\d+)", re.IGNORECASE)
RETINAL_CUBE = re.compile(r"(?:macular|optic[ _]?disc)[ _]?cube", re.IGNORECASE)
ANGIOGRAPHY = re.compile(r"angio", re.IGNORECASE)
LINES = re.compile(r"(\d+)[ _]?line", re.IGNORECASE)
CROSS = re.compile(r"_hidef\.img$", re.IGNORECASE)  # the two sharper lines that are taken with a cube
NO_B_SCANS = re.compile(r"flow_?cube|_noise|anterior[ _]?segment|cornea|pachymetry", re.IGNORECASE)
DEPTH = 1024
ANGIOGRAPHY_DEPTHS = (DEPTH, 1536, 3072)  # the deeper ones are those of a PLEX Elite
USUAL_CUBES = ((512, 128), (200, 200))  # columns and slices
CUBE_SIDE_MM = 6
CUBE_DEPTH_MM = 2
# These are the marks of a boot sector, and of the ext, ISO 9660 and HFS+ file systems, by their offsets.
DISK_MARKS = ((510, b"\x55\xaa"), (1080, b"\x53\xef"), (32769, b"CD001"), (1024, b"H+\0\4"))


class Shape(NamedTuple):
    slices: int
    height: int
    width: int


def open_img(file: BinaryIO) -> Contents:
    path = Path(file.name)
    _check_kind(path, file)
    shape = _shape(path.name, os.fstat(file.fileno()).st_size)
    check_frames(shape.slices)
    check_size(shape.width, shape.height)
    is_cross = bool(CROSS.search(path.name))

    def read(file: BinaryIO, frame: int) -> NDArray:
        file.seek(frame * shape.height * shape.width)
        stored = np.frombuffer(file.read(shape.height * shape.width), np.uint8).reshape(shape.height, shape.width)
        return np.ascontiguousarray(np.flipud(stored) if is_cross else np.flip(stored))

    common = _named_facts(path.name)
    if not is_cross:
        common = _with_geometry(common, path.name, shape)
    return Contents([replace(common, frame=frame) for frame in range(shape.slices)], read)


def _check_kind(path: Path, file: BinaryIO) -> None:
    if path.with_suffix(".hdr").is_file() or path.with_suffix(".HDR").is_file():
        raise UnreadableScan("half of an Analyze or NIfTI pair; save the pair as one .nii file")
    if NO_B_SCANS.search(path.name):
        raise NotAScan("a Zeiss export, but not of the retina's B-scans")
    if EXPORT_NAME.fullmatch(path.stem):
        return
    for offset, mark in DISK_MARKS:
        file.seek(offset)
        if file.read(len(mark)) == mark:
            raise NotAScan("a disk image, not a Zeiss cube")


def _shape(name: str, size: int) -> Shape:
    if CROSS.search(name):
        return _fitting(Shape(2, DEPTH, size // (2 * DEPTH)), size)
    if cube := CUBE.search(name):
        return _fitting(Shape(int(cube[2]), DEPTH, int(cube[1])), size)
    if (lines := LINES.search(name)) and int(lines[1]):
        return _fitting(Shape(int(lines[1]), DEPTH, size // (int(lines[1]) * DEPTH)), size)
    shapes = [Shape(slices, DEPTH, width) for width, slices in USUAL_CUBES]
    if ANGIOGRAPHY.search(name):
        shapes += [Shape(math.isqrt(size // depth), depth, math.isqrt(size // depth)) for depth in ANGIOGRAPHY_DEPTHS]
    for shape in shapes:
        if math.prod(shape) == size:
            return shape
    raise UnreadableScan("not named or sized like a Zeiss cube; keep the name that the export gave it")


def _fitting(shape: Shape, size: int) -> Shape:
    """A line's width is worked out from the file's length, so only a usual width shows that the file is whole."""
    has_usual_width = shape.width % 100 == 0 or shape.width.bit_count() == 1
    if size < math.prod(shape) or not has_usual_width:
        raise UnreadableScan(TRUNCATED)
    if size > math.prod(shape):
        raise UnreadableScan("longer than the Zeiss scan that its name describes, or truncated")
    return shape


def _named_facts(name: str) -> Scan:
    scan = Scan("", source=SOURCE, optic_disc=names_optic_disc(name.replace("OpticDisc", " optic disc ")))
    match = EXPORT_NAME.fullmatch(name)
    if not match:
        return scan
    has_id = known_id(match["patient"].removeprefix("P"))  # the export puts a P before the id, even a blanked one
    date = iso_date(f"{match['year']}-{match['month']:0>2}-{match['day']:0>2}")
    return replace(scan, patient=match["patient"] if has_id else "", eye=eye_of(match["eye"]), date=date)


def _with_geometry(scan: Scan, name: str, shape: Shape) -> Scan:
    """Only the macular and the disc cube have a fixed size. The operator chooses the length of other scans."""
    if shape.slices == 1:
        return replace(scan, pattern=Pattern.LINE)
    if not RETINAL_CUBE.search(name):
        return replace(scan, pattern=Pattern.RASTER)
    spacing = Spacing(round(CUBE_SIDE_MM / (shape.width - 1), 6), round(CUBE_DEPTH_MM / (shape.height - 1), 6))
    return replace(scan, pattern=Pattern.RASTER, spacing=spacing, slice_gap=round(CUBE_SIDE_MM / (shape.slices - 1), 6))
