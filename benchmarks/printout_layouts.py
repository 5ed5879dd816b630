"""Composes pages in the manner of scanners' printouts and exports. The panel detector has learned none of them."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from octreview.imaging.crop import Box
from octreview.imaging.panels import Panel

# Not among the scales that the product knows.
RAINBOW = [
    (0, 0, 0),
    (10, 10, 110),
    (0, 120, 130),
    (20, 200, 20),
    (200, 235, 0),
    (255, 130, 0),
    (230, 0, 0),
    (255, 235, 235),
]
# Each part is its kind and its left, top, width and height in hundredths of the page's width.
LAYOUTS = {
    "Cirrus macular cube": (
        (1275, 1650),
        "overlay 5 22 38 38, scale 44 22 2 38, zones 52 22 26 26, fundus 80 24 16 16, scan 5 64 42 28, scan 5 94 42 28,"
        "surface 55 54 36 17, surface 55 73 36 17, surface 55 92 36 17, table 52 112 43 10",
    ),
    "Cirrus 5-line raster": (
        (1275, 1650),
        "raster 5 22 27 21, scan 38 20 27 18, scan 67 20 27 18, scan 38 39 27 18, scan 67 39 27 18, scan 5 60 89 59",
    ),
    "Cirrus, both eyes": (
        (1700, 2200),
        "overlay 4 22 28 28, overlay 68 22 28 28, fundus 35 24 14 14, fundus 51 24 14 14, zones 6 54 22 22,"
        "zones 72 54 22 22, table 34 58 32 14, scan 4 86 44 29, scan 52 86 44 29",
    ),
    "Topcon 3D macula": (
        (1754, 1240),
        "scan 3 12 44 27, photograph 50 12 27 27, map 79 12 18 18, scan 3 42 30 22, zones 36 44 18 18,"
        "surface 57 44 19 18, surface 78 44 19 18",
    ),
    "Topcon radial": (
        (1754, 1240),
        "photograph 2 13 22 22, map 2 40 22 22,"
        + ",".join(f"scan {26 + 18.2 * (n % 4)} {13 + 17.5 * (n // 4)} 17.5 15.5" for n in range(12)),
    ),
    "Spectralis thickness map": (
        (1240, 1754),
        "overlay 8 26 40 40, scale 50 26 2 40, zones 60 30 30 30, scan 8 72 84 30, graph 8 105 84 22",
    ),
    "Spectralis overview": (
        (1240, 1754),
        ",".join(f"raster 8 {24 + 36 * n} 32 32, scan 40 {24 + 36 * n} 52 32" for n in range(3)),
    ),
    "Spectralis export": ((1264, 596), "raster 0 0 39.24 39.24, scan 39.24 0 60.76 39.24"),
    "Optovue retina map": (
        (1600, 1130),
        "fundus 2 10 20 20, table 2 33 20 30, scan 25 10 46 19, overlay 31 31 34 34,"
        "sideways 74 20 18 45, scale 95 20 2 45",
    ),
    "Optovue cross line": ((1600, 1130), "raster 2 10 20 20, scan 25 9 72 28, scan 25 38 72 28"),
    "Viewer's screen": (
        (1920, 1080),
        "table 0 5 14 48, raster 15 8 28 28, scan 43.5 8 55 30, map 15 38 16 16, graph 43.5 40 55 13",
    ),
    "No B-scan": (
        (1275, 1650),
        "overlay 5 22 40 40, fundus 55 22 40 40, zones 8 66 26 26, map 55 66 26 26,graph 5 97 45 22, table 55 97 40 22",
    ),
}
# The layouts above showed what the detector and its rules got wrong. These have only ever been measured on.
TEST_LAYOUTS = {
    "Cirrus macular change": (
        (1275, 1650),
        "overlay 4 24 27 27, overlay 36 24 27 27, map 68 24 27 27, zones 8 54 19 19, zones 40 54 19 19,"
        "scan 4 80 44 29, scan 52 80 44 29, table 4 113 92 8",
    ),
    "Cirrus disc, both eyes": (
        (1700, 2200),
        "map 5 18 22 22, map 73 18 22 22, table 33 18 34 20, fundus 5 44 22 22, fundus 73 44 22 22, graph 33 44 34 16,"
        "graph 33 64 34 16, scan 5 70 22 15, scan 73 70 22 15, scan 5 89 22 15, scan 73 89 22 15, zones 42 86 16 16",
    ),
    "Spectralis follow-up": (
        (1754, 1240),
        "raster 4 10 24 24, scan 28.3 10 40 24, graph 71 10 26 24, raster 4 39 24 24, scan 28.3 39 40 24,"
        "map 72 39 24 24",
    ),
    "Topcon five lines": (
        (1240, 1754),
        "photograph 5 16 30 30, scan 38 16 57 30,"
        + ",".join(f"scan {5 + 45.5 * (n % 2)} {52 + 29 * (n // 2)} 44.5 27" for n in range(4)),
    ),
    "Nidek macula map": (
        (1240, 1754),
        "overlay 5 18 44 44, sideways 51 18 24 44, zones 78 18 19 19, scan 5 65 44 24, map 55 66 22 22,"
        "surface 5 96 40 26, table 52 96 44 24",
    ),
    "Optovue, both eyes": (
        (1600, 1130),
        "scan 2 9 46 16, scan 52 9 46 16, scan 2 26.5 46 16, scan 52 26.5 46 16, overlay 2 45 22 22, zones 26 46 20 20,"
        "zones 54 46 20 20, overlay 76 45 22 22",
    ),
}
WITH_LINES = (
    "Cirrus macular cube",
    "Spectralis thickness map",
    "Topcon 3D macula",
    "Cirrus macular change",
    "Nidek macula map",
)
ON_BLACK = ("Spectralis export", "Viewer's screen")


class Printout(NamedTuple):
    picture: Image.Image
    panels: list[Panel]
    scans: list[Image.Image]  # the originals


def in_false_colour(grey: Image.Image) -> Image.Image:
    channels = [np.interp(grey, np.linspace(0, 255, len(RAINBOW)), levels) for levels in np.array(RAINBOW).T]
    return Image.fromarray(np.stack(channels, -1).astype(np.uint8))


@dataclass
class Printer:
    scans: Sequence[Image.Image]
    fundi: Sequence[Image.Image]
    random: Generator
    _style: str = field(init=False, default="grey")

    def printout(self, layout: str, style: str) -> Printout:
        """`style` is grey, false colour, black on white or paper."""
        self._style = style
        size, parts = (LAYOUTS | TEST_LAYOUTS)[layout]
        paper, ink = ("black", "white") if layout in ON_BLACK else ("white", "black")
        page = Image.new("RGB", size, paper)
        draw = ImageDraw.Draw(page)
        header = "Name: EXAMPLE, PATIENT      ID: 0123456      Exam date: 14/03/2026\nDOB: 01/02/1950"
        draw.text((60, 520 if layout == "Spectralis export" else 20), header, ink, font_size=size[0] // 60)
        panels, scans = [], []
        for part in parts.split(","):
            kind, *numbers = part.split()
            left, top, width, height = (round(float(number) * size[0] / 100) for number in numbers)
            box = Box(left, top, left + width, top + height)
            if kind in ("scan", "sideways"):
                scans.append(self.scans[self.random.integers(len(self.scans))])
                panels.append(Panel(box, turns=int(kind == "sideways")))
                page.paste(self._bscan(scans[-1], panels[-1], layout), box[:2])
            else:
                page.paste(self._part(kind).resize(box.size), box[:2])
            draw.text((left, top - 15), f"{kind} {top}", ink, font_size=12)
        return Printout(self._saved(page), panels, scans)

    def _bscan(self, scan: Image.Image, panel: Panel, layout: str) -> Image.Image:
        if self._style == "false colour":
            image = in_false_colour(scan)
        elif self._style == "black on white":
            image = ImageOps.invert(scan).convert("RGB")
        else:
            image = scan.convert("RGB")
        image = image.rotate(-90 * panel.turns, expand=True).resize(panel.box.size, Image.Resampling.BICUBIC)
        draw = ImageDraw.Draw(image)
        if layout in WITH_LINES:
            smooth = np.asarray(scan.resize((32, image.height), Image.Resampling.BOX).filter(ImageFilter.BoxBlur(2)))
            columns = np.linspace(0, image.width, 32)
            for rows, colour in (((smooth > 0.6 * smooth.max(0)).argmax(0), "red"), (smooth.argmax(0) + 4, "blue")):
                draw.line(np.column_stack([columns, rows]).ravel().tolist(), colour, 2)
            draw.line([image.width / 2, 0, image.width / 2, image.height], "lime")
        if layout != "Spectralis export":
            colour = "cyan" if layout.startswith("Cirrus") else "black"
            draw.rectangle([0, 0, image.width - 1, image.height - 1], outline=colour, width=2)
        return image

    def _part(self, kind: str) -> Image.Image:
        fundus = self.fundi[self.random.integers(len(self.fundi))].resize((400, 400))
        rows, columns = np.mgrid[-1:1:400j, -1:1:400j]
        radius = np.hypot(rows, columns)
        heights = (
            110 + 70 * np.exp(-((radius - 0.4) ** 2) / 0.08) + 20 * np.sin(3 * columns + self.random.uniform(0, 6))
        )
        thickness = in_false_colour(Image.fromarray(heights.astype(np.uint8)))
        image = Image.new("RGB", (400, 400), "white")
        draw = ImageDraw.Draw(image)
        if kind in ("fundus", "raster", "overlay"):
            image.paste(fundus)
        if kind == "raster":
            for row in range(120, 281, 20):
                draw.line([60, row, 340, row], "lime", 2)
        elif kind == "overlay":
            image.paste(thickness.resize((280, 280)), (60, 60), Image.new("L", (280, 280), 170))
        elif kind == "photograph":
            image.paste(ImageOps.colorize(fundus, "#300800", "#ffe090", "#c05020"))
            image.paste("black", mask=Image.fromarray(radius > 1))
        elif kind == "map":
            image.paste(thickness)
        elif kind == "scale":
            image.paste(in_false_colour(Image.linear_gradient("L")).resize(image.size))
        elif kind == "surface":
            image.paste(thickness.rotate(35, expand=True).resize((400, 300)), (0, 50))
        elif kind == "zones":
            for size, fill in ((198, "lightgreen"), (100, "pink"), (33, "yellow")):
                draw.circle((200, 200), size, fill, "black", 2)
                draw.text((185, 205 - size), "312", "black", font_size=20)
        elif kind == "graph":
            profile = np.column_stack([np.arange(400), 400 - 1.4 * heights[200]]).ravel().tolist()
            draw.polygon([*profile, 400, 400, 0, 400], "darkgrey", "black")
        elif kind == "table":
            for row in range(0, 400, 80):
                draw.rectangle([0, row, 399, row + 79], "lightgreen" if row % 160 else None, "black")
                draw.text((10, row + 25), "ILM - RPE    254    10.1", "black", font_size=26)
        return image

    def _saved(self, page: Image.Image) -> Image.Image:
        if self._style == "paper":
            page = page.rotate(self.random.uniform(-0.7, 0.7), Image.Resampling.BILINEAR, fillcolor="white")
            values = 25 + 0.84 * np.asarray(page.convert("L").filter(ImageFilter.GaussianBlur(0.9)), np.float32)
            values += 5 * self.random.standard_normal(values.shape, np.float32)
            page = Image.fromarray(values.clip(0, 255).astype(np.uint8))
        file = io.BytesIO()
        page.save(file, "JPEG", quality=int(self.random.integers(60, 93)))
        return Image.open(file)
