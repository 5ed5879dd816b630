"""This reads TIFF through tifffile, which unlike Pillow reads every depth and can go straight to a page."""

import logging
import os
from functools import partial
from itertools import islice
from typing import Any, BinaryIO

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image
from tifffile import COMPRESSION, PHOTOMETRIC

from octreview.domain.scan import Scan
from octreview.imaging.depth import grey, inverted
from octreview.scans.formats.page import Page, Pages
from octreview.scans.formats.picture import upright
from octreview.scans.limits import MAX_FRAMES, TRUNCATED, UnreadableScan, check_bytes, check_frames, check_size

logging.getLogger("tifffile").disabled = True  # what it would log is given as the scan's problem
GREY_OR_RGB = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB)
DECODED_AS_RGB = (COMPRESSION.JPEG, COMPRESSION.OJPEG)


def open_tiff(file: BinaryIO) -> Pages:
    with tifffile.TiffFile(file) as tiff:
        pages: list[Any] = list(islice(tiff.pages, MAX_FRAMES + 1))
        if not pages:
            raise UnreadableScan(TRUNCATED)
        check_frames(len(pages))
        file.seek(tiff.pages.next_page_offset or 0)
        has_lost_pages = any(file.read(tiff.tiff.offsetsize))
        if has_lost_pages:
            raise UnreadableScan(TRUNCATED)
        if len(pages) == 1 and (tiff.is_imagej or tiff.is_shaped) and tiff.series[0].is_truncated:
            raise UnreadableScan("a stack with one header for all its slices; save it with a page for each")
    if max(map(_end_of_pixels, pages)) > os.fstat(file.fileno()).st_size:
        raise UnreadableScan(TRUNCATED)
    scans, skipped = [], []
    for number, page in enumerate(pages):
        if number > 0 and page.is_reduced:
            skipped.append((f"page {number + 1}", "a thumbnail"))
        else:
            scans.append(Scan("", number))
    return Pages.of(scans, partial(_read_page, [page.offset for page in pages]), skipped)


def _end_of_pixels(page: Any) -> int:
    return max((start + size for start, size in zip(page.dataoffsets, page.databytecounts, strict=True)), default=0)


def _read_page(offsets: list[int], file: BinaryIO, frame: int) -> Page:
    with tifffile.TiffFile(file) as tiff:
        tiff.filehandle.seek(offsets[frame])  # `tiff.pages[frame]` would pass through every page before it
        page: Any = tifffile.TiffPage(tiff, frame)
        check_size(page.imagewidth, page.imagelength)
        check_bytes(max(page.nbytes, int(np.prod(page.chunks))))
        values = page.asarray(maxworkers=1)
        if page.axes[0] == "S":
            # tifffile writes a stack of three or four slices as colour, unless it is told otherwise.
            if page.photometric in GREY_OR_RGB and tiff.is_shaped and not (values[:3] == values[0]).all():
                raise UnreadableScan("its planes could be colours or slices; save it with photometric='minisblack'")
            values = np.moveaxis(values, 0, -1)
        values = upright(_as_grey_or_rgb(values, page), page.tags.valueof("Orientation", 1))
    if values.ndim == 3 and values.shape[2] >= 3 and values.dtype == np.uint8:
        return Page(grey(values), Image.fromarray(values[..., :3]))
    return Page(grey(values))


def _as_grey_or_rgb(values: NDArray, page: Any) -> NDArray:
    if page.photometric == PHOTOMETRIC.PALETTE:
        palette = (page.colormap.T // 256).astype(np.uint8)
        return palette[grey(values).astype(np.intp)]
    if page.photometric == PHOTOMETRIC.SEPARATED:
        inks = (values[..., :4] >> (page.bitspersample - 8)).astype(np.uint8)
        return np.asarray(Image.frombytes("CMYK", (page.imagewidth, page.imagelength), inks.tobytes()).convert("L"))
    if page.photometric == PHOTOMETRIC.YCBCR:
        return values if page.compression in DECODED_AS_RGB else values[..., :1]
    if page.photometric not in GREY_OR_RGB:
        raise UnreadableScan("a TIFF in an unusual colour space; save it as grey or RGB")
    if isinstance(page.bitspersample, int) and page.bitspersample < 8:
        values = values.astype(np.uint8) * (255 // (2**page.bitspersample - 1))
    return inverted(grey(values)) if page.photometric == PHOTOMETRIC.MINISWHITE else values
