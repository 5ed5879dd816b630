"""A B-scan on the page has its marks, the sides of the retina and a scale bar, as in the viewer."""

from collections.abc import Sequence

from PIL import Image, ImageDraw

from octreview.anatomy.slices import MICRONS_PER_MM
from octreview.imaging.burnt_in_text import shown_panel
from octreview.reports.pictures import scan_image
from octreview.review.marks import Mark
from octreview.review.measuring.bearings import Bearings
from octreview.scans.folder import Reading

BAR_UM = 200
MARGIN = 12
FONT_SIZE = 26


def draw_b_scan(reading: Reading, marks: Sequence[Mark], bearings: Bearings) -> Image.Image:
    """A scan is widened towards its true shape, and is left as it is where that is unknown."""
    assert reading.pixels is not None
    spacing = bearings.spacing
    most_widened = max(1, spacing.across / spacing.down) if spacing else 1
    image = scan_image(reading, marks, padded=False, most_widened=most_widened)
    draw = ImageDraw.Draw(image)
    _write(draw, (MARGIN, MARGIN), bearings.left, "lt")
    _write(draw, (image.width - MARGIN, MARGIN), bearings.right, "rt")
    if spacing:
        panel_width, panel_height = shown_panel(reading.pixels, reading.crop).size
        across = BAR_UM / MICRONS_PER_MM / spacing.across * image.width / panel_width
        up = BAR_UM / MICRONS_PER_MM / spacing.down * image.height / panel_height
        x, y = image.width - MARGIN, image.height - MARGIN
        draw.line([(x - across, y), (x, y), (x, y - up)], "white", 3)
        _write(draw, (x - across - MARGIN, y), f"{BAR_UM / MICRONS_PER_MM} mm", "rs")
    return image


def _write(draw: ImageDraw.ImageDraw, point: tuple[float, float], text: str, anchor: str) -> None:
    draw.text(point, text, "white", anchor=anchor, font_size=FONT_SIZE, stroke_width=2, stroke_fill="black")
