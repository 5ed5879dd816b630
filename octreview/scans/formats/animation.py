"""This reads GIF and WebP through Pillow. Each picture of an animation is a frame."""

from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageSequence

from octreview.domain.scan import Scan
from octreview.scans.formats.blocks import RecentBlocks
from octreview.scans.formats.contents import Contents
from octreview.scans.formats.picture import opened_picture, upright
from octreview.scans.limits import check_bytes, check_frames, check_size

FORMATS = ("GIF", "WEBP")


def open_animation(file: BinaryIO) -> Contents:
    """A frame may hold only what differs from the one before, so all are decoded together."""
    with opened_picture(file, FORMATS) as image:
        check_size(*image.size)
        count = getattr(image, "n_frames", 1)
        size = count * image.width * image.height
    check_frames(count)
    check_bytes(size)
    recent = RecentBlocks()

    def read(file: BinaryIO, frame: int) -> NDArray:
        return recent.get("", size, lambda: _frames(file))[str(frame)]

    return Contents([Scan("", frame) for frame in range(count)], read)


def _frames(file: BinaryIO) -> dict[str, NDArray]:
    with Image.open(file, formats=FORMATS) as image:
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        frames = (np.asarray(frame.convert("L")) for frame in ImageSequence.Iterator(image))
        return {str(number): upright(values, orientation) for number, values in enumerate(frames)}
