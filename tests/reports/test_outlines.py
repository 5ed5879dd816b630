"""An error report can show each case's outline."""

import base64
import io

import numpy as np
import pytest
from phantoms import MIDDLE, GreyOutliner, Phantom, as_picture, dome, raster
from PIL import Image, ImageColor

from octreview.domain.outline import Lesion, Outline, OutlineOutcome
from octreview.domain.scan import Scan
from octreview.imaging.crop import Box
from octreview.reports.colours import LINE_COLOURS
from octreview.reports.pictures import picture
from octreview.scans.folder import Reading

OUTLINE = Phantom(lesions={Lesion.SRF: dome(MIDDLE, 1, 200)}).outline(raster(1, height=0)[0])


def drawn(reading):
    content = base64.b64decode(picture(reading, padded=False, outline=OUTLINE).address.partition(",")[2])
    return np.asarray(Image.open(io.BytesIO(content))).astype(int)


def test_lines_and_lesions_are_drawn_in_their_colours_on_the_panel_alone():
    shown = drawn(Reading(Scan("a.png"), pixels=as_picture(OUTLINE), crop=Box(40, 50, 200, 190)))
    scale = 500 / 140
    assert shown.shape[:2] == (500, round(160 * scale))
    assert shown[round(120.5 * scale), 20] == pytest.approx(ImageColor.getrgb(LINE_COLOURS["bm"]), abs=40)
    red, green, _ = shown[round(100 * scale), round(80 * scale)]
    assert green > red + 40


def test_what_is_blanked_on_the_scan_is_blanked_in_its_outline(monkeypatch):
    monkeypatch.setattr("octreview.reports.pictures.identifying_pixels", lambda pixels, panel: pixels >= 0)
    assert drawn(Reading(Scan("a.png"), pixels=as_picture(OUTLINE))).max() == 0


class FirstOnly(GreyOutliner):
    def predict(self, folder, scans):
        outcome = OutlineOutcome(scans[0], declined="unfamiliar")
        if not self.outlined:
            height, width = folder.read(scans[0]).pixels.shape
            lines = np.full((3, width), 99, np.float32)
            outline = Outline(lines, np.ones((height, width), np.uint8), (0, width), in_doubt=True)
            outcome = OutlineOutcome(scans[0], outline=outline)
        self.outlined += scans
        return [outcome]


def test_the_command_adds_outlines_with_a_legend_to_a_report_that_has_pictures(octreview, scans, tmp_path, monkeypatch):
    monkeypatch.setattr("octreview.inference.outliner.Outliner", FirstOnly)
    monkeypatch.setattr("octreview.models.saved.SavedModel.open_segmenter", lambda name: name)
    (scans / "labels.csv").write_text("file,label\n" + "".join(f"{path.name},CNV\n" for path in scans.glob("NORMAL/*")))
    options = ("--errors", "all", "--model", "moe", "--model", "moe", "--outlines")
    octreview("report", scans, "--out", tmp_path / "r.html", *options)
    page = (tmp_path / "r.html").read_text("utf-8")
    assert page.count("Outlined by a model") == page.count("intraretinal fluid") == page.count("in doubt") == 1
    assert "gives this scan no outline" in page
    assert "subretinal fluid" not in page
    assert ".pdf or .html" in octreview("report", scans, "--out", tmp_path / "r.csv", *options, fails=True)
