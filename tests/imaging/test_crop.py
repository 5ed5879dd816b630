import numpy as np
import pytest
from PIL import Image, ImageDraw

from octreview.imaging.crop import find_bscan
from octreview.imaging.drawn.synthetic import synthetic_scan


@pytest.mark.parametrize("fundus", [0, 496])
@pytest.mark.parametrize(("paper", "ink"), [(0, 255), (255, 0)])
def test_an_export_loses_its_text_and_fundus_and_keeps_its_retina(tmp_path, fundus, paper, ink):
    scan = np.array(Image.fromarray(synthetic_scan("DRUSEN", 1)).resize((768, 496)))
    page = np.full((636, 768 + fundus), paper, np.uint8)
    page[40:536, :fundus] = np.random.default_rng(0).normal(130, 10, (496, fundus))
    page[40:536, fundus:] = scan
    image = Image.fromarray(page)
    for top in (8, 550, 580):
        ImageDraw.Draw(image).text((fundus + 10, top), "Doe, Jane  1950-02-03  OD", ink, font_size=18)
    image.save(tmp_path / "export.jpg", quality=85)
    rows, columns = find_bscan(np.array(Image.open(tmp_path / "export.jpg"))).slices
    assert 28 <= rows.start <= 100 and 450 <= rows.stop <= 554
    assert fundus <= columns.start <= fundus + 12 and columns.stop == page.shape[1]


def test_no_real_retina_is_cut(shared):
    for path in sorted((shared / "data" / "kermany").glob("*/*.jpeg"))[::3]:
        pixels = np.array(Image.open(path).convert("L"))
        rows, columns = find_bscan(pixels).slices
        brightest = np.where(pixels > 245, 0, pixels).mean(1).argmax()
        assert rows.start <= brightest < rows.stop and columns == slice(0, pixels.shape[1]), path.name


def test_a_vessels_shadow_in_a_tight_crop_is_not_taken_for_a_fundus_image():
    strip = synthetic_scan("NORMAL", 1)[150:320].copy()
    strip[:, 160:172] //= 4
    assert find_bscan(strip).slices[1] == slice(0, 512)
