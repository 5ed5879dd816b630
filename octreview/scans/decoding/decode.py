"""This is the one decoder, which the viewer, training and prediction share."""

import hashlib
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from importlib import import_module
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from octreview.domain.scan import Scan
from octreview.errors import cause_of
from octreview.imaging.crop import Box
from octreview.imaging.depth import Extent, Pixels, as_displayed, to_bytes, without_fill
from octreview.imaging.panels import Panel
from octreview.scans.decoding.digests import digest_of, stamp_of
from octreview.scans.decoding.pages import View, is_bare_header, panels_on, view_of
from octreview.scans.formats.contents import Contents
from octreview.scans.formats.page import MAX_PAGES, Page, Pages
from octreview.scans.formats.picture import decode_picture
from octreview.scans.limits import MAX_FILE_BYTES, MAX_IN_MEMORY, NotAScan, UnreadableScan, check_bytes
from octreview.support.parallel import WORKERS

# Part of every cache key: raise it when the same file would give a model other pixels.
PREPROCESSING_VERSION = 5
SLICES_OF_A_STACK = 5  # a file that starts with so many pages of one B-scan each is a volume, and no printout
READABLE = (
    "JPEG, PNG, TIFF, PDF, DICOM, Heidelberg .vol, .e2e or XML, Zeiss .img, NIfTI, MetaImage, MATLAB, HDF5 or NumPy"
)
PICTURE = "picture"
# Every other format is named by its reader in `formats`, as module.function.
DICOM = "dicom.reader.open_dicom"
VOL = "heidelberg.vol.open_vol"
E2E = "heidelberg.e2e.open_e2e"
ZEISS_IMG = "zeiss_img.open_img"
TIFF = "tiff.open_tiff"
HDF5 = "arrays.open_hdf5"
NPY = "arrays.open_npy"
NPZ = "arrays.open_npz"
ANIMATION = "animation.open_animation"
PDF = "pdf.open_pdf"
NIFTI = "nifti.open_nifti"
METAIMAGE = "metaimage.open_metaimage"
MATLAB = "matlab.open_matlab"
PICTURES = (PICTURE, TIFF, ANIMATION)  # these say nothing of a patient
BY_SUFFIX = {
    **dict.fromkeys((".jpg", ".jpeg", ".png", ".bmp"), PICTURE),
    **dict.fromkeys((".tif", ".tiff"), TIFF),
    **dict.fromkeys((".dcm", ".dicom", ".ima"), DICOM),
    **dict.fromkeys((".h5", ".hdf5", ".hdf"), HDF5),
    **dict.fromkeys((".gif", ".webp"), ANIMATION),
    **dict.fromkeys((".nii", ".nii.gz"), NIFTI),
    **dict.fromkeys((".mhd", ".mha"), METAIMAGE),
    ".mat": MATLAB,
    ".pdf": PDF,
    ".vol": VOL,
    ".e2e": E2E,
    ".img": ZEISS_IMG,
    ".npy": NPY,
    ".npz": NPZ,
}
BY_SIGNATURE = {
    **dict.fromkeys((b"\xff\xd8\xff", b"\x89PNG", b"BM"), PICTURE),
    **dict.fromkeys((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), TIFF),
    b"GIF8": ANIMATION,
    b"%PDF": PDF,
    b"HSF-OCT": VOL,
    b"CMDb": E2E,
    b"\x89HDF": HDF5,
    b"\x93NUMPY": NPY,
}
TOPCON = "Topcon's closed format; export DICOM (Ophthalmic Tomography), or the B-scans as pictures"
VIDEO = "a video; export the B-scans as DICOM, or as PNG or TIFF pictures"
HEIC = "a HEIC or AVIF picture; export it as PNG or JPEG"
CLOSED_FORMATS = {
    **dict.fromkeys((".avi", ".mp4", ".m4v", ".mov", ".wmv", ".mkv", ".webm", ".mpg", ".mpeg"), VIDEO),
    **dict.fromkeys((".heic", ".heif", ".avif"), HEIC),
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
    panel: Box | None = None  # this field and the rest are those of a page's `View`
    fundus: Box | None = None
    turns: int = 0
    is_part: bool = False

    def showing(self, view: View) -> "Frame":
        native = view.pixels if self.native.dtype == np.uint8 else np.rot90(self.native, view.turns)
        return Frame(self.digest, self.size, view.pixels, native, self.levels, *view[1:])


def suffix_of(name: str) -> str:
    """Return the extension in lower case, without the cost of making a `Path`."""
    suffix = name[name.rfind(".") :].lower() if "." in name else ""
    return ".nii.gz" if suffix == ".gz" and name.lower().endswith(".nii.gz") else suffix


def scans_in(path: Path) -> Contents:
    """List a file's scans from its header alone."""
    with _opened(path, MAX_FILE_BYTES) as (file, _):
        return _contents(path, file)


def read_frame(path: Path, frame: int = 0) -> Frame:
    if BY_SUFFIX.get(suffix_of(path.name)) == PICTURE:
        with _opened(path, MAX_IN_MEMORY) as (file, _):
            if _format_of(path, file) == PICTURE:
                content = file.read()
                page = _page_of_picture(content)
                return _on_page(page, _frame(hashlib.sha256(content).hexdigest(), len(content), page.values), frame)
            if len(_contents(path, file).scans) > 1:  # it was listed, by its name, as a single scan
                raise UnreadableScan("a volume that is named like a picture; correct its extension")
    return _read_from_volume(path, frame)


def read_values(path: Path, frame: int) -> NDArray:
    """Return a frame's values as the file has them. Unlike `read_frame`, this does not hash the whole file."""
    with _opened(path, MAX_FILE_BYTES) as (file, _):
        volume = _volume(path, stamp_of(path))
        return volume.read(file, volume.place_of(frame).page)


def frames_of_printout(path: Path) -> list[int]:
    """Return the frames of a file of pictures, or none if it has just those of `scans_in`, which are one a page."""
    with _opened(path, MAX_FILE_BYTES):
        volume = _volume(path, stamp_of(path))
        if not volume.further_places:
            return []
        return sorted([*volume.problems, *volume.further_places], key=volume.place_of)


def _page_of_picture(content: bytes) -> Page:
    page = decode_picture(content)
    return page._replace(panel=Panel(Box.around(page.values))) if is_bare_header(content) else page


def _on_page(page: Page, whole: Frame, index: int) -> Frame:
    """Return one of a page's B-scans."""
    panels = panels_on(page, whole.pixels)
    if index >= max(1, len(panels)):
        raise UnreadableScan(f"the picture has no B-scan {index + 1} any more")
    return whole.showing(view_of(page, whole.pixels, panels, index))


def _read_from_volume(path: Path, frame: int) -> Frame:
    stamp = stamp_of(path)
    with _opened(path, MAX_FILE_BYTES) as (file, size):
        volume = _volume(path, stamp)
        number, index = volume.place_of(frame)
        if volume.problems[number]:
            raise UnreadableScan(volume.problems[number])
        page = volume.read_page(file, number)
        digest = digest_of(path, stamp)
        extent = None if page.values.dtype == np.uint8 else volume.extent(file)
    if stamp_of(path) != stamp:
        raise UnreadableScan("the file changed while it was read")
    return _on_page(page, _frame(digest, size, page.values, extent, volume.contents.bits), index)


def _frame(digest: str, size: int, values: NDArray, volume_extent: Extent | None = None, bits: int = 0) -> Frame:
    if values.dtype == np.uint8:
        return Frame(digest, size, values, values, (0, 255))
    values = without_fill(values)
    extent = Extent.of(values)
    whole = volume_extent or extent
    if whole.is_linear:
        pixels = as_displayed(values, whole, bits)
        return Frame(digest, size, pixels, pixels, (0, 255))
    if volume_extent:
        extent = extent.including(volume_extent)
    return Frame(digest, size, to_bytes(values, extent, bits), values, extent.levels(bits))


class _Place(NamedTuple):
    """This is where a frame lies in its file."""

    page: int  # or the slice of a volume
    position: int  # among the B-scans of that page


class _Volume:
    """This is what is worked out once for a file, and then serves each of its frames."""

    def __init__(self, path: Path) -> None:
        self._path = path
        contents = scans_in(path)
        self.contents = contents
        self.problems = {scan.frame: scan.problem for scan in contents.scans}
        is_one_volume = len({scan.volume for scan in contents.scans}) == 1
        self._has_one_scale = len(contents.scans) > 1 and (is_one_volume or bool(contents.placements))
        self._extent: Extent | None = None

    def read(self, file: BinaryIO, frame: int) -> NDArray:
        file.seek(0)
        return self.contents.read(file, frame)

    def read_page(self, file: BinaryIO, frame: int) -> Page:
        """A slice of a volume is a page that one B-scan fills."""
        if isinstance(self.contents, Pages):
            file.seek(0)
            return self.contents.read_page(file, frame)
        values = self.read(file, frame)
        return Page(values, panel=Panel(Box.around(values)))

    def place_of(self, frame: int) -> _Place:
        if frame in self.problems:
            return _Place(frame, 0)
        if frame not in self.further_places:
            raise UnreadableScan(f"the file has no frame {frame + 1} any more")
        return self.further_places[frame]

    @cached_property
    def further_places(self) -> dict[int, _Place]:
        """The first B-scan of a page has the page's number. The others are numbered after the last page."""
        if not isinstance(self.contents, Pages) or len(self.problems) > MAX_PAGES:
            return {}
        places = []
        lone_scans = 0
        with self._path.open("rb") as file:
            for count, number in enumerate(self.problems):
                if count == lone_scans == SLICES_OF_A_STACK:
                    break
                page = self.read_page(file, number)
                panels = panels_on(page, _frame("", 0, page.values).pixels)
                places += [_Place(number, position) for position in range(1, len(panels))]
                if len(panels) == 1:
                    lone_scans += 1
        return dict(enumerate(places, max(self.problems) + 1))

    def extent(self, file: BinaryIO) -> Extent | None:
        """Return the extent of three slices, so that a dark one is not taken for one of fewer bits and brightened."""
        if self._extent is None and self._has_one_scale:
            in_file_order = sorted(self.problems)
            frames = [in_file_order[len(in_file_order) * quarter // 4] for quarter in (1, 2, 3)]
            first, second, third = (Extent.of(without_fill(self.read(file, frame))) for frame in frames)
            self._extent = first.including(second).including(third)
        return self._extent


@lru_cache(max(4, WORKERS))  # each thread may be at work on a file of its own
def _volume(path: Path, stamp: str) -> _Volume:
    return _Volume(path)


@contextmanager
def _opened(path: Path, limit: int) -> Iterator[tuple[BinaryIO, int]]:
    """Yield the open file and its size. Whatever goes wrong while it is read becomes an `UnreadableScan`."""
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
        if isinstance(error, OSError) and error.errno:
            raise UnreadableScan(cause_of(error)) from error
        raise UnreadableScan(f"damaged file: {cause_of(error)}") from error


def _format_of(path: Path, file: BinaryIO) -> str:
    """Go by the content before the name, since files are often misnamed."""
    start = file.read(132)
    file.seek(0)
    if start[128:] == b"DICM":  # this comes first, because its preamble may hold a TIFF header
        return DICOM
    if suffix_of(path.name) == ".img":  # bare pixels could start like any signature
        return ZEISS_IMG
    for signature, kind in BY_SIGNATURE.items():
        if start.startswith(signature):
            return kind
    if start.startswith(b"RIFF") and start[8:12] == b"WEBP":
        return ANIMATION
    if start[4:12] in (b"ftypheic", b"ftypheix", b"ftypmif1", b"ftypavif"):  # phones name these .jpg too
        raise UnreadableScan(HEIC)
    suffix = suffix_of(path.name)
    if suffix not in BY_SUFFIX:
        raise NotAScan("not a scan format")
    if BY_SUFFIX[suffix] == ANIMATION:
        raise UnreadableScan("not a GIF or WebP image")
    if BY_SUFFIX[suffix] in PICTURES:
        raise UnreadableScan("not a JPEG, PNG, BMP or TIFF image")
    return BY_SUFFIX[suffix]


def _contents(path: Path, file: BinaryIO) -> Contents:
    kind = _format_of(path, file)
    if kind == PICTURE:
        check_bytes(path.stat().st_size)
        return Pages.of([Scan("")], lambda file, frame: _page_of_picture(file.read()))
    module, function = kind.rsplit(".", 1)
    return getattr(import_module(f"octreview.scans.formats.{module}"), function)(file)
