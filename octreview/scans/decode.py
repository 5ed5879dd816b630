"""The one decoder, shared by the viewer, training and prediction."""

import hashlib
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from octreview.domain.scan import Scan
from octreview.errors import cause_of
from octreview.imaging.depth import Extent, Pixels, to_bytes
from octreview.scans.digests import digest_of, stamp_of
from octreview.scans.formats.contents import Contents
from octreview.scans.formats.picture import decode_picture
from octreview.scans.limits import MAX_FILE_BYTES, MAX_IN_MEMORY, NotAScan, UnreadableScan, check_bytes

# Part of every cache key: raise it when the same file would give a model other pixels.
PREPROCESSING_VERSION = 3
READABLE = "JPEG, PNG, BMP, TIFF, DICOM, Heidelberg .vol or XML, HDF5 or NumPy"
PICTURE, DICOM, VOL, HDF5 = "picture", "dicom.open_dicom", "heidelberg_vol.open_vol", "arrays.open_hdf5"
TIFF, NPY, NPZ = "tiff.open_tiff", "arrays.open_npy", "arrays.open_npz"
BY_SUFFIX = {
    **dict.fromkeys((".jpg", ".jpeg", ".png", ".bmp"), PICTURE),
    **dict.fromkeys((".tif", ".tiff"), TIFF),
    **dict.fromkeys((".dcm", ".dicom", ".ima"), DICOM),
    **dict.fromkeys((".h5", ".hdf5", ".hdf"), HDF5),
    **{".vol": VOL, ".npy": NPY, ".npz": NPZ},
}
BY_START = {
    **dict.fromkeys((b"\xff\xd8\xff", b"\x89PNG", b"BM"), PICTURE),
    **dict.fromkeys((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), TIFF),
    **{b"HSF-OCT": VOL, b"\x89HDF": HDF5, b"\x93NUMPY": NPY},
}
TOPCON = "Topcon's closed format; export DICOM (Ophthalmic Tomography), or the B-scans as pictures"
CLOSED_FORMATS = {
    ".e2e": "Heidelberg's closed format; export from HEYEX as XML, as raw .vol or as DICOM",
    ".fda": TOPCON,
    ".fds": TOPCON,
}


@dataclass(frozen=True, slots=True)
class Frame:
    digest: str  # of the very content that was decoded, so that a result cannot be filed under another
    size: int  # of the file
    pixels: Pixels
    native: NDArray  # grey, at the file's own depth
    levels: tuple[float, float]  # black and white in `native`


def suffix_of(name: str) -> str:
    return name[name.rfind(".") :].lower() if "." in name else ""


def scans_in(path: Path) -> Contents:
    """From the header alone."""
    with _opened(path, MAX_FILE_BYTES) as (file, _):
        return _contents(path, file)


def read_frame(path: Path, frame: int = 0) -> Frame:
    if BY_SUFFIX.get(suffix_of(path.name)) == PICTURE:
        with _opened(path, MAX_IN_MEMORY) as (file, _):
            if _format_of(path, file) == PICTURE:
                content = file.read()
                return _frame(hashlib.sha256(content).hexdigest(), len(content), decode_picture(content))
            if len(_contents(path, file).scans) > 1:  # it was listed, by its name, as a single scan
                raise UnreadableScan("a volume that is named like a picture; correct its extension")
    stamp = stamp_of(path)
    with _opened(path, MAX_FILE_BYTES) as (file, size):
        volume = _volume(path, stamp)
        if frame not in volume.problems:
            raise UnreadableScan(f"the file has no frame {frame + 1} any more")
        if volume.problems[frame]:
            raise UnreadableScan(volume.problems[frame])
        values, digest = volume.read(file, frame), digest_of(path, stamp)
        extent = None if values.dtype == np.uint8 else volume.extent(file)
    if stamp_of(path) != stamp:
        raise UnreadableScan("the file changed while it was read")
    return _frame(digest, size, values, extent, volume.contents.bits)


def _frame(digest: str, size: int, values: NDArray, around: Extent | None = None, bits: int = 0) -> Frame:
    if values.dtype == np.uint8:
        return Frame(digest, size, values, values, (0, 255))
    extent = Extent.of(values).including(around) if around else Extent.of(values)
    return Frame(digest, size, to_bytes(values, extent, bits), values, extent.levels(bits))


class _Volume:
    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        self.problems = {scan.frame: scan.problem for scan in contents.scans}
        self._extent: Extent | None = None

    def read(self, file: BinaryIO, frame: int) -> NDArray:
        file.seek(0)
        return self.contents.read(file, frame)

    def extent(self, file: BinaryIO) -> Extent | None:
        """Of three slices, so that a dark one is not taken for one of fewer bits and brightened."""
        scans = self.contents.scans
        if self._extent is None and len(scans) > 1 and len({scan.volume for scan in scans}) == 1:
            one, two, three = (Extent.of(self.read(file, scans[len(scans) * at // 4].frame)) for at in (1, 2, 3))
            self._extent = one.including(two).including(three)
        return self._extent


@lru_cache(4)
def _volume(path: Path, stamp: str) -> _Volume:
    return _Volume(scans_in(path))


@contextmanager
def _opened(path: Path, limit: int) -> Iterator[tuple[BinaryIO, int]]:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableScan("this folder cannot be listed" if path.is_dir() else "not a regular file")
        if not status.st_size:
            raise UnreadableScan("the file is empty")
        if closed := CLOSED_FORMATS.get(suffix_of(path.name)):
            raise UnreadableScan(closed)
        check_bytes(status.st_size, limit)
        with path.open("rb") as file:
            yield file, status.st_size
    except UnreadableScan:
        raise
    except Exception as error:  # The libraries raise many types on damaged files.
        system = isinstance(error, OSError) and error.errno
        raise UnreadableScan(cause_of(error) if system else f"damaged file: {cause_of(error)}") from error


def _format_of(path: Path, file: BinaryIO) -> str:
    """By content first, since files are often misnamed. DICOM comes first: its preamble may hold a TIFF header."""
    start, suffix = file.read(132), suffix_of(path.name)
    file.seek(0)
    if start[128:] == b"DICM":
        return DICOM
    if found := next((kind for signature, kind in BY_START.items() if start.startswith(signature)), ""):
        return found
    if suffix not in BY_SUFFIX:
        raise NotAScan("not a scan format")
    if BY_SUFFIX[suffix] in (PICTURE, TIFF):
        raise UnreadableScan("not a JPEG, PNG, BMP or TIFF image")
    return BY_SUFFIX[suffix]


def _contents(path: Path, file: BinaryIO) -> Contents:
    if (kind := _format_of(path, file)) == PICTURE:
        check_bytes(path.stat().st_size)
        return Contents([Scan("")], lambda file, frame: decode_picture(file.read()))
    module, function = kind.split(".")
    return getattr(import_module(f"octreview.scans.formats.{module}"), function)(file)
