"""Scans as they appear in reports: the B-scan alone, with marks or an overlay."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from octreview.imaging.crop import find_bscan
from octreview.reports.colours import class_colour_code, finding_colour_code
from octreview.review.marks import Mark
from octreview.scans.folder import Reading

BOX = (800, 500)
OPACITY = 0.5


@dataclass(frozen=True)
class Picture:
    address: str  # the image itself, as a data URL
    aspect: float  # height over width


def picture(
    reading: Reading, marks: Sequence[Mark] = (), overlay: tuple[NDArray, str] | None = None, padded: bool = True
) -> Picture:
    """Marks are numbered here and named in the text, where a reader's own words can be left out."""
    assert reading.pixels is not None
    image, box = Image.fromarray(reading.pixels).convert("RGB"), reading.crop or find_bscan(reading.pixels)
    if overlay:
        strength = Image.fromarray((255 * OPACITY * overlay[0]).astype(np.uint8)).resize(
            image.size, Image.Resampling.BICUBIC
        )
        image.paste(class_colour_code(overlay[1]), mask=strength)
    image = image.crop(box)
    scale = min(BOX[0] / image.width, BOX[1] / image.height)
    image = image.resize(
        (max(1, round(image.width * scale)), max(1, round(image.height * scale))), Image.Resampling.LANCZOS
    )
    page = Image.new("RGB", (BOX[0] if padded else image.width, image.height))
    page.paste(image, (left := (page.width - image.width) // 2, 0))
    draw = ImageDraw.Draw(page)
    for number, mark in enumerate(marks, 1):
        colour = finding_colour_code(mark.finding)
        points = [(left + (x - box.left) * scale, (y - box.top) * scale) for x, y in mark.outline]
        draw.line([*points, points[0]], colour, 2)
        for point in points if mark.shape in ("point", "caliper") else ():
            draw.circle(point, 4, outline=colour, width=2)
        draw.text(
            (points[0][0] + 4, points[0][1] - 4),
            str(number),
            colour,
            anchor="lb",
            font_size=24,
            stroke_width=2,
            stroke_fill="black",
        )
    page.save(file := io.BytesIO(), "JPEG", quality=88)
    return Picture(f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}", page.height / page.width)
