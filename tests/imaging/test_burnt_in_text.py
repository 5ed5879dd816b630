import base64
import io
import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image, ImageDraw, ImageOps

from octreview.domain.classes import DEFAULT_CLASSES
from octreview.imaging import text_detector
from octreview.imaging.burnt_in_text import identifying_pixels, text_pixels
from octreview.imaging.crop import Box, find_bscan
from octreview.imaging.drawn.distortions import CHANGES, distorted
from octreview.imaging.drawn.synthetic import synthetic_scan
from octreview.reports.pictures import picture

NAME = "Example, Patient"
SCAN = synthetic_scan("DRUSEN", 1)
RPE_ROW = int(SCAN.mean(axis=1).argmax())


def written(pixels, corner, size=18, ink=255):
    """Returns the picture with the name on it, and a mask of the letters. The detector has not learned this font."""
    letters = Image.new("L", pixels.shape[::-1])
    ImageDraw.Draw(letters).text(corner, NAME, 255, font_size=size)
    image = Image.fromarray(pixels).copy()
    image.paste(ink, mask=letters)
    return np.asarray(image), np.asarray(letters) > 0


def as_jpeg(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=50)
    return np.asarray(Image.open(file))


def reported(pixels):
    address = picture(SimpleNamespace(pixels=pixels, crop=None), padded=False).address
    return Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2]))).convert("L")


def ocr(image):
    file = io.BytesIO()
    ImageOps.invert(image).point(lambda level: 255 if level > 90 else 0).save(file, "PNG")
    command = ["tesseract", "-", "-", "--psm", "11"]
    return subprocess.run(command, input=file.getvalue(), capture_output=True, check=True).stdout.decode()


@pytest.mark.parametrize("size", [10, 18, 32, 60])
@pytest.mark.parametrize(
    ("row", "ink"),
    [(8, 255), (60, 110), (RPE_ROW - 50, 255), (RPE_ROW - 15, 0), (RPE_ROW + 60, 200)],
    ids=["at the top", "grey in the vitreous", "on the retina", "black on the retina", "in the choroid"],
)
def test_a_name_on_the_scan_is_blanked_and_little_else(row, ink, size):
    pixels, letters = written(SCAN, (20, row), size, ink)
    mask = identifying_pixels(as_jpeg(pixels))
    assert mask[letters].all()
    rows = np.flatnonzero(letters.any(axis=1))
    assert not mask[: max(0, rows[0] - 30)].any() and not mask[rows[-1] + 30 :].any()


@pytest.mark.parametrize(("paper", "ink"), [(0, 255), (255, 0), (200, 130)])
@pytest.mark.parametrize("corner", [(20, 10), (530, 200), (20, 545)], ids=["header", "side", "footer"])
def test_a_name_beside_the_scan_is_blanked_and_the_retina_stays(corner, paper, ink):
    pixels, letters = written(np.pad(SCAN, ((40, 40), (0, 200)), constant_values=paper), corner, ink=ink)
    mask = identifying_pixels(pixels)
    assert mask[letters].all() and not mask[100:480, :490].any()


def test_a_name_that_runs_up_the_side_is_blanked():
    pixels, letters = written(SCAN.T.copy(), (20, 4))
    assert identifying_pixels(pixels.T[::-1].copy())[letters.T[::-1]].all()


def test_a_name_on_a_large_export_is_blanked():
    pixels, letters = written(np.asarray(Image.fromarray(SCAN).resize((1500, 1100))), (30, 40), size=170)
    assert identifying_pixels(pixels)[letters].all()


def test_the_users_crop_is_the_panel_even_where_it_cuts_a_name():
    pixels, letters = written(SCAN, (20, 90))
    crop = Box(140, 100, 400, 350)
    mask = identifying_pixels(pixels, crop)
    assert mask[letters].all() and not mask[130:350, 140:400].any()
    mask[crop.slices] = True
    assert mask.all()


def test_the_tip_of_a_steep_retina_is_shown_though_a_header_is_not():
    page, letters = written(np.pad(SCAN[150:], ((90, 0), (0, 0))), (20, 4))
    page = page.copy()
    page[50:90, -8:] = 160
    assert find_bscan(page).top > 50
    mask = identifying_pixels(page)
    assert mask[letters].all() and mask[:30].all() and not mask[50:].any()


@pytest.mark.parametrize("label", DEFAULT_CLASSES)
def test_no_lesion_is_taken_for_letters(label):
    scan = synthetic_scan(label, 2)
    for change in ("Unchanged", "Heavy speckle", "Black on white", "White wedges", "Half size, coarse JPEG"):
        assert not text_pixels(distorted(scan, CHANGES[change], 0)).any(), change


def test_the_icon_of_a_scans_direction_does_not_cost_the_retina_under_it():
    image = Image.fromarray(SCAN).copy()
    draw = ImageDraw.Draw(image)
    draw.rectangle((30, RPE_ROW - 32, 94, RPE_ROW + 32), outline=255)
    draw.line((30, RPE_ROW, 94, RPE_ROW), 255)
    for letter, (x, y) in {"N": (20, 0), "T": (104, 0), "S": (62, -42), "I": (62, 42)}.items():
        draw.text((x, RPE_ROW + y), letter, 255, anchor="mm", font_size=13)
    assert not text_pixels(np.asarray(image)).any()


def test_a_real_row_of_cysts_is_not_taken_for_a_word(shared):
    assert not text_pixels(np.asarray(Image.open(shared / "data/layers/images/063.png").convert("L"))).any()


def test_nothing_is_blanked_on_real_scans(shared):
    for folder in ("kermany-more/DME", "kermany-more/DRUSEN", "octdl/AMD", "check/cirrus/DME", "check/duke/images"):
        for path in sorted((shared / "data" / folder).iterdir())[:6]:
            pixels = np.asarray(Image.open(path).convert("L"))
            assert not identifying_pixels(pixels)[find_bscan(pixels).slices].any(), path.name


@pytest.mark.skipif(not shutil.which("tesseract"), reason="needs the program tesseract")
def test_ocr_reads_no_name_in_a_reports_picture(monkeypatch):
    monkeypatch.setenv("OMP_THREAD_LIMIT", "1")
    page = np.pad(SCAN, ((0, 0), (0, 250)))
    for corner in ((10, 8), (540, 40), (150, 420)):
        page, _ = written(page, corner, size=24)
    assert ocr(Image.fromarray(page)).count("Patient") == 3
    text = ocr(reported(page))
    assert "Exam" not in text and "tient" not in text


def test_a_picture_scored_in_bands_gets_the_same_scores(monkeypatch):
    pixels, _ = written(SCAN, (20, 185))
    whole = text_detector.text_logits(pixels)
    monkeypatch.setattr(text_detector, "BAND_PIXELS", 1)
    np.testing.assert_allclose(text_detector.text_logits(pixels), whole, atol=1e-3)


@settings(deadline=None, max_examples=40)
@given(arrays(np.uint8, st.tuples(st.integers(1, 60), st.integers(1, 120))))
def test_any_picture_gets_a_mask_of_its_own_size(pixels):
    assert identifying_pixels(pixels).shape == pixels.shape


def test_blanking_loads_no_torch():
    code = """
import sys, numpy
from octreview.imaging.burnt_in_text import identifying_pixels
identifying_pixels(numpy.zeros((64, 64), "uint8"))
print("torch" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"
