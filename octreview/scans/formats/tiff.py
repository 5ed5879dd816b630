"""TIFF, through tifffile, which unlike Pillow reads every depth and goes straight to a page."""

import logging
import os
from itertools import islice
from typing import Any, BinaryIO

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import PHOTOMETRIC

from octreview.domain.scan import Scan
from octreview.imaging.depth import grey, inverted
from octreview.scans.formats.contents import Contents
from octreview.scans.formats.picture import decode_picture, upright
from octreview.scans.limits import MAX_FRAMES, TRUNCATED, UnreadableScan, check_bytes, check_frames, check_size

logging.getLogger("tifffile").disabled = True  # what it would log is given as the scan's problem
PLAIN = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB)


def open_tiff(file: BinaryIO) -> Contents:
    size = os.fstat(file.fileno()).st_size
    with tifffile.TiffFile(file) as tiff:
        pages: list[Any] = list(islice(tiff.pages, MAX_FRAMES + 1))
        check_frames(max(1, len(pages)))
        file.seek(tiff.pages.next_page_offset or 0)
        chain_goes_on = any(file.read(tiff.tiff.offsetsize))
        if len(pages) == 1 and not chain_goes_on and (tiff.is_imagej or tiff.is_shaped) and tiff.series[0].is_truncated:
            raise UnreadableScan("a stack with one header for all its slices; save it with a page for each")
    ends = (sum(piece) for page in pages for piece in zip(page.dataoffsets, page.databytecounts, strict=True))
    if chain_goes_on or not pages or max(ends) > size:
        raise UnreadableScan(TRUNCATED)
    frames = [number for number, page in enumerate(pages) if not (number and page.is_reduced)]
    skipped = [(f"page {number + 1}", "a thumbnail") for number in range(len(pages)) if number not in frames]
    return Contents([Scan("", frame) for frame in frames], _read_page, skipped=skipped)


def _read_page(file: BinaryIO, frame: int) -> NDArray:
    with tifffile.TiffFile(file) as tiff:
        page: Any = tiff.pages[frame]
        check_size(page.imagewidth, page.imagelength)
        check_bytes(max(page.nbytes, int(np.prod(page.chunks))))
        if page.bitspersample < 8 or page.photometric not in PLAIN:  # palettes, CMYK and the like
            check_bytes(os.fstat(file.fileno()).st_size)
            file.seek(0)
            return decode_picture(file.read(), frame)
        values = page.asarray(maxworkers=1)
        # tifffile writes a stack of three or four slices as colour, unless it is told otherwise.
        if page.axes[0] == "S" and tiff.is_shaped and not (values[:3] == values[0]).all():
            raise UnreadableScan("its planes could be colours or slices; save it with photometric='minisblack'")
        values = grey(np.moveaxis(values, 0, -1) if page.axes[0] == "S" else values)
        if page.photometric == PHOTOMETRIC.MINISWHITE:
            values = inverted(values)
        return upright(values, page.tags.valueof("Orientation", 1))
