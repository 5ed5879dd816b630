"""One frame of a DICOM file at a time, through pydicom."""

import io
import os
import zlib
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, dcmread, uid
from pydicom.encaps import get_frame, parse_basic_offsets, parse_fragments
from pydicom.pixels import apply_color_lut, as_pixel_options, get_decoder
from pydicom.pixels.utils import get_expected_length

from octreview.imaging.depth import grey, inverted
from octreview.scans.formats.picture import JPEG_END
from octreview.scans.limits import TRUNCATED, UnreadableScan, check_bytes

PREAMBLE, META_LENGTH_AT = 132, 140
PIXEL_DATA_TAGS = (b"\xe0\x7f\x10\x00", b"\x7f\xe0\x00\x10")  # in either byte order
ITEM_HEADER = 8
CODESTREAM_STARTS = (b"\xff\xd8", b"\xff\x4f\xff\x51", b"\x00\x00\x00\x0cjP")
# pydicom's own plug-ins for these are under the GPL, or end the process on a damaged file.
OTHER_CODECS = dict.fromkeys(
    (uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1), "jpeg8_decode"
) | dict.fromkeys(uid.JPEGLSTransferSyntaxes, "jpegls_decode")


def read_header(file: BinaryIO) -> Dataset:
    """Leaves `file` at the pixel data, unless the whole file is deflated and had to be read."""
    start = file.read(1024)
    deflated = uid.DeflatedExplicitVRLittleEndian.encode() in start
    if deflated:
        file.seek(META_LENGTH_AT + 4 + int.from_bytes(start[META_LENGTH_AT : META_LENGTH_AT + 4], "little"))
        inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
        while piece := file.read(2**16):
            check_bytes(size := size + len(inflater.decompress(piece)))
    elif start[PREAMBLE - 4 : PREAMBLE] != b"DICM" and start[:2] not in (b"\x02\x00", b"\x08\x00"):
        raise UnreadableScan("not a DICOM file")
    file.seek(0)
    return dcmread(file, stop_before_pixels=not deflated, force=True)


class PixelData:
    def __init__(self, header: Dataset, file: BinaryIO, count: int) -> None:
        self._header, self._count = header, count
        self._syntax = header.file_meta.setdefault("TransferSyntaxUID", uid.ImplicitVRLittleEndian).value
        self._inflated = header.get("PixelData")
        # Files that claim all 16 bits often use 12, so only a smaller claim is believed.
        self.bits = header.BitsStored if header.BitsStored < header.BitsAllocated else 0
        self._options = as_pixel_options(header, pixel_keyword="PixelData", number_of_frames=count)
        self._start = 0
        if self._inflated is None:
            element = file.read(ITEM_HEADER)
            if element[:4] not in PIXEL_DATA_TAGS:
                raise UnreadableScan(f"{TRUNCATED}, or holds no integer pixels")
            explicit = element[4:6] in (b"OB", b"OW", b"UN")
            self._options["pixel_vr"] = element[4:6].decode() if explicit else "OW"
            self._start = file.tell() + 4 * explicit
            if self._end(file) > os.fstat(file.fileno()).st_size:
                raise UnreadableScan(TRUNCATED)

    def _end(self, file: BinaryIO) -> int:
        if not self._syntax.is_encapsulated:
            return self._start + get_expected_length(self._header)
        file.seek(self._start)
        try:
            parse_basic_offsets(file)
            count, offsets = parse_fragments(file)
        except ValueError as error:
            raise UnreadableScan(TRUNCATED) from error
        if count < self._count:
            raise UnreadableScan(TRUNCATED)
        file.seek(offsets[-1] + 4)
        return offsets[-1] + ITEM_HEADER + int.from_bytes(file.read(4), "little")

    def is_scrambled(self, file: BinaryIO) -> bool:
        """Tell whether compressed frames do not start as their format must."""
        coded = self._syntax.is_encapsulated and self._syntax != uid.RLELossless
        return coded and not self._codestream(file, 0).startswith(CODESTREAM_STARTS)

    def _codestream(self, file: BinaryIO, frame: int) -> bytes:
        file.seek(self._start)
        return get_frame(
            file, frame, number_of_frames=self._count, extended_offsets=self._options.get("extended_offsets")
        )

    def read(self, file: BinaryIO, frame: int) -> NDArray:
        values = self._decode(file, frame)
        colours = self._header.PhotometricInterpretation
        if colours == "PALETTE COLOR":
            values = apply_color_lut(values, self._header)
        return inverted(values, self.bits) if colours == "MONOCHROME1" else grey(values)

    def _decode(self, file: BinaryIO, frame: int) -> NDArray:
        header = self._header
        if self._syntax in OTHER_CODECS:
            import imagecodecs

            if JPEG_END not in (codestream := self._codestream(file, frame))[-16:]:
                raise UnreadableScan(TRUNCATED)
            shape = (header.Rows, header.Columns, *[3] * (header.SamplesPerPixel == 3))
            out = np.empty(shape, np.uint8 if header.BitsStored <= 8 else np.uint16)  # refuses any other size
            values = getattr(imagecodecs, OTHER_CODECS[self._syntax])(codestream, out=out)
            sign = 1 << (header.BitsStored - 1)
            return (values.astype(np.int32) ^ sign) - sign if header.PixelRepresentation else values
        try:
            decoder = get_decoder(self._syntax)
        except NotImplementedError:
            decoder = None
        if decoder is None or not decoder.is_available:
            raise UnreadableScan(f"compressed as {self._syntax.name}; export it uncompressed or as JPEG 2000")
        source = file if self._inflated is None else io.BytesIO(self._inflated)
        source.seek(self._start)
        return decoder.as_array(source, index=frame, **self._options)[0]
