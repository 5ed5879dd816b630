"""This reads the B-scans of a PDF through PDFium. Each is a frame, taken from its embedded picture if it has one."""

import math
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import BinaryIO, NamedTuple

import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray
from PIL import Image
from pypdfium2.raw import FPDF_ERR_PASSWORD, FPDF_PAGEOBJ_IMAGE

from octreview.domain.scan import PRINTOUT, Scan
from octreview.imaging.crop import Box
from octreview.imaging.panels import Panel, find_panels
from octreview.scans.formats.page import MAX_PAGES, Page, Pages
from octreview.scans.limits import MAX_PIXELS, NotAScan, UnreadableScan, check_bytes, check_frames

MAX_PICTURES = 5000  # on a page; printer drivers cut a picture into many strips
RENDERED_PIXELS = 4_000_000  # about 200 dots an inch on A4
COVERED = 0.85  # the share of one box that must lie in another
THUMBNAIL_SIDE = 16
SAME_PICTURE = 0.8  # a correlation
OUR_CREATOR = "octreview"
OUR_FOOTER = "For research and review. Not a medical device."  # the reports of releases up to 0.3 name no creator
NO_BSCAN = "a page on which no B-scan was found"
_PDFIUM = threading.Lock()  # it must never run in two threads at once, even for two documents


class Found(NamedTuple):
    """This is one B-scan, and where it lies on the rendered page."""

    page: int
    panel: Panel
    thumbnail: NDArray  # of the panel as the page shows it


def open_pdf(file: BinaryIO) -> Pages:
    with _document(file) as document:
        page_count = len(document)
        if _is_our_report(document):
            raise NotAScan("a report that octreview wrote")
    if page_count > MAX_PAGES:
        raise NotAScan(f"a PDF of more than the limit of {MAX_PAGES} pages")
    found, skipped = [], []
    for number in range(page_count):
        on_page = _bscans_on(file, number)
        found += on_page
        if not on_page:
            skipped.append((f"page {number + 1}", NO_BSCAN))
    if not found:
        raise NotAScan("a PDF in which no B-scan was found")
    check_frames(len(found))
    return Pages.of(
        [Scan("", frame, source=PRINTOUT) for frame in range(len(found))], partial(_read_bscan, found), skipped
    )


@contextmanager
def _document(file: BinaryIO) -> Iterator[pdfium.PdfDocument]:
    with _PDFIUM:
        try:
            document = pdfium.PdfDocument(file)
        except pdfium.PdfiumError as error:
            if error.err_code == FPDF_ERR_PASSWORD:
                raise UnreadableScan("a PDF with a password; save a copy without one") from error
            raise
        with closing(document):  # and with it all its pages, which must not be left to the garbage collector's thread
            yield document


def _is_our_report(document: pdfium.PdfDocument) -> bool:
    if document.get_metadata_value("Creator") == OUR_CREATOR:
        return True
    return OUR_FOOTER in " ".join(document[0].get_textpage().get_text_bounded().split())


def _bscans_on(file: BinaryIO, number: int) -> list[Found]:
    with _document(file) as document:
        page = document[number]
        if not _pictures(page):
            return []
        rendered = _rendered(page)
    return [Found(number, panel, _thumbnail(rendered, panel.box)) for panel in find_panels(rendered)]


def _read_bscan(found: list[Found], file: BinaryIO, frame: int) -> Page:
    bscan = found[frame]
    with _document(file) as document:
        page = document[bscan.page]
        picture, panel = _embedded(page, bscan) or (_rendered(page), bscan.panel)
    return Page(np.asarray(picture.convert("L")), picture, panel, is_part=True)


def _pictures(page: pdfium.PdfPage) -> list[pdfium.PdfImage]:
    """Return the page's embedded pictures, the topmost last, if they are within the limits."""
    pictures = list(page.get_objects([FPDF_PAGEOBJ_IMAGE]))
    if len(pictures) > MAX_PICTURES:
        raise UnreadableScan(f"more than the limit of {MAX_PICTURES:,} pictures on a page")
    check_bytes(4 * sum(math.prod(picture.get_px_size()) for picture in pictures))
    return pictures


def _scale(page: pdfium.PdfPage) -> float:
    """Return the pixels of the rendered page for each of its points."""
    return math.sqrt(RENDERED_PIXELS / math.prod(page.get_size()))


def _rendered(page: pdfium.PdfPage) -> Image.Image:
    return page.render(_scale(page)).to_pil().convert("RGB")


def _embedded(page: pdfium.PdfPage, bscan: Found) -> tuple[Image.Image, Panel] | None:
    """Return the picture that holds the B-scan, without the lines that are drawn over it, and the panel within it."""
    for picture in reversed(_pictures(page)):
        place = _place_of(picture, page)
        if bscan.panel.box.share_within(place) < COVERED:
            continue
        width, height = picture.get_px_size()
        if place.area * max(width / place.width, height / place.height) ** 2 > MAX_PIXELS:
            continue
        image = picture.get_bitmap(render=True).to_pil().convert("RGB")
        panel = _panel_within(bscan.panel, place, image.size)
        # It may be a background, or a layer of labels. On a turned page or within a form, its place is not as stated.
        if min(panel.box.size) >= THUMBNAIL_SIDE and _are_alike(_thumbnail(image, panel.box), bscan.thumbnail):
            return image, panel
    return None


def _thumbnail(picture: Image.Image, box: Box) -> NDArray:
    small = picture.resize((THUMBNAIL_SIDE, THUMBNAIL_SIDE), Image.Resampling.BOX, box)
    return np.asarray(small.convert("L")).ravel()


def _are_alike(one: NDArray, other: NDArray) -> bool:
    return bool(one.std() and other.std() and np.corrcoef(one, other)[0, 1] > SAME_PICTURE)


def _panel_within(panel: Panel, place: Box, size: tuple[int, int]) -> Panel:
    if place.share_within(panel.box) > COVERED:
        return Panel(Box(0, 0, *size), panel.turns)
    fundus = None
    if panel.fundus and panel.fundus.share_within(place) > COVERED:
        fundus = _within(panel.fundus, place, size)
    return Panel(_within(panel.box, place, size), panel.turns, fundus)


def _place_of(picture: pdfium.PdfImage, page: pdfium.PdfPage) -> Box:
    """Return where a picture lies on the rendered page. A PDF measures upwards from the bottom."""
    left, bottom, right, top = picture.get_bounds()
    page_left, _, _, page_top = page.get_bbox()
    sides = (left - page_left, page_top - top, right - page_left, page_top - bottom)
    return Box(*(round(side * _scale(page)) for side in sides))


def _within(box: Box, place: Box, size: tuple[int, int]) -> Box:
    """Take a box on the rendered page to the pixels of a picture of that size, which lies at `place`."""
    corners = (np.reshape(box, (2, 2)) - place[:2]) / place.size
    return Box(*(corners.clip(0, 1) * size).round().astype(int).ravel().tolist())
