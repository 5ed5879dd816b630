"""Which scans train, select and test: one split, the folds of a cross-validation, or the data set's own folders."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from octreview.errors import UserError
from octreview.evaluation.metrics import Integers
from octreview.models.card import Subset
from octreview.scans.labels import subset_of
from octreview.training.config.recipe import SPLIT_SHARES, Split
from octreview.training.data.dataset import TrainingData
from octreview.training.data.split import SUBSETS, TEST, TRAIN, VALIDATION, group_scans, split_patients


@dataclass(frozen=True)
class Partition:
    subsets: Integers  # for each scan: TRAIN, VALIDATION or TEST
    groups: Integers  # for each scan: the patient, or whatever else must stay whole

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
    def names(self) -> list[str]:
        return [SUBSETS[index] for index in self.subsets]

    def describe(self, data: TrainingData) -> dict[str, Subset]:
        def one(members: Integers) -> Subset:
            patients = {data.scans[index].patient for index in members}
            counts = np.bincount(data.labels[members], minlength=len(data.classes)).tolist()
            scans = dict(zip(data.classes, counts, strict=True))
            return Subset(scans=scans, patients=None if "" in patients else len(patients))

        members = zip(SUBSETS, (self.train, self.validation, self.test), strict=True)
        return {name: one(own) for name, own in members if len(own)}

    def testing_none_of(self, scans: NDArray[np.bool_]) -> "Partition":
        """Test groups that hold any of `scans` move to the training subset."""
        moved = (self.subsets == TEST) & np.isin(self.groups, self.groups[scans])
        return Partition(np.where(moved, TRAIN, self.subsets), self.groups)

    def may_share_patients(self, data: TrainingData) -> bool:
        """Judged by the scans themselves, not by what the protocol promises."""
        tested, others = (
            {key for index in np.flatnonzero(side).tolist() for key in (data.scans[index].patient, data.key(index))}
            for side in (self.subsets == TEST, self.subsets != TEST)
        )
        return "" in tested or "" in others or not tested.isdisjoint(others)


def partitions(data: TrainingData, split: Split, needs_validation: bool) -> list[Partition]:
    """Stratified by the data set's own labels, so that all recipes with one `split` test on the same scans."""
    labels = np.array([scan.label for scan in data.scans])
    groups = group_scans(data.scans, data.digests, split.by_scan)
    if split.protocol == "folds":
        folds = split_patients(labels, groups, [1 / split.folds] * split.folds, split.seed)
        assignments = [np.where(folds == fold, TEST, TRAIN) for fold in range(split.folds)]
    elif split.protocol == "folders":
        assignments = [_by_folder(data)]
    else:
        used = np.flatnonzero(split.shares)
        assignments = [used[split_patients(labels, groups, np.array(split.shares)[used], split.seed)]]
    for subsets in assignments:
        if needs_validation and VALIDATION not in subsets:
            train = np.flatnonzero(subsets == TRAIN)
            own_groups = np.unique(groups[train], return_inverse=True)[1]
            subsets[train] = split_patients(
                labels[train], own_groups, np.array(SPLIT_SHARES[:2]) / sum(SPLIT_SHARES[:2]), split.seed
            )
    return [Partition(subsets, groups) for subsets in assignments]


def _by_folder(data: TrainingData) -> Integers:
    subsets = []
    for scan in data.scans:
        if not (named := subset_of(scan.path)):
            raise UserError(f"This recipe uses the data set's own folders, but {scan.path} is not under train or test.")
        subsets.append(SUBSETS.index(named))
    if TEST not in subsets or set(data.labels[np.array(subsets) == TRAIN]) != set(data.labels):
        raise UserError("This recipe needs a test folder, and a train folder that holds every class.")
    return np.array(subsets)
