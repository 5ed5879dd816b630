"""The labelled scans of a run, with as many of their pixels in memory as a budget allows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from octreview.cache import Cache
from octreview.errors import UserError
from octreview.evaluation.metrics import Integers
from octreview.parallel import Progress, in_parallel, watched
from octreview.scans.depth import Pixels
from octreview.scans.folder import ScanFolder
from octreview.scans.scan import ABNORMAL, NORMAL, Scan, class_of

MEMORY_BUDGET = 4.5e9  # bytes: all 84,484 Kermany scans at 224 pixels


@dataclass(frozen=True)
class TrainingData:
    folder: ScanFolder
    scans: list[Scan]
    digests: list[str]
    unreadable: dict[str, str]  # the cause for each path left out
    binary: bool = False  # every class but NORMAL is ABNORMAL
    held: Pixels = field(default_factory=lambda: np.empty((0, 0, 0), np.uint8))  # of the first scans

    @cached_property
    def _names(self) -> list[str]:
        return [class_of(scan.label, (ABNORMAL, NORMAL)) if self.binary else scan.label for scan in self.scans]

    @cached_property
    def classes(self) -> list[str]:
        return sorted(set(self._names))

    @cached_property
    def labels(self) -> Integers:
        """Indices into `classes`."""
        return np.searchsorted(self.classes, self._names)

    def pixels(self, indices: Integers) -> Pixels:
        if indices.max() < len(self.held):
            return self.held[indices]
        return np.stack(list(in_parallel(lambda index: self.read(index, self.held.shape[1]), indices.tolist())))

    def read(self, index: int, side: int) -> Pixels:
        if index < len(self.held):
            return self.held[index]
        reading = self.folder.read(self.scans[index], side)
        self.check_unchanged(index, reading.digest)
        if reading.pixels is None:
            raise UserError(f"{reading.scan.path} can no longer be read: {reading.problem}.")
        return reading.pixels

    def check_unchanged(self, index: int, digest: str) -> None:
        if digest != self.digests[index]:
            path = self.scans[index].path
            raise UserError(f"{path} was changed or removed after the run began. Put it back to resume.")

    def key(self, index: int) -> str:
        """Names a scan's pixels, wherever its file lies."""
        return f"{self.digests[index]}:{self.scans[index].frame}"


def survey(folder: ScanFolder, scans: Sequence[Scan], cache: Cache, progress: Progress) -> TrainingData:
    """Those of `scans` that can be read, as yet without pixels."""
    readings = folder.check(scans, cache, progress)
    kept = [reading for reading in readings if not reading.problem]
    unreadable = {reading.scan.path: reading.problem for reading in readings if reading.problem}
    return TrainingData(folder, [reading.scan for reading in kept], [reading.digest for reading in kept], unreadable)


def with_pixels(data: TrainingData, side: int, progress: Progress) -> TrainingData:
    held = np.empty((min(len(data.scans), int(MEMORY_BUDGET / side**2)), side, side), np.uint8)
    pictures = in_parallel(lambda index: data.read(index, side), range(len(held)))
    for index, pixels in enumerate(watched(pictures, "Reading scans", len(held), progress)):
        held[index] = pixels
    return replace(data, held=held)
