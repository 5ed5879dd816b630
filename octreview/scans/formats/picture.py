"""This decodes JPEG, PNG and BMP through Pillow."""

import io
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from octreview.imaging.depth import grey
from octreview.scans.formats.page import Page
from octreview.scans.limits import MAX_PIXELS, TRUNCATED, UnreadableScan, check_size

JPEG_END = b"\xff\xd9"
PNG_DEPTH_AT = 24
GREY_MODES = ("L", "I", "1")


def decode_picture(content: bytes) -> Page:
    file = io.BytesIO(content)
    with opened_picture(file, ("JPEG", "PNG", "BMP")) as image:
        # Pillow would decode the zeros that an interrupted copy leaves as if they were the rest of the picture.
        if image.format == "JPEG" and content.find(JPEG_END, file.tell()) < 0:
            raise UnreadableScan(TRUNCATED)
        check_size(*image.size)
        if image.format == "PNG" and content[PNG_DEPTH_AT] == 16 and not image.mode.startswith("I"):
            from imagecodecs import png_decode  # Pillow keeps only the high byte of deep colour

            return Page(upright(grey(png_decode(content)), _orientation(image)))
        return page_of(image)


def page_of(image: Image.Image) -> Page:
    values = np.asarray(image if image.mode.startswith(("L", "I")) else image.convert("L"))
    orientation = _orientation(image)
    values = upright(grey(values), orientation)
    if image.mode.startswith(GREY_MODES):
        return Page(values)
    colours = image if image.mode == "RGB" else image.convert("RGB")
    if orientation != 1:
        colours = Image.fromarray(upright(np.asarray(colours), orientation))
    return Page(values, colours)


def _orientation(image: Image.Image) -> int:
    return image.getexif().get(ExifTags.Base.Orientation, 1)


def opened_picture(file: BinaryIO, formats: tuple[str, ...]) -> Image.Image:
    try:
        return Image.open(file, formats=formats)
    except Image.DecompressionBombError as error:
        raise UnreadableScan(f"more than the limit of {MAX_PIXELS:,} pixels") from error


def upright(values: NDArray, orientation: int) -> NDArray:
    """Turn and flip a picture as the orientation tag of EXIF and TIFF says."""
    if orientation in (5, 6, 7, 8):
        values = values.swapaxes(0, 1)
    if orientation in (3, 4, 7, 8):
        values = np.flipud(values)
    if orientation in (2, 3, 6, 7):
        values = np.fliplr(values)
    return np.ascontiguousarray(values)
