"""The labelled scans of a run, without their pixels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from octreview.cache import Cache
from octreview.domain.classes import ABNORMAL, NORMAL, class_of
from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.evaluation.metrics import Integers
from octreview.scans.folder import ScanFolder
from octreview.support.parallel import Progress


@dataclass(frozen=True)
class TrainingData:
    folder: ScanFolder
    scans: list[Scan]
    digests: list[str]
    unreadable: dict[str, str]  # the cause for each path left out
    binary: bool = False  # every class but NORMAL is ABNORMAL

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

    def check_unchanged(self, index: int, digest: str) -> None:
        if digest != self.digests[index]:
            path = self.scans[index].path
            raise UserError(f"{path} was changed or removed after the run began. Put it back to resume.")

    def key(self, index: int) -> str:
        """Names a scan's pixels, wherever its file lies."""
        return f"{self.digests[index]}:{self.scans[index].frame}"

    def content_key(self, index: int) -> str:
        return self.folder.content_key(self.scans[index], self.digests[index])


def survey(folder: ScanFolder, scans: Sequence[Scan], cache: Cache, progress: Progress) -> TrainingData:
    """Those of `scans` that can be read, as yet without pixels."""
    readings = folder.check(scans, cache, progress)
    kept = [reading for reading in readings if not reading.problem]
    unreadable = {reading.scan.path: reading.problem for reading in readings if reading.problem}
    return TrainingData(folder, [reading.scan for reading in kept], [reading.digest for reading in kept], unreadable)
