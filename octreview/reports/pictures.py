"""Draws scans as they appear in reports: the B-scan alone, without its text, and with marks or an overlay."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from octreview.domain.outline import LINES, Outline
from octreview.imaging.burnt_in_text import identifying_pixels, shown_panel
from octreview.reports.colours import (
    LESION_COLOURS,
    LESION_OPACITY,
    LINE_COLOURS,
    class_colour_code,
    finding_colour_code,
)
from octreview.review.marks import Mark
from octreview.scans.folder import Reading

WIDTH, MAX_HEIGHT = 800, 500  # pixels
OVERLAY_OPACITY = 0.5
LINE_WIDTH = 3  # of a layer line, in the report's pixels


@dataclass(frozen=True)
class Picture:
    """A picture that is ready to go into a report's HTML."""

    address: str  # the image itself, as a data URL
    aspect: float  # height over width


def picture(
    reading: Reading,
    marks: Sequence[Mark] = (),
    overlay: tuple[NDArray, str] | None = None,
    padded: bool = True,
    outline: Outline | None = None,
) -> Picture:
    return as_picture(scan_image(reading, marks, overlay, padded, outline))


def scan_image(
    reading: Reading,
    marks: Sequence[Mark] = (),
    overlay: tuple[NDArray, str] | None = None,
    padded: bool = True,
    outline: Outline | None = None,
    most_widened: float = 1,
) -> Image.Image:
    """Draws the B-scan's panel with any text on it blanked.

    `overlay` is a map from 0 to 1 over the whole scan, with the class whose colour it takes. `padded` centres the panel
    on black at the report's full width, towards which it is stretched by up to `most_widened`. Marks are numbered here
    and named in the report's text, where a reader's own words can be left out.
    """
    assert reading.pixels is not None
    panel = shown_panel(reading.pixels, reading.crop)
    image = Image.fromarray(reading.pixels).convert("RGB")
    if outline:  # before the blanking, since a mask could trace letters
        _draw_outline(image, outline, line_width=max(1, round(LINE_WIDTH * (panel.right - panel.left) / WIDTH)))
    image.paste("black", mask=Image.fromarray(identifying_pixels(reading.pixels, panel)))
    if overlay:
        _tint(image, *overlay)
    image = image.crop(panel)

    scale = min(WIDTH / image.width, MAX_HEIGHT / image.height)
    across = min(WIDTH / image.width, most_widened * scale)
    size = (max(1, round(image.width * across)), max(1, round(image.height * scale)))
    image = image.resize(size, Image.Resampling.LANCZOS)
    page = Image.new("RGB", (WIDTH if padded else image.width, image.height))
    left = (page.width - image.width) // 2
    page.paste(image, (left, 0))

    for number, mark in enumerate(marks, 1):
        points = [(left + (x - panel.left) * across, (y - panel.top) * scale) for x, y in mark.outline]
        _draw_mark(page, mark, number, points)
    return page


def as_picture(image: Image.Image) -> Picture:
    return Picture(_data_url(image), image.height / image.width)


def _tint(image: Image.Image, class_map: NDArray, class_name: str) -> None:
    opacity = Image.fromarray((255 * OVERLAY_OPACITY * class_map).astype(np.uint8))
    image.paste(class_colour_code(class_name), mask=opacity.resize(image.size, Image.Resampling.BICUBIC))


def _draw_outline(image: Image.Image, outline: Outline, line_width: int) -> None:
    for lesion, colour in LESION_COLOURS.items():
        opacity = np.where(outline.mask == lesion, 255 * LESION_OPACITY, 0)
        image.paste(colour, mask=Image.fromarray(opacity.astype(np.uint8)))
    draw = ImageDraw.Draw(image)
    for name, heights in zip(LINES, outline.lines, strict=True):
        for stretch in np.ma.clump_unmasked(np.ma.masked_invalid(heights)):
            draw.line(list(enumerate(heights[stretch].tolist(), stretch.start)), LINE_COLOURS[name], line_width)


def _draw_mark(page: Image.Image, mark: Mark, number: int, points: list[tuple[float, float]]) -> None:
    draw = ImageDraw.Draw(page)
    colour = finding_colour_code(mark.finding)
    draw.line([*points, points[0]], colour, width=2)
    if mark.shape in ("point", "caliper"):
        for point in points:
            draw.circle(point, 4, outline=colour, width=2)
    x, y = points[0]
    draw.text((x + 4, y - 4), str(number), colour, anchor="lb", font_size=24, stroke_width=2, stroke_fill="black")


def _data_url(page: Image.Image) -> str:
    jpeg = io.BytesIO()
    page.save(jpeg, "JPEG", quality=88)
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"
