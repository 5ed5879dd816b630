"""A phantom is a retina given by formulas, so that its true measurements are known."""

import math
from dataclasses import dataclass, field
from types import SimpleNamespace

import numpy as np

from octreview.domain.geometry import Position, Spacing, pattern_of
from octreview.domain.outline import BM, ILM, Outline, OutlineOutcome
from octreview.domain.patient import Series
from octreview.domain.scan import Laterality, Scan

MIDDLE = (4.5, 4.5)
WIDTH, HEIGHT = 240, 200
SPACING = Spacing(6 / WIDTH, 0.005)
BM_ROW = 170
RPE_UM = 20


def bump(x, y, centre, width):
    return np.exp(-((x - centre[0]) ** 2 + (y - centre[1]) ** 2) / (2 * width**2))


def macula(fovea=MIDDLE, pit_um=130):
    """Return a thickness in microns for each point: a mound with a pit in its top."""
    return lambda x, y: 270 + 90 * bump(x, y, fovea, 1.8) - pit_um * bump(x, y, fovea, 0.38)


def dome(centre, radius, height_um):
    """Return the height of a paraboloid, whose volume is half that of its cylinder."""
    return lambda x, y: height_um * np.maximum(1 - ((x - centre[0]) ** 2 + (y - centre[1]) ** 2) / radius**2, 0)


def raster(count=49, degrees=0, height=6, middle=MIDDLE):
    along = np.array([math.cos(math.radians(degrees)), math.sin(math.radians(degrees))])
    across = np.array([-along[1], along[0]])
    middles = [middle + offset * across for offset in np.linspace(-height / 2, height / 2, count)]
    return [Position(tuple(point - 3 * along), tuple(point + 3 * along)) for point in middles]


def radial(count=12):
    return [raster(1, 180 * number / count, height=0)[0] for number in range(count)]


@dataclass
class Phantom:
    tissue: object = field(default_factory=macula)
    lesions: dict = field(default_factory=dict)  # a height for each point, which adds to the thickness

    def outline(self, position):
        shares = (np.arange(WIDTH) + 0.5) / WIDTH
        x, y = (np.array(position.start) + shares[:, None] * np.subtract(position.end, position.start)).T
        microns_per_row = 1000 * SPACING.down
        mask = np.zeros((HEIGHT, WIDTH), np.uint8)
        rows = np.arange(HEIGHT)[:, None] + 0.5
        floor = np.full(WIDTH, float(BM_ROW))
        rpe = floor - RPE_UM / microns_per_row
        for lesion in sorted(self.lesions, reverse=True):
            top = floor - self.lesions[lesion](x, y) / microns_per_row
            mask[(top <= rows) & (rows < floor)] = lesion
            if lesion.name == "PED":
                rpe -= floor - top
            floor = top
        ilm = floor - self.tissue(x, y) / microns_per_row
        return Outline(np.array([ilm, rpe, np.full(WIDTH, BM_ROW)], np.float32), mask, (0, WIDTH))

    def scanned(self, positions, eye=Laterality.RIGHT, stated=True):
        """Return a series and its outcomes. Unless `stated`, its files give no geometry."""
        scans = []
        for frame, position in enumerate(positions):
            geometry = {"spacing": SPACING, "pattern": pattern_of(positions), "position": position} if stated else {}
            scans.append(Scan("eye.vol", frame, volume="eye.vol", eye=eye, **geometry))
        outcomes = [
            OutlineOutcome(scan, outline=self.outline(position))
            for scan, position in zip(scans, positions, strict=True)
        ]
        return Series(tuple(scans)), outcomes


TISSUE_GREY = 200


def as_picture(outline):
    """Draw the retina in one grey and each lesion in another, which `GreyOutliner` reads back."""
    rows = np.arange(HEIGHT)[:, None] + 0.5
    pixels = np.where((outline.lines[ILM] <= rows) & (rows < outline.lines[BM]), TISSUE_GREY, 0)
    return np.where(outline.mask, 40 * outline.mask, pixels).astype(np.uint8)


class GreyOutliner:
    """It stands in for a segmenter. A picture without the tissue's grey is unfamiliar to it."""

    model = SimpleNamespace(card=SimpleNamespace(name="greys"))

    def __init__(self, *arguments):
        self.outlined = []

    def predict(self, folder, scans):
        self.outlined += scans
        return [self._outcome(folder.read(scan)) for scan in scans]

    def predict_all(self, folder, scans, progress):
        for scan in scans:
            yield from self.predict(folder, [scan])

    def _outcome(self, reading):
        if reading.problem:
            return OutlineOutcome(reading.scan, problem=reading.problem)
        if TISSUE_GREY not in reading.pixels:
            return OutlineOutcome(reading.scan, declined="unfamiliar")
        is_retina = reading.pixels > 0
        ilm = np.where(is_retina.any(axis=0), is_retina.argmax(axis=0), np.nan)
        bm = ilm + is_retina.sum(axis=0)
        mask = np.where(np.isin(reading.pixels, (40, 80, 120)), reading.pixels // 40, 0).astype(np.uint8)
        outline = Outline(np.array([ilm, bm - 4, bm], np.float32), mask, (0, mask.shape[1]))
        return OutlineOutcome(reading.scan, reading.digest, outline)
