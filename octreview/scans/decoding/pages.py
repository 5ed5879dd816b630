"""This decides what the frames of a page are, and what each of them shows.

A frame keeps the whole picture and names its B-scan's panel. Marks and crops are therefore in the picture's own
coordinates, and stay in place whichever panels are found.
"""

import hashlib
import re
import struct
from typing import NamedTuple

import numpy as np
from PIL import Image

from octreview.imaging.crop import Box, find_bscan
from octreview.imaging.depth import Pixels
from octreview.imaging.false_colour import intensities_of
from octreview.imaging.panels import Panel, find_panels, is_lone_scan
from octreview.scans.formats.page import Page

# A Spectralis writes a bare B-scan in these sizes, which leave no room for a second one.
BARE_SIZES = {(384, 496), (512, 496), (768, 496)}
# Kermany's set has these too. They could be two B-scans that touch, so they count as bare only in a grey JPEG.
BARE_GREY_JPEG_SIZES = BARE_SIZES | {(512, 512), (1024, 496), (1536, 496)}
HEADER_BYTES = 2048  # an editor's own tags may come before the size
# Pillow takes several times as long to tell a size as all the rest of the listing takes for a file.
GREY_JPEG_HEADER = re.compile(rb"\xff\xc0\x00\x0b\x08(.{4})\x01", re.DOTALL)
PNG_HEADER = re.compile(rb"\x89PNG.{8}IHDR(.{8})", re.DOTALL)
SMALLEST_PAGE = 256  # pixels along the longer side
FILLS_PICTURE = 0.8  # of its area
SAME_SIDE = 0.01  # of the width, by which two sides of a panel may differ
SAME_WIDTH, SAME_HEIGHT = 0.85, 0.6  # the shares of a box that a panel fills if the rest may be padding
REMEMBERED_PAGES = 10_000

_known_panels: dict[tuple[str, tuple[int, int], bytes], list[Panel]] = {}


class View(NamedTuple):
    """This is what one frame shows."""

    pixels: Pixels  # the whole picture
    panel: Box | None = None  # None where `find_bscan` needs no help
    fundus: Box | None = None
    turns: int = 0  # by which the picture has been turned
    is_part: bool = False  # a crop that was stored for the whole file does not simply apply to it


def is_bare_header(start: bytes) -> bool:
    """Tell from the first bytes of a file that it is one bare B-scan. False only means that they do not say."""
    if start.startswith(b"\xff\xd8") and (match := GREY_JPEG_HEADER.search(start, endpos=HEADER_BYTES)):
        height, width = struct.unpack(">HH", match[1])
        return (width, height) in BARE_GREY_JPEG_SIZES
    match = PNG_HEADER.match(start)
    return match is not None and struct.unpack(">II", match[1]) in BARE_SIZES


def panels_on(page: Page, pixels: Pixels) -> list[Panel]:
    """Return the page's B-scans, whose 8-bit grey is `pixels`. A picture without any is left to a model's gate."""
    if page.panel:
        return [page.panel]
    whole = Panel(Box.around(pixels))
    picture = page.colours or Image.fromarray(pixels)
    if picture.size in BARE_SIZES or max(picture.size) < SMALLEST_PAGE or is_lone_scan(picture):
        return [whole]
    panels = _remembered_panels(picture)
    if len(panels) == 1 and whole.box.share_within(panels[0].box) > FILLS_PICTURE and not panels[0].fundus:
        return [whole]
    return panels


def _remembered_panels(picture: Image.Image) -> list[Panel]:
    """The search takes far longer than decoding, and the listing, the viewer and each model need it for each frame."""
    key = (picture.mode, picture.size, hashlib.sha256(picture.tobytes()).digest())
    panels = _known_panels.get(key)
    if panels is None:
        panels = find_panels(picture)
        if len(_known_panels) >= REMEMBERED_PAGES:
            _known_panels.clear()
        _known_panels[key] = panels
    return panels


def view_of(page: Page, pixels: Pixels, panels: list[Panel], index: int) -> View:
    """Return one of the page's B-scans in grey, and upright."""
    if not panels:
        return View(pixels)
    box, turns, fundus = panels[index]
    is_whole = box == Box.around(pixels)
    intensities = None
    if page.colours:
        intensities = intensities_of(page.colours if is_whole else page.colours.crop(box))
    if intensities is not None:
        pixels = pixels.copy()
        pixels[box.slices] = intensities
    if turns:
        turned = np.ascontiguousarray(np.rot90(pixels, turns))
        return View(turned, box.turned(turns, pixels.shape), turns=turns, is_part=True)
    if page.is_part or len(panels) > 1:
        return View(pixels, box, fundus, is_part=True)
    if is_whole or _is_found_by_framing(panels[0], pixels):
        return View(pixels, fundus=fundus)
    return View(pixels, box, fundus)


def _is_found_by_framing(panel: Panel, pixels: Pixels) -> bool:
    """Where a model's framing finds the B-scan by itself, its input stays what it has learned from."""
    found = find_bscan(pixels)
    if panel.box.share_within(found) < SAME_HEIGHT or panel.box.height < SAME_HEIGHT * found.height:
        return False
    if not panel.fundus:
        return SAME_WIDTH < panel.box.width / found.width < 1 + 2 * SAME_SIDE
    difference = max(abs(found.left - panel.box.left), abs(found.right - panel.box.right))
    return difference <= SAME_SIDE * pixels.shape[1]
