"""A B-scan's full depth takes in its empty rows, and leaves out a header or a footer."""

import numpy as np
from PIL import Image, ImageDraw

from octreview.imaging.crop import Box
from octreview.imaging.full_depth import full_depth


def export(fundus_width, footer):
    """Draw a scan of 200 rows, with a floater, a white corner and, beside a fundus image, a caption."""
    image = Image.new("L", (fundus_width + 300, 200 + footer))
    draw = ImageDraw.Draw(image)
    draw.rectangle((fundus_width, 80, fundus_width + 300, 120), 150)
    draw.circle((fundus_width + 50, 40), 2, 200)
    draw.polygon([(fundus_width, 0), (fundus_width + 200, 0), (fundus_width, 20)], 255)
    draw.text((5, 210), "Doe, Jane, 1 February 1950", 255, font_size=14)
    if fundus_width:
        draw.rectangle((0, 0, fundus_width - 1, 199), 120)
        draw.line((0, 170, fundus_width, 170), 0, 2)
        draw.text((fundus_width + 5, 175), "200 µm, ART (9)", 255, font_size=14)
    return np.asarray(image)


def test_a_plain_scan_has_all_of_its_pictures_rows():
    assert full_depth(export(0, 0), Box(0, 45, 300, 160)) == (0, 200)


def test_a_footer_stays_outside():
    assert full_depth(export(0, 40), Box(0, 45, 300, 204)) == (0, 204)


def test_a_scan_is_as_deep_as_the_fundus_image_beside_it():
    assert full_depth(export(200, 40), Box(200, 45, 500, 160)) == (0, 200)
