"""This reads GIF and WebP through Pillow. Each picture of an animation is a frame."""

from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageSequence

from octreview.domain.scan import Scan
from octreview.scans.formats.blocks import RecentBlocks
from octreview.scans.formats.page import Page, Pages
from octreview.scans.formats.picture import opened_picture, page_of, upright
from octreview.scans.limits import check_bytes, check_frames, check_size

FORMATS = ("GIF", "WEBP")


def open_animation(file: BinaryIO) -> Pages:
    """A frame may hold only what differs from the one before, so all are decoded together."""
    with opened_picture(file, FORMATS) as image:
        check_size(*image.size)
        count = getattr(image, "n_frames", 1)
        size = count * image.width * image.height
    check_frames(count)
    check_bytes(size)
    recent = RecentBlocks()

    def read(file: BinaryIO, frame: int) -> Page:
        return Page(recent.get("", size, lambda: _frames(file))[str(frame)])

    return Pages.of([Scan("", frame) for frame in range(count)], read if count > 1 else _still_picture)


def _still_picture(file: BinaryIO, frame: int) -> Page:
    with Image.open(file, formats=FORMATS) as image:
        return page_of(image)


def _frames(file: BinaryIO) -> dict[str, NDArray]:
    with Image.open(file, formats=FORMATS) as image:
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        frames = (np.asarray(frame.convert("L")) for frame in ImageSequence.Iterator(image))
        return {str(number): upright(values, orientation) for number, values in enumerate(frames)}
