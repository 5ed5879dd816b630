"""This decodes one frame of a DICOM file at a time, through pydicom."""

import io
import os
import zlib
from itertools import pairwise
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydicom import Dataset, dcmread, uid
from pydicom.encaps import encapsulate, generate_fragments, parse_basic_offsets, parse_fragments
from pydicom.pixels import apply_color_lut, as_pixel_options, get_decoder
from pydicom.pixels.decoders.base import Decoder
from pydicom.pixels.utils import get_expected_length

from octreview.imaging.depth import grey, inverted
from octreview.scans.formats.page import Page
from octreview.scans.formats.picture import JPEG_END
from octreview.scans.limits import TRUNCATED, UnreadableScan, check_bytes

MAGIC = slice(128, 132)
META_LENGTH = slice(140, 144)  # it counts the bytes that follow it, up to the data set
PIXEL_DATA_TAGS = (b"\xe0\x7f\x10\x00", b"\x7f\xe0\x00\x10")  # in either byte order
ITEM_HEADER = 8  # a tag and a length
PADDING = 16  # the most that may follow the end of a codestream
CODESTREAM_STARTS = (b"\xff\xd8", b"\xff\x4f\xff\x51", b"\x00\x00\x00\x0cjP")
# pydicom's own plug-ins for these are under the GPL, or end the process on a damaged file.
IMAGECODECS_DECODERS = {
    **dict.fromkeys((uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1), "jpeg8_decode"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "jpegls_decode"),
}


def is_dicom(start: bytes) -> bool:
    """Some exports have no preamble, and start with their first element."""
    return start[MAGIC] == b"DICM" or start[:2] in (b"\x02\x00", b"\x08\x00")


def read_header(file: BinaryIO) -> Dataset:
    """Leave `file` at the pixel data, unless the whole file is deflated and had to be read."""
    start = file.read(1024)
    is_deflated = uid.DeflatedExplicitVRLittleEndian.encode() in start
    if is_deflated:
        file.seek(META_LENGTH.stop + int.from_bytes(start[META_LENGTH], "little"))
        _check_inflated_size(file)
    elif not is_dicom(start):
        raise UnreadableScan("not a DICOM file")
    file.seek(0)
    return dcmread(file, stop_before_pixels=not is_deflated, force=True)


def _check_inflated_size(file: BinaryIO) -> None:
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    size = 0
    while piece := file.read(2**16):
        size += len(inflater.decompress(piece))
        check_bytes(size)


class PixelData:
    """It finds every frame once, so that reading one costs the same however many the file has."""

    def __init__(self, header: Dataset, file: BinaryIO, count: int) -> None:
        self._header = header
        self._syntax = header.file_meta.setdefault("TransferSyntaxUID", uid.ImplicitVRLittleEndian).value
        self._inflated = header.get("PixelData")
        # Files that claim all 16 bits often use 12, so only a smaller claim is believed.
        self.bits = header.BitsStored if header.BitsStored < header.BitsAllocated else 0
        self._options = as_pixel_options(header, pixel_keyword="PixelData", number_of_frames=count)
        self._options.pop("extended_offsets", None)
        self._start = 0
        self._bounds: list[int] = []  # where each compressed frame starts, and where the last one ends
        if self._inflated is None:
            self._find_frames(file, count)

    def _find_frames(self, file: BinaryIO, count: int) -> None:
        element = file.read(ITEM_HEADER)
        if element[:4] not in PIXEL_DATA_TAGS:
            raise UnreadableScan(f"{TRUNCATED}, or holds no integer pixels")
        self._options["pixel_vr"] = "OW"
        if element[4:6] in (b"OB", b"OW", b"UN"):  # the representation is explicit, and the length follows it
            self._options["pixel_vr"] = element[4:6].decode()
            file.seek(4, os.SEEK_CUR)
        self._start = file.tell()
        if self._syntax.is_encapsulated:
            self._bounds = _frame_bounds(file, count)
            end = self._bounds[-1]
        else:
            end = self._start + get_expected_length(self._header)
        if end > os.fstat(file.fileno()).st_size:
            raise UnreadableScan(TRUNCATED)

    def is_scrambled(self, file: BinaryIO) -> bool:
        """Tell whether compressed frames do not start as their format must."""
        if not self._syntax.is_encapsulated or self._syntax == uid.RLELossless:
            return False
        return not self._codestream(file, 0).startswith(CODESTREAM_STARTS)

    def read(self, file: BinaryIO, frame: int) -> NDArray:
        return self._grey(self._values(file, frame))

    def read_page(self, file: BinaryIO, frame: int) -> Page:
        values = self._values(file, frame)
        has_colours = values.ndim == 3 and values.dtype == np.uint8
        return Page(self._grey(values), Image.fromarray(values[..., :3]) if has_colours else None)

    def _values(self, file: BinaryIO, frame: int) -> NDArray:
        values = self._decode(file, frame)
        has_palette = self._header.PhotometricInterpretation == "PALETTE COLOR"
        return apply_color_lut(values, self._header) if has_palette else values

    def _grey(self, values: NDArray) -> NDArray:
        return inverted(values, self.bits) if self._header.PhotometricInterpretation == "MONOCHROME1" else grey(values)

    def _codestream(self, file: BinaryIO, frame: int) -> bytes:
        start, end = self._bounds[frame : frame + 2]
        check_bytes(end - start)
        file.seek(start)
        return b"".join(generate_fragments(file.read(end - start)))

    def _decode(self, file: BinaryIO, frame: int) -> NDArray:
        if self._syntax in IMAGECODECS_DECODERS:
            return self._decode_with_imagecodecs(self._codestream(file, frame))
        decoder = self._pydicom_decoder()
        if self._syntax.is_encapsulated:
            one_frame = encapsulate([self._codestream(file, frame)])
            options: dict[str, Any] = self._options | {"number_of_frames": 1}
            return decoder.as_array(one_frame, index=0, **options)[0]
        source = file if self._inflated is None else io.BytesIO(self._inflated)
        source.seek(self._start)
        return decoder.as_array(source, index=frame, **self._options)[0]

    def _pydicom_decoder(self) -> Decoder:
        try:
            decoder = get_decoder(self._syntax)
        except NotImplementedError:
            decoder = None
        if decoder is None or not decoder.is_available:
            raise UnreadableScan(f"compressed as {self._syntax.name}; export it uncompressed or as JPEG 2000")
        return decoder

    def _decode_with_imagecodecs(self, codestream: bytes) -> NDArray:
        import imagecodecs

        if JPEG_END not in codestream[-PADDING:]:
            raise UnreadableScan(TRUNCATED)
        header = self._header
        shape = [header.Rows, header.Columns]
        if header.SamplesPerPixel == 3:
            shape.append(3)
        out = np.empty(shape, np.uint8 if header.BitsStored <= 8 else np.uint16)  # the decoder refuses any other size
        values = getattr(imagecodecs, IMAGECODECS_DECODERS[self._syntax])(codestream, out=out)
        if header.PixelRepresentation:
            sign_bit = 1 << (header.BitsStored - 1)
            return (values.astype(np.int32) ^ sign_bit) - sign_bit
        return values


def _frame_bounds(file: BinaryIO, count: int) -> list[int]:
    """Return where each compressed frame starts and where the last one ends. A frame has one or more fragments."""
    try:
        offset_table = parse_basic_offsets(file)
        _, fragments = parse_fragments(file)
    except ValueError as error:
        raise UnreadableScan(TRUNCATED) from error
    if len(fragments) < count:
        raise UnreadableScan(TRUNCATED)
    file.seek(fragments[-1] + 4)
    end = fragments[-1] + ITEM_HEADER + int.from_bytes(file.read(4), "little")
    if offset_table:
        starts = [fragments[0] + offset for offset in offset_table]
    elif len(fragments) == count:
        starts = fragments
    elif count == 1:
        starts = fragments[:1]
    else:
        starts = [fragments[0], *(start for start in fragments[1:] if _follows_end_marker(file, start))]
    if len(starts) < count or any(one >= other for one, other in pairwise([*starts, end])):
        raise UnreadableScan(TRUNCATED)
    return [*starts, end]


def _follows_end_marker(file: BinaryIO, start: int) -> bool:
    file.seek(start - PADDING)
    return JPEG_END in file.read(PADDING)
