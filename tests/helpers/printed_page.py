"""A printout with a name, a thickness map, a fundus image and up to three B-scans."""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw

from octreview.imaging.crop import Box
from octreview.imaging.drawn.non_scans import non_scan
from octreview.imaging.false_colour import colours_of

PANELS = [Box(50, 520, 350, 720), Box(390, 520, 690, 720), Box(50, 760, 350, 960)]


@cache
def fundus(brightness=1.0):
    drawn = Image.fromarray(non_scan(16)).crop((40, 40, 216, 216)).resize((496, 496))
    return (np.asarray(drawn) * brightness).astype(np.uint8)


def page_with(scans):
    page = Image.new("RGB", (750, 1000), "white")
    rings = (255 - 170 * np.hypot(*np.mgrid[-1:1:300j, -1:1:300j])).astype(np.uint8)
    page.paste(Image.fromarray(colours_of("jet")[rings]), (50, 150))
    page.paste(Image.fromarray(fundus()).resize((300, 300)), (390, 150))
    ImageDraw.Draw(page).text((50, 50), "Name: EXAMPLE, PATIENT    ID: 000", "black", font_size=22)
    for box, pixels in zip(PANELS, scans, strict=False):
        page.paste(Image.fromarray(pixels).resize(box.size), box[:2])
    return page
