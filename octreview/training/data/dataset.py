"""The training data are the labelled scans of a run, without their pixels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from octreview.cache import Cache
from octreview.domain.classes import ABNORMAL, NORMAL, class_of
from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.evaluation.metrics import Integers
from octreview.scans.folder import ScanFolder
from octreview.scans.given_outlines import OutlineFiles
from octreview.scans.near_duplicates import look_alikes
from octreview.support.parallel import Progress


@dataclass(frozen=True)
class TrainingData:
    folder: ScanFolder
    scans: list[Scan]
    digests: list[str]
    unreadable: dict[str, str]  # the cause for each path left out
    copy_groups: list[int] = field(default_factory=list)  # a number that each scan shares with its near-copies
    binary: bool = False  # every class but NORMAL is ABNORMAL
    kept_classes: tuple[str, ...] = ()  # no scan has them, but the model that is fine-tuned knows them
    outlines: list[tuple[OutlineFiles, str]] = field(default_factory=list)  # for a segmenter, each with its digest

    @cached_property
    def _class_names(self) -> list[str]:
        if self.binary:
            return [class_of(scan.label, (ABNORMAL, NORMAL)) for scan in self.scans]
        return [scan.label for scan in self.scans]

    @cached_property
    def labelled_classes(self) -> list[str]:
        """These are the classes that at least one scan has."""
        return sorted(set(self._class_names))

    @cached_property
    def classes(self) -> list[str]:
        """These are the classes of the model that the run trains."""
        return sorted([*self.labelled_classes, *self.kept_classes])

    @cached_property
    def labels(self) -> Integers:
        """Each scan's label is an index into `classes`."""
        return np.searchsorted(self.classes, self._class_names)

    def count_by_class(self, indices: Integers) -> dict[str, int]:
        counts = np.bincount(self.labels[indices].ravel(), minlength=len(self.classes))
        return dict(zip(self.classes, counts.tolist(), strict=True))

    def check_unchanged(self, index: int, digest: str) -> None:
        if digest != self.digests[index]:
            raise _changed(self.scans[index].path)

    def unchanged_outline_files(self, index: int) -> OutlineFiles:
        files, digest = self.outlines[index]
        if files.digest(self.folder.root) != digest:
            raise _changed(f"The outline of {self.scans[index].path}")
        return files

    def key(self, index: int) -> str:
        """Name a scan's pixels, wherever its file lies."""
        return f"{self.digests[index]}:{self.scans[index].frame}"

    def content_key(self, index: int) -> str:
        """Name the pixels that a model is given, which also depend on any crop."""
        return self.folder.content_key(self.scans[index], self.digests[index])


def _changed(what: str) -> UserError:
    return UserError(f"{what} was changed or removed after the run began. Put it back to resume.")


def survey(folder: ScanFolder, scans: Sequence[Scan], cache: Cache, progress: Progress) -> TrainingData:
    """Find which of `scans` can be read, and which of those are copies of each other."""
    readings = folder.check(scans, cache, progress)
    readable = [reading.scan for reading in readings if not reading.problem]
    digests = [reading.digest for reading in readings if not reading.problem]
    unreadable = {reading.scan.path: reading.problem for reading in readings if reading.problem}
    _, copy_groups = look_alikes(folder, readable, cache, progress)
    return TrainingData(folder, readable, digests, unreadable, copy_groups)
