"""This reads a run's scans together with their masks and lines, and scores a segmenter's outlines against those."""

from typing import NamedTuple

from numpy.typing import NDArray

from octreview.domain.classes import NORMAL
from octreview.domain.outline import Outline
from octreview.evaluation.outlines import score_scan
from octreview.imaging.depth import Pixels
from octreview.imaging.frames.flat_retina import FlatRetina
from octreview.training.config.recipe import Recipe
from octreview.training.data.dataset import TrainingData
from octreview.training.data.given import Given, read_given


class OutlinedScan(NamedTuple):
    pixels: Pixels
    frame: FlatRetina
    given: Given


class OutlinedScans:
    def __init__(self, data: TrainingData, recipe: Recipe) -> None:
        self.framing = recipe.network.framing
        self._data = data
        self._legend = recipe.masks

    def label(self, index: int) -> str:
        return self._data.scans[index].label

    def read(self, index: int) -> OutlinedScan:
        folder, scan = self._data.folder, self._data.scans[index]
        (reading,) = folder.read_all([scan])
        self._data.check_unchanged(index, reading.digest)
        pixels = reading.pixels
        assert pixels is not None
        frame = FlatRetina.find(pixels, self.framing.region(pixels, reading.crop), *self.framing.size)
        given = read_given(folder.root, scan, self._data.unchanged_outline_files(index), pixels.shape, self._legend)
        return OutlinedScan(pixels, frame, given)

    def score(self, index: int, given: Given, outline: Outline) -> NDArray:
        is_normal = self.label(index) == NORMAL
        return score_scan(outline.mask, outline.lines, given.mask, given.known, given.lines, is_normal)
