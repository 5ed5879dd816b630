"""The labelled scans of a run, decoded once and held as bytes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from octreview.errors import UserError
from octreview.evaluation.metrics import Integers
from octreview.parallel import Progress, in_parallel, watched
from octreview.scans.decode import Pixels
from octreview.scans.folder import ScanFolder
from octreview.scans.scan import Scan


@dataclass(frozen=True)
class TrainingData:
    scans: list[Scan]
    digests: list[str]
    pixels: Pixels  # (scans, side, side)
    classes: list[str]
    labels: Integers  # indices into `classes`
    unreadable: dict[str, str]  # the cause for each path left out


def load_data(folder: ScanFolder, scans: Sequence[Scan], side: int, progress: Progress) -> TrainingData:
    pixels = np.empty((len(scans), side, side), np.uint8)
    kept: list[Scan] = []
    digests, unreadable = [], {}
    readings = in_parallel(lambda scan: folder.read(scan, side), scans)
    for reading in watched(readings, "Reading scans", len(scans), progress):
        if reading.pixels is None:
            unreadable[reading.scan.path] = reading.problem
        else:
            pixels[len(kept)] = reading.pixels
            kept.append(reading.scan)
            digests.append(reading.digest)
    classes, labels = np.unique([scan.label for scan in kept], return_inverse=True)
    if len(classes) < 2:
        raise UserError(f"Training needs readable scans of two classes or more. Found: {', '.join(classes) or 'none'}.")
    return TrainingData(kept, digests, pixels[: len(kept)], classes.tolist(), labels, unreadable)
