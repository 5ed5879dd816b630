"""Draws what stands beside the B-scans on a scanner's printout: fundus images, maps, graphs, tables and text."""

import string
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont, ImageOps

from octreview.imaging.drawn.non_scans import non_scan
from octreview.imaging.false_colour import SCALES, colours_of

SIDE = 256
NON_SCAN_KINDS, FUNDUS_KIND = 9, 7  # `non_scan` goes through its kinds by the seed
LINE_COLOURS = ("lime", "green", "cyan", "magenta", "red", "yellow", "blue", "white", "black", "orange")
NORMATIVE_COLOURS = ("#40d040", "#40d040", "#ffff40", "#ff4040", "#ffc0c0", "white")
CHARACTERS = list(string.ascii_letters + string.digits * 2 + " " * 12)


@cache
def font_of(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def coloured(grey: Image.Image, colours: NDArray) -> Image.Image:
    image = grey.copy()
    image.putpalette(colours.astype(np.uint8).tobytes())
    return image.convert("RGB")


class PartDrawer:
    """A seeded source of parts. All but fundus images are RGBA, so that the page shows through."""

    def __init__(self, photographs: Sequence[Image.Image], random: Generator) -> None:
        self.photographs = photographs  # of the fundus
        self.random = random

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def pick(self, choices: Sequence):  # noqa: ANN201 (whatever the choices are)
        return choices[self.random.integers(len(choices))]

    def words(self, length: int) -> str:
        return "".join(self.random.choice(CHARACTERS, length))

    def rainbow(self) -> NDArray:
        """Returns a false-colour scale, bent and tinted as another maker's may be."""
        levels = 255 * np.linspace(0, 1, 256) ** self.random.uniform(0.7, 1.4)
        return colours_of(self.pick(list(SCALES)))[levels.astype(int)] * self.random.uniform(0.8, 1, 3)

    def fundus(self) -> Image.Image:
        image = self._bare_fundus()
        draw = ImageDraw.Draw(image)
        margin = int(self.random.integers(0, 80))
        if self.chance(0.35):
            colour, width = self.pick(LINE_COLOURS), self.pick([1, 1, 2])
            for row in np.linspace(margin, SIDE - margin, self.pick([1, 5, 7, 19, 25, 31, 49])):
                draw.line([margin, row, SIDE - margin, row], colour, width)
        elif self.chance(0.3):
            side = SIDE - 2 * max(margin, 25)
            overlay = self._heights().resize((side, side))
            overlay.putalpha(int(self.random.integers(90, 256)))
            image.paste(overlay, ((SIDE - side) // 2,) * 2, overlay)
        for _ in range(self.random.integers(3)):
            offset = self.random.uniform(-1, 1, 2) * self.pick([(120, 0), (0, 120), (100, 100)])
            draw.line([*(SIDE / 2 - offset), *(SIDE / 2 + offset)], self.pick(LINE_COLOURS), self.pick([1, 2]))
        if self.chance(0.2):
            self._etdrs_grid(draw, self.random.uniform(40, 120), self.pick(LINE_COLOURS))
        if self.chance(0.2):
            draw.rectangle([margin, margin, SIDE - margin, SIDE - margin], outline=self.pick(LINE_COLOURS))
        return image

    def _bare_fundus(self) -> Image.Image:
        if self.chance(0.5):
            photograph = self.pick(self.photographs).rotate(self.random.uniform(0, 360))
            side = photograph.width * self.pick([1, *self.random.uniform(0.25, 0.7, 4)])
            left, top = (photograph.width - side) * self.random.uniform(0.25, 0.75, 2)
            photograph = photograph.resize((SIDE, SIDE), box=(left, top, left + side, top + side))
            if self.chance(0.25):
                return photograph
            grey = ImageOps.autocontrast(photograph.getchannel(self.pick("GGR")), self.random.uniform(0, 1))
        else:
            grey = Image.fromarray(non_scan(NON_SCAN_KINDS * int(self.random.integers(10**6)) + FUNDUS_KIND))
        values = 255 * (np.asarray(grey) / 255) ** self.random.uniform(0.6, 1.8)
        rows, columns = np.indices(values.shape) / SIDE - self.random.uniform(0.3, 0.7, (2, 1, 1))
        values *= np.exp(-self.random.uniform(0, 5) * (rows**2 + columns**2)) * self.random.uniform(0.2, 1.3)
        values *= 1 + self.random.uniform(0, 0.15) * self.random.standard_normal(values.shape)
        if self.chance(0.2):  # an en-face view has a stripe for each slice
            values *= 1 + 0.08 * self.random.standard_normal((SIDE, 1))
        tint = (1.3, 0.7, 0.35) if self.chance(0.12) else (1, 1, 1)
        return Image.fromarray((values[..., None] * tint).clip(0, 255).astype(np.uint8))

    def other(self) -> Image.Image:
        """Returns a part that is neither a B-scan nor a fundus image."""
        kinds = (self._map, self._map, self._zones, self._surface, self._graph, self._graph, self._table, self._bar)
        return self.pick([*kinds, self.non_scan])().convert("RGBA")

    def non_scan(self) -> Image.Image:
        kind = self.pick([kind for kind in range(NON_SCAN_KINDS) if kind != FUNDUS_KIND])
        grey = Image.fromarray(non_scan(NON_SCAN_KINDS * int(self.random.integers(10**6)) + kind))
        if self.chance(0.6):
            return grey.convert("RGB")
        dark, middle, light = (tuple(self.random.integers(low, low + 130, 3)) for low in (0, 60, 125))
        return ImageOps.colorize(grey, dark, light, middle)

    def text(self) -> Image.Image:
        """Returns the mask of a paragraph."""
        mask = Image.new("L", (3 * SIDE, 2 * SIDE))
        size = int(self.random.integers(7, 20))
        for row in range(0, mask.height, int(size * self.random.uniform(1.2, 3))):
            line = self.words(int(self.random.integers(5, 1400 // size)))
            ImageDraw.Draw(mask).text((0, row), line, 255, font_of(size))
        return mask

    def _heights(self) -> Image.Image:
        cells = int(self.random.integers(3, 14))
        bumps = Image.fromarray(self.random.standard_normal((cells, cells), np.float32))
        values = np.asarray(bumps.resize((SIDE, SIDE), Image.Resampling.BICUBIC)) * self.random.uniform(3, 45)
        radius = np.hypot(*(np.indices((SIDE, SIDE)) / SIDE - 0.5))
        values = values + self.random.uniform(70, 150) + self.random.uniform(0, 90) * np.exp(-((radius / 0.3) ** 2))
        values += self.random.uniform(-130, 80) * np.exp(-((radius / 0.08) ** 2))
        grey = Image.fromarray(values.clip(0, 255).astype(np.uint8))
        return coloured(grey, self.rainbow()) if self.chance(0.85) else grey.convert("RGB")

    def _map(self) -> Image.Image:
        image = self._heights()
        if self.chance(0.5):
            self._etdrs_grid(ImageDraw.Draw(image), self.random.uniform(70, 127), self.pick(["black", "white"]))
        if self.chance(0.35):
            disc = Image.new("L", image.size)
            ImageDraw.Draw(disc).ellipse([0, 0, SIDE, SIDE], 255)
            return Image.composite(image.convert("RGBA"), self._ground(), disc)
        return image

    def _ground(self) -> Image.Image:
        return Image.new("RGBA", (SIDE, SIDE), self.pick([(0, 0, 0, 0), (0, 0, 0, 0), "black", "white", "#d0d0d0"]))

    def _etdrs_grid(self, draw: ImageDraw.ImageDraw, radius: float, colour: str) -> None:
        for share in (1, 1 / 2, 1 / 6):
            draw.circle((SIDE / 2, SIDE / 2), radius * share, outline=colour, width=2)
        for direction in np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)]) * radius / 2**0.5:
            draw.line([*(SIDE / 2 + direction / 6), *(SIDE / 2 + direction)], colour, 2)
            place = SIDE / 2 + np.array([direction.sum(), direction[0] - direction[1]]) / 1.9
            draw.text(tuple(place), str(self.random.integers(180, 500)), colour, font_of(16), "mm")

    def _zones(self) -> Image.Image:
        image = self._ground()
        draw = ImageDraw.Draw(image)
        for inset in (4, 66):
            for angle in range(45, 405, 90):
                draw.pieslice(
                    [inset, inset, SIDE - inset, SIDE - inset], angle, angle + 90, self.pick(NORMATIVE_COLOURS)
                )
        self._etdrs_grid(draw, 124, "black")
        return image

    def _surface(self) -> Image.Image:
        """Draws a layer's surface in perspective, which is a bright band on black as a retina is."""
        rise, shear = self.random.uniform(1.8, 4), self.random.uniform(-0.6, 0.6)
        tilt = self.random.uniform(-0.5, 0.5)
        matrix = (1.3, shear, -SIDE * (0.15 + shear / 2), tilt, rise, SIDE * (1 - rise - tilt) / 2)
        surface = self._heights().convert("RGBA").transform((SIDE, SIDE), Image.Transform.AFFINE, matrix)
        return Image.alpha_composite(self._ground(), surface)

    def _graph(self) -> Image.Image:
        """Draws a profile of thickness, over the bands of its normal range or filled."""
        image = self._ground()
        draw = ImageDraw.Draw(image)
        across = np.linspace(0, SIDE, 40)
        phase = across / SIDE * self.random.uniform(4, 14) + self.random.uniform(0, 6)
        profile = self.random.uniform(90, 170) + self.random.uniform(8, 45) * np.cos(phase)
        fills = self.pick([[], ["grey"], ["#c0c0c0"], ["#40d040", "#ffff40", "#ff4040"], ["#40d040", "white"]])
        for share, fill in zip((1.3, 0.7, 0.55), fills, strict=False):
            outline = np.column_stack([across, SIDE - share * profile]).ravel().tolist()
            draw.polygon([*outline, SIDE, SIDE, 0, SIDE], fill)
        for place in range(0, SIDE, self.pick([25, 51, 255])):
            draw.line([0, place, SIDE, place], "grey")
            draw.line([place, 0, place, SIDE], "grey")
        for _ in range(self.random.integers(1, 3)):
            line = np.column_stack([across, SIDE - profile + self.random.normal(0, 5, 40)])
            draw.line(line.ravel().tolist(), self.pick(["black", "black", *LINE_COLOURS]), 2)
        return image

    def _table(self) -> Image.Image:
        image = self._ground()
        draw = ImageDraw.Draw(image)
        width, height = SIDE // self.random.integers(1, 5), SIDE // self.random.integers(2, 12)
        fills = self.pick([[None], NORMATIVE_COLOURS, [None, "#c0c0c0"], ["#304070", "#202020"]])
        for top in range(0, SIDE - height + 1, height):
            for left in range(0, SIDE - width + 1, width):
                draw.rectangle([left, top, left + width - 1, top + height - 1], self.pick(fills), "#505050")
                draw.text((left + 4, top + 3), self.words(width // 10), self.pick(["black", "grey"]), font_of(14))
        return image

    def _bar(self) -> Image.Image:
        """Draws a colour scale, or the plain bar of a heading."""
        bar = coloured(Image.linear_gradient("L"), self.rainbow())
        if self.chance(0.4):
            bar = Image.new("RGB", bar.size, tuple(self.random.integers(0, self.pick([40, 256]), 3)))
        image = Image.new("RGBA", (SIDE, SIDE))
        image.paste(bar.resize((self.pick([16, 30, 60, SIDE]), SIDE)))
        return image.rotate(self.pick([0, 90, 180, 270]))
