import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from octreview.imaging.false_colour import SCALES, colours_of, intensities_of


def as_jpeg(colours):
    file = io.BytesIO()
    Image.fromarray(colours).save(file, "JPEG", quality=90)
    return Image.open(file)


@pytest.mark.parametrize("scale", SCALES)
def test_each_scale_is_turned_back_into_its_intensities(slices, scale):
    error = intensities_of(Image.fromarray(colours_of(scale)[slices[2]])) - slices[2].astype(int)
    assert np.abs(error).mean() < 1


def test_a_scale_that_is_not_listed_keeps_its_order_through_jpeg(slices):
    stops = np.array(
        [(0, 0, 20), (20, 0, 130), (0, 140, 140), (30, 210, 30), (230, 230, 0), (240, 0, 0), (255, 230, 230)]
    )
    channels = [np.interp(slices[2], np.linspace(0, 255, len(stops)), levels) for levels in stops.T]
    intensities = intensities_of(as_jpeg(np.stack(channels, -1).astype(np.uint8)))
    assert np.corrcoef(intensities.ravel(), slices[2].ravel())[0, 1] > 0.97


def test_a_tint_or_colours_over_a_grey_scan_are_no_false_colour(slices):
    grey = Image.fromarray(slices[0])
    assert intensities_of(ImageOps.colorize(grey, "black", "orange")) is None
    marked = grey.convert("RGB")
    for row, colour in enumerate(("red", "lime", "blue")):
        ImageDraw.Draw(marked).line([0, 150 + 40 * row, 512, 150 + 40 * row], colour, 16)
    assert intensities_of(marked) is None
