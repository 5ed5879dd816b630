"""Draws the text detector's training patches: pieces of B-scans, changed as scanners and exports do, with text."""

import io
import string
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps
from scipy.ndimage import gaussian_filter

from octreview.imaging.depth import Pixels
from octreview.imaging.text_detector import CELL

HEIGHT, WIDTH = 96, 160
FONT_SIZES = (7, 44)  # pixels; larger text is found in a reduced copy of the picture
LINES, ICONS, GRAINS = 20_000, 1500, 24  # drawn once and used many times
FAINTEST = 14  # grey levels between a stroke and an even ground, under which the stroke need not be found
LATIN = "aaaeeeiiioouunnrrssttllmm" + string.ascii_lowercase * 2 + "éüñåç"
ALPHABETS = (LATIN,) * 14 + ("абвгдежзиклмнопрстуфхчшыя", "αβγδεζηθικλμνξοπρστφχψω")
HAN_AND_HANGUL = "".join(map(chr, [*range(0x4E00, 0x9FA0), *range(0xAC00, 0xBC00)]))


class Line(NamedTuple):
    """One line of text as two masks of one size."""

    letters: Image.Image
    outline: Image.Image


class Patch(NamedTuple):
    """A training example. `target` and `counted` have a value for each cell."""

    pixels: Pixels
    target: NDArray[np.bool_]
    counted: NDArray[np.bool_]


class Place(NamedTuple):
    """A point of a clean scan that the detector took for text, and the zoom at which it did."""

    scan: Image.Image
    zoom: float
    x: int
    y: int


class PatchDrawer:
    """An endless, seeded source of patches."""

    def __init__(self, scan_sets: Sequence[list[Image.Image]], fonts: Sequence[Path], random: Generator) -> None:
        self.scan_sets = scan_sets
        self.random = random
        self.hard_places: list[Place] = []
        self.lines = [self._line(fonts[index % len(fonts)]) for index in range(LINES)]
        self.icons = [self._icon(fonts[index % len(fonts)]) for index in range(ICONS)]
        self.grains = [self._grain() for _ in range(GRAINS)]

    def patch(self) -> Patch:
        image = self._ground()
        target = np.zeros((HEIGHT, WIDTH), bool)
        unsure = np.zeros((HEIGHT, WIDTH), bool)
        for _ in range(self.random.choice([0, 0, 1, 1, 2, 3, 4])):
            self._write(image, target, unsure)
        in_text = _cell_means(target)
        counted = (_cell_means(unsure) < 0.5) & ((in_text == 0) | (in_text >= 0.5))
        return Patch(np.asarray(self._degraded(image)), in_text >= 0.5, counted)

    def _chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def _log_uniform(self, low: float, high: float) -> float:
        return low * (high / low) ** self.random.random()

    def _word(self, alphabet: str) -> str:
        if self._chance(0.2):
            alphabet = string.digits * 3 + "./-:"
        word = "".join(
            alphabet[index] for index in self.random.integers(len(alphabet), size=self.random.integers(2, 9))
        )
        return self.random.choice([word.upper(), word.upper(), word.title(), word.title(), word])

    def _line(self, font_file: Path) -> Line:
        font = ImageFont.truetype(
            font_file, round(self._log_uniform(*FONT_SIZES)), layout_engine=ImageFont.Layout.BASIC
        )
        alphabet = self.random.choice(ALPHABETS)
        if _has_glyph(font, HAN_AND_HANGUL[0]) and self._chance(0.8):
            alphabet = HAN_AND_HANGUL
        elif not _has_glyph(font, alphabet[0]):
            alphabet = LATIN
        separator = self.random.choice([" ", " ", ", ", "^", "_", ". "])
        text = separator.join(self._word(alphabet) for _ in range(self.random.integers(1, 4)))

        left, top, right, bottom = font.getbbox(text)
        letters = Image.new("L", (int(right - left) + 2, int(bottom - top) + 2))
        draw = ImageDraw.Draw(letters)
        if self._chance(0.2):
            draw.fontmode = "1"
        draw.text((1 - left, 1 - top), text, 255, font)
        if self._chance(0.4):
            scale = self._log_uniform(max(0.5, 5.5 / font.size), 1.2)
            size = [max(3, round(side * scale * self._log_uniform(0.85, 1.2))) for side in letters.size]
            letters = letters.resize(size, Image.Resampling.BICUBIC)
        if self._chance(0.08):
            letters = letters.rotate(self.random.choice([90, 270]), expand=True)
        return Line(letters, letters.filter(ImageFilter.MaxFilter(3)))

    def _icon(self, font_file: Path) -> Image.Image:
        """Returns the mask of an icon that shows a scan's direction. It names nobody, and often lies on the retina."""
        side = round(self.random.uniform(44, 90))
        font = ImageFont.truetype(font_file, round(self.random.uniform(10, 16)))
        icon = Image.new("L", (side + 60, side + 60))
        draw = ImageDraw.Draw(icon)
        if self._chance(0.5):
            draw.fontmode = "1"
        centre = np.array(icon.size) // 2
        outline = draw.rectangle if self._chance(0.85) else draw.ellipse
        outline((30, 30, 30 + side, 30 + side), outline=255, width=self.random.choice([1, 1, 1, 2]))

        angle = np.radians(self.random.choice([0, 0, 0, 90, 180, 270, self.random.uniform(0, 360)]))
        along = np.array([np.cos(angle), np.sin(angle)])
        across = np.array([-along[1], along[0]])
        tip = centre + along * side / 2
        barb = self.random.uniform(3, 8)
        for end in (tip - along * side, tip - barb * (along + across), tip - barb * (along - across)):
            draw.line([*tip, *end], 255)

        distance = side / 2 + self.random.uniform(7, 15)
        for direction in np.array([(-1, 0), (1, 0), (0, -1), (0, 1)]):
            letter = self.random.choice(list("SINTRL"))
            draw.text(tuple(centre + distance * direction), letter, 255, font, anchor="mm")
        if self._chance(0.7):
            draw.text((self.random.uniform(32, 37), 32), str(self.random.integers(10)), 255, font)
        zoom = self.random.choice([1, 1 / 3, self._log_uniform(0.25, 1.5)])
        return ImageOps.scale(icon, zoom, Image.Resampling.BOX if zoom < 0.5 else Image.Resampling.BICUBIC)

    def _grain(self) -> NDArray:
        """Returns speckle of unit variance, as coarse and as stretched as an enlarged export's may be."""
        noise = self.random.standard_normal((3 * HEIGHT, 3 * WIDTH), np.float32)
        grain = gaussian_filter(noise, (self._log_uniform(0.3, 1.5), self._log_uniform(0.3, 1.8)))
        return grain / grain.std()

    def _piece_of_scan(self) -> Image.Image:
        scans = self.scan_sets[self.random.integers(len(self.scan_sets))]
        scan = scans[self.random.integers(len(scans))]
        zoom = 1 if self._chance(0.35) else self._log_uniform(0.25, 2.5)
        stretch = 1 if self._chance(0.6) else self._log_uniform(0.5, 2)
        width = min(scan.width, round(WIDTH / zoom / stretch))
        height = min(scan.height, round(HEIGHT / zoom))
        left = int(self.random.integers(scan.width - width + 1))
        top = int(self.random.integers(scan.height - height + 1))
        if self._chance(0.6):  # the retina has most of what could pass for letters
            column = np.asarray(scan.crop((left, 0, left + min(8, width), scan.height))).mean(1)
            brightest = np.where(column > 245, 0, column).argmax()
            top = int(np.clip(brightest - round(self.random.uniform(0.3, 0.9) * height), 0, scan.height - height))
        resampling = Image.Resampling.NEAREST if self._chance(0.1) else Image.Resampling.BICUBIC
        piece = scan.crop((left, top, left + width, top + height)).resize((WIDTH, HEIGHT), resampling)
        return ImageOps.mirror(piece) if self._chance(0.5) else piece

    def _piece_at_hard_place(self) -> Image.Image:
        scan, zoom, x, y = self.hard_places[self.random.integers(len(self.hard_places))]
        if self._chance(0.5):
            zoom *= self._log_uniform(0.7, 1.4)
        width = min(scan.width, round(WIDTH / zoom))
        height = min(scan.height, round(HEIGHT / zoom))
        left = int(np.clip(x - self.random.uniform(0.2, 0.8) * width, 0, scan.width - width))
        top = int(np.clip(y - self.random.uniform(0.2, 0.8) * height, 0, scan.height - height))
        return scan.crop((left, top, left + width, top + height)).resize((WIDTH, HEIGHT), Image.Resampling.BICUBIC)

    def _ground(self) -> Image.Image:
        """Returns a patch without text."""
        image = self._piece_at_hard_place() if self.hard_places and self._chance(0.3) else self._piece_of_scan()
        if self._chance(0.1):
            image = self._with_foci(image)
        values = np.asarray(image, np.float32)
        if self._chance(0.35):
            grain = self.grains[self.random.integers(GRAINS)]
            top, left = self.random.integers(2 * HEIGHT), self.random.integers(2 * WIDTH)
            strength = self.random.uniform(0, 22) + self.random.uniform(0, 0.25) * values
            values = values + strength * grain[top : top + HEIGHT, left : left + WIDTH]
        if self._chance(0.5):
            values = 255 * (values.clip(0, 255) / 255) ** self._log_uniform(0.6, 1.6)
            values = values * self._log_uniform(0.6, 1.9) + self.random.uniform(-40, 40)
        if self._chance(0.08):
            values = 255 - values
        image = Image.fromarray(values.clip(0, 255).astype(np.uint8))
        if self._chance(0.22):
            self._add_margin(image)
        if self._chance(0.15):
            self._add_rulings(image)
        if self._chance(0.14):
            icon = self.icons[self.random.integers(ICONS)]
            x, y = self.random.integers(image.size).tolist()
            image.paste(255 if self._chance(0.7) else self._shade(), (x - icon.width // 2, y - icon.height // 2), icon)
        return image

    def _with_foci(self, image: Image.Image) -> Image.Image:
        """Adds a row of bright or dark spots, as exudates and small cysts are."""
        spots = Image.new("L", image.size)
        draw = ImageDraw.Draw(spots)
        centre = self.random.uniform((0, 0), image.size)
        spread = (self.random.uniform(10, 50), self.random.uniform(1, 12))
        elongation = self.random.choice([1, 1, 3])
        for _ in range(self.random.integers(3, 25)):
            place = self.random.normal(centre, spread)
            radii = self.random.uniform(0.5, 3.5, 2) * (1, elongation)
            draw.ellipse([*(place - radii), *(place + radii)], int(self.random.integers(120, 256)))
        blurred = spots.filter(ImageFilter.GaussianBlur(self.random.uniform(0.6, 1.4)))
        image.paste(255 if self._chance(0.6) else 0, mask=blurred)
        return image

    def _shade(self) -> int:
        return int(self.random.choice([0, 255, self.random.integers(256)]))

    def _add_margin(self, image: Image.Image) -> None:
        """Covers one side of the patch, or all of it, with paper or with another panel."""
        x, y = self.random.integers(image.size).tolist()
        sides = [
            (0, 0, x, HEIGHT),
            (x, 0, WIDTH, HEIGHT),
            (0, 0, WIDTH, y),
            (0, y, WIDTH, HEIGHT),
            (0, 0, WIDTH, HEIGHT),
        ]
        side = sides[self.random.integers(len(sides))]
        if self._chance(0.8):
            image.paste(self._shade(), side)
        else:
            image.paste(self._piece_of_scan().transpose(Image.Transpose.TRANSPOSE).resize(image.size).crop(side), side)

    def _add_rulings(self, image: Image.Image) -> None:
        """Adds what a scanner draws that is no text: the lines of a raster, cursors, callipers and layer boundaries."""
        draw = ImageDraw.Draw(image)
        if self._chance(0.2):
            end, shade = self.random.uniform(0, WIDTH), self._shade()
            for row in np.arange(self.random.uniform(0, 20), HEIGHT, self._log_uniform(3, 20)):
                draw.line([0, row, end, row], shade)
        for _ in range(self.random.integers(1, 4)):
            x, y = self.random.uniform((0, 0), image.size)
            boundary = np.c_[np.linspace(0, WIDTH, 20), y + self.random.normal(0, 2, 20).cumsum()]
            calliper = self.random.uniform((0, 0), image.size, (2, 2))
            shapes = [[x, 0, x, HEIGHT], [0, y, WIDTH, y], boundary.ravel().tolist(), calliper.ravel().tolist()]
            draw.line(shapes[self.random.integers(len(shapes))], self._shade(), int(self.random.integers(1, 3)))

    def _write(self, image: Image.Image, target: NDArray, unsure: NDArray) -> None:
        """Writes a line on `image`, and marks its box in `target` and what cannot be seen of it in `unsure`."""
        line = self.lines[self.random.integers(LINES)]
        width, height = line.letters.size
        left = round(self.random.uniform(0.05, 0.95) * WIDTH - width / 2)
        top = round(self.random.uniform(0.05, 0.95) * HEIGHT - height / 2)
        box = np.s_[max(0, top) : top + height, max(0, left) : left + width]
        if target[box].any():
            return

        before = np.asarray(image, np.int16)[box]
        ink = self._shade() if self._chance(0.7) else int(self.random.integers(256))
        if abs(ink - before.mean()) < 2 * FAINTEST + before.std() / 2:
            ink = int(self.random.integers(170, 256) if before.mean() < 128 else self.random.integers(80))
        backing = 0 if ink > 110 else 255
        if self._chance(0.06):
            image.paste(backing, (left, top), line.outline)
        elif self._chance(0.05):
            image.paste(backing, (left + 1, top + 1), line.letters)
        elif self._chance(0.05):
            image.paste(backing, (left - 2, top - 2, left + width + 2, top + height + 2))
        letters = line.letters
        if self._chance(0.12):
            letters = Image.blend(Image.new("L", letters.size), letters, self.random.uniform(0.4, 0.9))
        image.paste(ink, (left, top), letters)

        target[box] = True
        change = np.abs(np.asarray(image, np.int16)[box] - before)
        grain = np.abs(np.diff(before, axis=1)).mean() if before.shape[1] > 1 else 0
        too_faint = np.percentile(change, 95) < FAINTEST + 0.8 * grain
        cut_off = min(change.shape) < 0.65 * min(width, height)
        if too_faint or cut_off:
            unsure[box] = True

    def _degraded(self, image: Image.Image) -> Image.Image:
        if self._chance(0.25):
            smaller = [round(side * self.random.uniform(0.6, 0.95)) for side in image.size]
            image = image.resize(smaller, Image.Resampling.BILINEAR).resize(image.size, Image.Resampling.BICUBIC)
        elif self._chance(0.08):
            image = image.filter(ImageFilter.SHARPEN)
        if self._chance(0.4):
            jpeg = io.BytesIO()
            image.save(jpeg, "JPEG", quality=int(self.random.integers(25, 95)))
            image = Image.open(jpeg)
        return image


def unaveraged(scan: Image.Image, random: Generator) -> Image.Image:
    """Returns the scan with the heavy speckle of a single sweep, which breaks bright layers into strokes."""
    values = np.asarray(scan) + random.uniform(0, 25)
    grain = gaussian_filter(random.standard_normal(values.shape), random.uniform(0.5, 1.1, 2))
    values *= 1 + random.uniform(0.15, 0.35) * grain / grain.std()
    values += random.normal(0, random.uniform(0, 20), values.shape)
    return Image.fromarray(values.clip(0, 255).astype(np.uint8))


def _has_glyph(font: ImageFont.FreeTypeFont, character: str) -> bool:
    return bytes(font.getmask(character)) != bytes(font.getmask("\U0010fffd"))


def _cell_means(mask: NDArray) -> NDArray:
    return np.asarray(Image.fromarray(mask.astype(np.float32)).reduce(CELL))
