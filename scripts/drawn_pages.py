"""Composes the panel detector's training pictures: lone scans, exports and printouts of random layouts."""

import io
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from page_parts import LINE_COLOURS, PartDrawer, coloured, font_of
from PIL import Image, ImageChops, ImageDraw, ImageOps
from scipy import ndimage

from octreview.imaging.crop import Box
from octreview.imaging.frames.retina import find_retina
from octreview.imaging.panel_detector import CELL, INSET

ZOOM = 2  # pages are drawn so much larger than the detector sees them
SMALLEST = 56  # pixels of a panel's side, as it is drawn
PAPERS = ("white",) * 9 + ("black",) * 4 + ("#202020", "#404048", "#d4d0c8", "#e8eef8", "#808080", "#102040")
BSCAN, RETINA, FUNDUS, TURNS = range(4)  # the planes of a target


class Source(NamedTuple):
    """A real B-scan, with and without any white corners, and the mask of its retina."""

    scan: Image.Image
    unpadded: Image.Image
    retina: Image.Image

    @classmethod
    def of(cls, scan: Image.Image) -> "Source":
        scan = scan.convert("L").resize((min(scan.width, 448), min(scan.height, 384)), Image.Resampling.BILINEAR)
        pixels = np.asarray(scan)
        retina = find_retina(pixels)
        padding = np.asarray(Image.fromarray(retina.padding).resize(scan.size))
        unpadded = np.where(padding, np.uint8(np.clip(retina.background, 0, 255)), pixels)
        small = np.asarray(Image.fromarray(unpadded).resize((96, 96), Image.Resampling.BOX))
        bright = ndimage.gaussian_filter(small.astype(np.float32), 1.2) > (2 * retina.background + retina.peak) / 3
        depth = np.linspace(0, 1, 96)[:, None] - np.polyval(retina.baseline, np.linspace(-1, 1, 96))
        mask = (bright & (depth < retina.below / 3)) | ((depth > -retina.above / 4) & (depth < retina.below / 5))
        return cls(scan, Image.fromarray(unpadded), Image.fromarray(np.uint8(255) * mask))


class Example(NamedTuple):
    picture: NDArray[np.uint8]  # RGB
    target: NDArray[np.uint8]  # (planes, rows, columns) of cells; the turns are counted, and the rest are out of 255
    is_lone_scan: bool


class Style(NamedTuple):
    """What the B-scans of one page share."""

    colours: NDArray | None
    inverted: bool
    frame: int  # its width
    lines: bool


class PageDrawer(PartDrawer):
    """An endless, seeded source of examples."""

    def __init__(self, sets: Sequence[list[Source]], photographs: Sequence[Image.Image], random: Generator) -> None:
        super().__init__(photographs, random)
        self.sets = sets
        self.fundi = [self.fundus() for _ in range(500)]
        self.others = [self.other() for _ in range(900)]
        self.texts = [self.text() for _ in range(12)]
        self.grain = Image.fromarray(random.normal(128, 30, (1024, 1024)).clip(0, 255).astype(np.uint8))

    def example(self, width: int, height: int, lone: bool = False, simple: bool = False) -> Example:
        """Draws a `lone` scan, or a `simple` picture of a few panels, or else any page."""
        self.paper = self.pick(PAPERS)
        self.page = Image.new("RGB", (ZOOM * width, ZOOM * height), self.paper)
        self.planes = [Image.new("L", self.page.size) for _ in range(4)]
        self.style = Style(
            colours=self.rainbow() if self.chance(0.22) else None,
            inverted=self.chance(0.27),
            frame=self.pick([0, 0, 0, 1, 1, 1, 2, 3]),
            lines=self.chance(0.4),
        )
        whole = Box(0, 0, *self.page.size)
        layouts = [self._export] * 3 + [self._grid] * 2 + [self._pair] * 2 + [self._no_scan]
        if not simple:
            layouts += [self._printout] * 14
        if lone:
            self._bscan(whole, padded=self.chance(0.7))
        else:
            self.pick(layouts)(whole)
            if self.paper == "white" and self.chance(0.25):
                self._print_and_scan()
        cells = [np.asarray(plane.reduce(ZOOM * CELL)) for plane in self.planes[:TURNS]]
        turns = np.asarray(self.planes[TURNS])[ZOOM * CELL // 2 :: ZOOM * CELL, ZOOM * CELL // 2 :: ZOOM * CELL]
        picture = np.asarray(self._compressed(self.page.reduce(ZOOM)))
        return Example(picture, np.stack([*cells, turns]), lone)

    def _no_scan(self, box: Box) -> None:
        if self.chance(0.3):
            self._fundus(box)
        else:
            self._other(box)

    def _export(self, box: Box) -> None:
        """Draws one B-scan beside a fundus image or a margin, often with a footer."""
        if self.chance(0.6):
            self.paper = "black"
            self.page.paste("black", box)
        if self.chance(0.5):
            bottom = round(box.bottom * self.random.uniform(0.7, 0.95))
            top = self.pick([0, 0, round(box.bottom * self.random.uniform(0, 0.15))])
            self._text(Box(0, bottom + 3, box.right, box.bottom))
            self._text(Box(0, 0, box.right, top - 3))
            box = Box(0, top, box.right, bottom)
        width = round(min(box.height * self.random.uniform(0.6, 1.2), box.right * self.random.uniform(0.3, 0.55)))
        gap = self.pick([0, 0, 0, 2, 6, 14])
        beside, scan = box._replace(right=width), box._replace(left=width + gap)
        if self.chance(0.25):
            beside, scan = box._replace(left=box.right - width), box._replace(right=box.right - width - gap)
        if self.chance(0.2):
            beside = beside._replace(bottom=min(beside.bottom, beside.top + width))
        self.pick([self._fundus] * 6 + [self._text, self._other])(beside)
        self._bscan(scan)

    def _pair(self, box: Box) -> None:
        """Draws two B-scans side by side or one above the other, with little or nothing between them."""
        gap, share = self.pick([0, 0, 1, 2, 4, 8]), self.pick([0.5, self.random.uniform(0.3, 0.7)])
        if box.right > box.bottom * self.random.uniform(0.9, 1.9):
            seam = round(share * box.right)
            self._bscan(box._replace(right=seam))
            self._bscan(box._replace(left=seam + gap))
        else:
            seam = round(share * box.bottom)
            self._bscan(box._replace(bottom=seam))
            self._bscan(box._replace(top=seam + gap))

    def _grid(self, box: Box) -> None:
        """Draws B-scans in rows and columns, which may touch, perhaps each with its fundus image."""
        width, height = box.size
        columns = min(self.pick([1, 1, 1, 2, 2, 2, 3, 4, 5]), max(1, width // 90))
        rows = max(1, min(round(height / (width / columns) * self.random.uniform(0.8, 2.6)), height // 70))
        if rows * columns == 1:
            rows, columns = (1, 2) if width > 1.2 * height else (2, 1)
        gap = self.pick([0, 0, 1, 2, 4, 6, 10, 18])
        lefts = np.linspace(box.left, box.right + gap, columns + 1).astype(int).tolist()
        tops = np.linspace(box.top, box.bottom + gap, rows + 1).astype(int).tolist()
        with_fundus = width / columns > 1.7 * height / rows and self.chance(0.5)
        for row in range(rows):
            for column in range(columns):
                cell = Box(lefts[column], tops[row], lefts[column + 1] - gap, tops[row + 1] - gap)
                if with_fundus:
                    seam = cell.left + min(cell.height, cell.width * 2 // 5)
                    self._fundus(cell._replace(right=seam))
                    cell = cell._replace(left=seam)
                self._bscan(cell)

    def _printout(self, box: Box) -> None:
        margin = int(self.random.integers(0, 45))
        header = margin + int(self.random.integers(0, box.bottom // 5))
        self._text(Box(margin, margin, box.right - margin, header - 4))
        body = Box(margin, header, box.right - margin, box.bottom - margin)
        gap = self.pick([0, 1, 2, 4, 6, 10, 16])
        bscan_share = self.pick([0.1, 0.3, 0.4, 0.6])
        for cell in self._cells(body, self.pick([2, 3, 3, 4, 4, 5])):
            cell = Box(cell.left + gap, cell.top + gap, cell.right - gap, cell.bottom - gap)
            if self.chance(0.3):
                self._text(cell._replace(bottom=cell.top + 14))
                cell = cell._replace(top=cell.top + 15)
            if min(cell.size) < SMALLEST:
                self._text(cell)
            elif not self.chance(bscan_share):
                kind = self.pick([self._fundus] * 3 + [self._other] * 6 + [self._text] * 2)
                kind(self._fitted(cell, self.pick([1, 1, 1.3, 2.5])) if self.chance(0.7) else cell)
            elif self.chance(0.1) and min(cell.size) > 150:
                self._grid(cell)
            elif self.chance(0.6 if cell.height > cell.width else 0.15):
                self._bscan(self._fitted(cell, self.random.uniform(0.25, 0.9)), turns=self.pick([1, 3]))
            else:
                fitted = self._fitted(cell, self.pick([1, 1.5, 1.5, 2, 3, 4]))
                self._bscan(fitted if self.chance(0.7) else cell, turns=2 if self.chance(0.04) else 0)

    def _cells(self, box: Box, depth: int) -> Iterator[Box]:
        width, height = box.size
        if not depth or max(width, height) < 170 or (depth < 3 and self.chance(0.15)):
            yield box
            return
        share = self.pick([0.5, self.random.uniform(0.28, 0.72)])
        if width > height * self.random.uniform(0.8, 2.2):
            seam = box.left + round(share * width)
            halves = box._replace(right=seam), box._replace(left=seam)
        else:
            seam = box.top + round(share * height)
            halves = box._replace(bottom=seam), box._replace(top=seam)
        for half in halves:
            yield from self._cells(half, depth - 1)

    def _fitted(self, box: Box, aspect: float) -> Box:
        room = np.array(box.size)
        size = np.minimum(room, [room[1] * aspect, room[0] / aspect]).clip(SMALLEST).astype(int)
        corner = np.array(box[:2]) + ((room - size) * self.pick([0, 0.5, 1])).astype(int)
        return Box(*corner.tolist(), *(corner + size).tolist())

    def _text(self, box: Box) -> None:
        if box.right > box.left and box.bottom > box.top:
            mask = self.pick(self.texts)
            top = int(self.random.integers(mask.height // 2))
            ink = "black" if sum(self.page.getpixel(box[:2])) > 350 else "white"
            self.page.paste(ink, box[:2], mask.crop((0, top, box.width, top + box.height)))

    def _other(self, box: Box) -> None:
        part = self.pick(self.others).resize(box.size, Image.Resampling.NEAREST)
        self.page.paste(part, box[:2], part)
        self._frame(box)

    def _fundus(self, box: Box) -> None:
        image = self.pick(self.fundi).transpose(self.pick([0, 1, 3, 0, 1, 3, 2]))
        self.page.paste(image.resize(box.size, Image.Resampling.BILINEAR), box[:2])
        self._frame(box)
        self.planes[FUNDUS].paste(255, _core(box))

    def _frame(self, box: Box) -> None:
        if self.style.frame:
            corners = (box.left, box.top, box.right - 1, box.bottom - 1)
            colour = self.pick(["black", "grey", self.pick(LINE_COLOURS)])
            ImageDraw.Draw(self.page).rectangle(corners, outline=colour, width=self.style.frame)

    def _bscan(self, box: Box, turns: int = 0, padded: bool = False) -> None:
        size = box.size[::-1] if turns % 2 else box.size
        scan, retina = self._piece_of_scan(size, padded or self.chance(0.15))
        scan = self._displayed(scan)
        self._annotate(scan, retina)
        self.page.paste(scan.rotate(-90 * turns, expand=True), box[:2])
        self._frame(box)
        self.planes[BSCAN].paste(255, _core(box))
        self.planes[RETINA].paste(retina.rotate(-90 * turns, expand=True), box[:2])
        self.planes[TURNS].paste(turns, box)

    def _piece_of_scan(self, size: tuple[int, int], padded: bool) -> tuple[Image.Image, Image.Image]:
        """Returns a scan and its retina's mask, cropped, or with more depth above and below as other scanners give."""
        source = self.pick(self.pick(self.sets))
        scan = source.scan if padded else source.unpadded
        _, first_row, _, last_row = np.array(source.retina.getbbox() or (0, 0, 96, 96)) / 96
        left, right = self.pick([(0, 1), (self.random.uniform(0, 0.25), self.random.uniform(0.75, 1))])
        top, bottom = self.pick([(0, 1), (self.random.uniform(0, first_row), self.random.uniform(last_row, 1))])
        height = round(size[1] * self.pick([1, 1, self.random.uniform(0.4, 1)]))
        offset = int(self.random.integers(size[1] - height + 1))
        pieces = []
        for image in (scan, source.retina):
            part = tuple(np.array([left, top, right, bottom]) * (image.size * 2))
            piece = np.asarray(image.resize((size[0], height), Image.Resampling.BILINEAR, part))
            ground = int(np.percentile(piece[::8, ::8], 20)) if image is scan else 0
            piece = np.pad(piece, ((offset, size[1] - height - offset), (0, 0)), constant_values=ground)
            pieces.append(piece)
        step = self.pick([1, -1])
        return Image.fromarray(self._shadowed(pieces[0])[:, ::step]), Image.fromarray(pieces[1][:, ::step])

    def _shadowed(self, pixels: NDArray) -> NDArray:
        """Dims some columns, as a floater, a haemorrhage or the pupil's edge does."""
        if not self.chance(0.2):
            return pixels
        distance = (np.linspace(0, 1, pixels.shape[1]) - self.pick([0, 1, self.random.random()])) / self.random.uniform(
            0.02, 0.2
        )
        return (pixels * (1 - self.random.uniform(0.4, 0.9) * np.exp(-(distance**2))).astype(np.float32)).astype(
            np.uint8
        )

    def _displayed(self, scan: Image.Image) -> Image.Image:
        if self.chance(0.4):
            left, top = self.random.integers(0, 200, 2).tolist()
            grain = self.grain.crop((left, top, left + min(scan.width, 800), top + min(scan.height, 800))).resize(
                scan.size, 0
            )
            scan = Image.blend(scan, ImageChops.add(scan, grain, offset=-128), self.random.uniform(0.2, 1))
        levels = np.linspace(0, 1, 256) ** self.random.uniform(0.7, 1.5) * self.random.uniform(0.65, 1.4)
        levels = (255 * (levels + self.pick([0, self.random.uniform(-0.15, 0.2)]))).clip(0, 255).astype(int)
        if self.style.colours is not None:
            return coloured(scan, self.style.colours[levels])
        if self.style.inverted:
            levels = 255 - levels
        return scan.point(levels.tolist()).convert("RGB")

    def _annotate(self, scan: Image.Image, retina: Image.Image) -> None:
        """Adds layer lines, a cursor, a direction icon, a scale bar and a caption."""
        draw = ImageDraw.Draw(scan)
        width, height = scan.size
        if self.style.lines:
            columns = np.linspace(0, width - 1, 24).astype(int)
            mask = np.asarray(retina)[:, columns] > 127
            for rows in (mask.argmax(axis=0), height - mask[::-1].argmax(axis=0) - height // 30):
                draw.line(
                    np.column_stack([columns, rows]).ravel().tolist(), self.pick(LINE_COLOURS), self.pick([1, 1, 2])
                )
        if self.chance(0.2):
            column = width * self.random.uniform(0.3, 0.7)
            draw.line([column, 0, column, height], self.pick(LINE_COLOURS))
        ink = "black" if self.style.inverted else "white"
        side = max(8, round(min(width, height) * self.random.uniform(0.1, 0.22)))
        left, top = self.pick([side // 3, width - side * 4 // 3]), self.pick([side // 3, height - side * 4 // 3])
        if self.chance(0.3):
            draw.rectangle([left, top, left + side, top + side], outline=ink)
            draw.line([left, top + side // 2, left + side, top + side // 2], self.pick([ink, "cyan"]))
        elif self.chance(0.2):
            draw.line([left, top, left, top + side, left + side // 2, top + side], ink, 2)
        elif self.chance(0.1):
            scan.paste(self.pick(self.fundi).resize((side, side)), (left, top))
        if self.chance(0.25):
            place = (self.pick([3, width // 2]), self.pick([2, height - 16]))
            draw.text(
                place, self.words(self.pick([2, 8, 20])), self.pick([ink, "yellow"]), font_of(self.pick([9, 12, 18]))
            )

    def _print_and_scan(self) -> None:
        angle = self.random.normal(0, 0.9)
        self.page = self.page.rotate(angle, fillcolor="white")
        self.planes = [plane.rotate(angle) for plane in self.planes]
        if self.chance(0.4):
            self.page = ImageOps.grayscale(self.page).convert("RGB")
        levels = np.linspace(0, 1, 256) ** self.random.uniform(0.7, 1.4)
        black, white = self.random.uniform(0, 60), self.random.uniform(205, 250)
        table = [black + levels * (white - black) + self.random.uniform(0, 5) for _ in "RGB"]
        self.page = self.page.point(np.concatenate(table).astype(int).tolist())

    def _compressed(self, picture: Image.Image) -> Image.Image:
        if self.chance(0.75):
            return picture
        jpeg = io.BytesIO()
        picture.save(jpeg, "JPEG", quality=int(self.random.integers(60, 95)))
        return Image.open(jpeg)


def _core(box: Box) -> Box:
    inset = ZOOM * INSET
    return Box(box.left + inset, box.top + inset, box.right - inset, box.bottom - inset)
