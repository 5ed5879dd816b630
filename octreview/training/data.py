"""The labelled scans of a run, with as many of their pixels in memory as a budget allows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from octreview.errors import UserError
from octreview.evaluation.metrics import Integers
from octreview.parallel import Progress, in_parallel, watched
from octreview.scans.decode import Pixels
from octreview.scans.folder import ScanFolder
from octreview.scans.scan import ABNORMAL, NORMAL, Scan, class_of

MEMORY_BUDGET = 4.5e9  # bytes: all 84,484 Kermany scans at 224 pixels


@dataclass(frozen=True)
class TrainingData:
    folder: ScanFolder
    scans: list[Scan]
    digests: list[str]
    held: Pixels  # (scans, side, side), for the first scans
    classes: list[str]
    labels: Integers  # indices into `classes`
    unreadable: dict[str, str]  # the cause for each path left out

    def pixels(self, indices: Integers) -> Pixels:
        if indices.max() < len(self.held):
            return self.held[indices]
        return np.stack(list(in_parallel(self._one, indices.tolist())))

    def _one(self, index: int) -> Pixels:
        if index < len(self.held):
            return self.held[index]
        reading = self.folder.read(self.scans[index], self.held.shape[1])
        if reading.pixels is None or reading.digest != self.digests[index]:
            raise UserError(f"{reading.scan.path} was changed or removed during training.")
        return reading.pixels

    def key(self, index: int) -> str:
        """Names a scan's pixels, wherever its file lies."""
        return f"{self.digests[index]}:{self.scans[index].frame}"


def load_data(folder: ScanFolder, scans: Sequence[Scan], side: int, binary: bool, progress: Progress) -> TrainingData:
    """With `binary`, every class but NORMAL becomes ABNORMAL."""
    held = np.empty((min(len(scans), int(MEMORY_BUDGET / side**2)), side, side), np.uint8)
    kept: list[Scan] = []
    digests, unreadable = [], {}
    readings = in_parallel(lambda scan: folder.read(scan, side), scans)
    for reading in watched(readings, "Reading scans", len(scans), progress):
        if reading.pixels is None:
            unreadable[reading.scan.path] = reading.problem
            continue
        if len(kept) < len(held):
            held[len(kept)] = reading.pixels
        kept.append(reading.scan)
        digests.append(reading.digest)
    names = [class_of(scan.label, (ABNORMAL, NORMAL)) if binary else scan.label for scan in kept]
    classes, labels = np.unique(names, return_inverse=True)
    if len(classes) < 2:
        raise UserError(f"Training needs readable scans of two classes or more. Found: {', '.join(classes) or 'none'}.")
    return TrainingData(folder, kept, digests, held[: len(kept)], classes.tolist(), labels, unreadable)
