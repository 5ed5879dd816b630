"""A protocol says which scans train, validate and test: one split, several folds, or the data set's own folders."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from octreview.cache import Cache
from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.evaluation.metrics import Integers
from octreview.models.card import Subset
from octreview.scans.folder import ScanFolder
from octreview.scans.labels.from_paths import labelled, subset_of
from octreview.support.parallel import Progress
from octreview.training.config.recipe import SPLIT_SHARES, Split
from octreview.training.data.dataset import TrainingData, survey
from octreview.training.data.split import (
    SUBSETS,
    TEST,
    TRAIN,
    VALIDATION,
    Flags,
    count_patients,
    group_scans,
    may_share_patients,
    renumber,
    reunite,
    split_patients,
)

MADE = "made"


@dataclass(frozen=True)
class Partition:
    """A partition puts each scan in one subset. `train`, `validation` and `test` are indices of scans."""

    subsets: Integers  # for each scan: TRAIN, VALIDATION or TEST
    groups: Integers  # for each scan: the number that `group_scans` gave it

    @property
    def train(self) -> Integers:
        return np.flatnonzero(self.subsets == TRAIN)

    @property
    def validation(self) -> Integers:
        return np.flatnonzero(self.subsets == VALIDATION)

    @property
    def test(self) -> Integers:
        return np.flatnonzero(self.subsets == TEST)

    @property
    def subset_names(self) -> list[str]:
        return [SUBSETS[subset] for subset in self.subsets]

    def describe(self, data: TrainingData, is_made: Flags | None = None) -> dict[str, Subset]:
        """Pictures that were made from other scans are described as a subset of their own."""
        names = np.array(self.subset_names)
        if is_made is not None:
            names = np.where(is_made, MADE, names)
        described = {}
        for name in (*SUBSETS, MADE):
            members = np.flatnonzero(names == name)
            if len(members):
                patients = count_patients(data.scans[index] for index in members)
                described[name] = Subset(scans=data.count_by_class(members), patients=patients)
        return described

    def without_testing(self, scans: Flags) -> "Partition":
        """Move the test groups that hold any of `scans` to the training subset."""
        moved = (self.subsets == TEST) & np.isin(self.groups, self.groups[scans])
        return Partition(np.where(moved, TRAIN, self.subsets), self.groups)

    def may_share_patients(self, data: TrainingData) -> bool:
        """Judge by the scans themselves, not by what the protocol promises."""
        return may_share_patients(data.scans, data.copy_groups, self.subsets == TEST)


def groups_of(data: TrainingData, by_scan: bool) -> Integers:
    return group_scans(data.scans, data.digests, by_scan, data.copy_groups)


def make_partitions(data: TrainingData, split: Split, needs_validation: bool) -> list[Partition]:
    """Stratify by the data set's own labels, so that all recipes with one `split` test on the same scans."""
    labels = np.array([scan.label for scan in data.scans])
    groups = groups_of(data, split.by_scan)
    if split.protocol == "folds":
        folds = split_patients(labels, groups, [1 / split.folds] * split.folds, split.seed)
        assignments = [np.where(folds == fold, TEST, TRAIN) for fold in range(split.folds)]
    elif split.protocol == "folders":
        assignments = [_by_folder(data)]
    else:
        assignments = [_holdout(labels, groups, split)]
    for subsets in assignments:
        if needs_validation and VALIDATION not in subsets:
            _take_validation_from_training(subsets, labels, groups, split.seed)
    return [Partition(subsets, groups) for subsets in assignments]


def _holdout(labels: Sequence[str] | NDArray, groups: Integers, split: Split) -> Integers:
    used_subsets = np.flatnonzero(split.shares)
    shares = np.array(split.shares)[used_subsets]
    return used_subsets[split_patients(labels, groups, shares, split.seed)]


def _take_validation_from_training(subsets: Integers, labels: NDArray, groups: Integers, seed: int) -> None:
    train = np.flatnonzero(subsets == TRAIN)
    shares = np.array([SPLIT_SHARES[TRAIN], SPLIT_SHARES[VALIDATION]])
    subsets[train] = split_patients(labels[train], renumber(groups[train]), shares / shares.sum(), seed)


def _by_folder(data: TrainingData) -> Integers:
    """Follow the folders even where they share patients, but never test a picture that is also learned from."""
    folder_subsets = []
    for scan in data.scans:
        name = subset_of(scan.path)
        if not name:
            raise UserError(f"This recipe uses the data set's own folders, but {scan.path} is not under train or test.")
        folder_subsets.append(SUBSETS.index(name))
    subsets = reunite(np.array(folder_subsets), groups_of(data, by_scan=True))
    if TEST not in subsets or set(data.labels[subsets == TRAIN]) != set(data.labels):
        raise UserError(
            "This recipe needs a train folder that holds every class, and a test folder with scans that are not in it."
        )
    return subsets


def split_folder(
    folder: ScanFolder, scans: Sequence[Scan], split: Split, cache: Cache, progress: Progress
) -> tuple[list[Scan], list[str]]:
    """Return the readable, labelled `scans` with the name of each one's subset, just as a run would split them."""
    data = survey(folder, labelled(scans), cache, progress)
    readable = labelled(data.scans)
    (partition,) = make_partitions(data, split, needs_validation=False)
    return readable, partition.subset_names


def split_names(scans: Sequence[Scan], split: Split) -> tuple[list[Scan], list[str]]:
    """Do what `split_folder` does for scans that are known only by name, so that copies cannot be found."""
    scans = labelled(scans)
    groups = group_scans(scans, by_scan=split.by_scan)
    subsets = _holdout([scan.label for scan in scans], groups, split)
    return scans, [SUBSETS[subset] for subset in subsets]
