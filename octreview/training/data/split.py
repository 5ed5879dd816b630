"""These are the only rules for which scans stay together, and for how they are split.

A group is all the scans of one person, joined with every identical file and near-copy. No split cuts a group. Who is
one person is decided in `domain.patient_id`.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from octreview.domain.patient_id import person_of
from octreview.domain.scan import STACK, Scan
from octreview.errors import UserError
from octreview.evaluation.bootstrap import patient_groups
from octreview.evaluation.metrics import Integers
from octreview.support.tables import write_table
from octreview.training.config.recipe import SPLIT_SEED, SPLIT_SHARES
from octreview.training.data.split_search import assign_groups

SUBSETS = ("train", "validation", "test")
TRAIN, VALIDATION, TEST = range(3)
Flags = NDArray[np.bool_]


class TooFewPatients(UserError):
    """Some class has too few patients to put one in each subset."""


class PatientsUnknown(UserError):
    def __init__(self, fact: str) -> None:
        self.cause = f"{fact}, so patients cannot be kept apart."
        super().__init__(
            f"{self.cause} Give a table of file and patient with --labels, "
            "or pass --by-scan and accept that patients may overlap."
        )


def group_scans(
    scans: Sequence[Scan], digests: Sequence[str] = (), by_scan: bool = False, copy_groups: Sequence[int] = ()
) -> Integers:
    """Number the groups from 0. With `by_scan` people are ignored, but files and near-copies still stay together."""
    if by_scan:
        groups = np.arange(len(scans))
    else:
        _require_patients(scans)
        groups = patient_groups([person_of(scan) for scan in scans])
    if digests:
        groups = _join(groups, patient_groups(list(map(_file_key, scans, digests))))
    if copy_groups:
        groups = _join(groups, renumber(np.array(copy_groups)))
    return groups


def _require_patients(scans: Sequence[Scan]) -> None:
    unknown = [scan.path for scan in scans if not scan.patient]
    if unknown:
        raise PatientsUnknown(f"{len(unknown):,} of {len(scans):,} scans name no patient (such as {unknown[0]})")


def _file_key(scan: Scan, digest: str) -> str:
    """A scanner's volume stays whole, but one array file may hold a whole data set."""
    return f"{digest} {scan.frame}" if scan.source == STACK else digest


def _join(groups: Integers, other_groups: Integers) -> Integers:
    """Merge those of `groups` that have scans in the same one of `other_groups`."""
    from scipy.sparse import coo_array  # slow to import, and the window starts without it
    from scipy.sparse.csgraph import connected_components

    other_nodes = other_groups + groups.max() + 1
    node_count = other_nodes.max() + 1
    links = coo_array((np.ones(len(groups)), (groups, other_nodes)), shape=(node_count, node_count))
    _, components = connected_components(links, directed=False)
    return components[groups].astype(np.int64)


def renumber(groups: Integers) -> Integers:
    """Number the same groups from 0 without gaps."""
    return np.unique(groups, return_inverse=True)[1]


def count_patients(scans: Iterable[Scan]) -> int | None:
    """Return None if any scan names no patient."""
    people = set()
    for scan in scans:
        if not scan.patient:
            return None
        people.add(person_of(scan))
    return len(people)


def may_share_patients(scans: Sequence[Scan], copy_groups: Sequence[int], tested: Flags) -> bool:
    """Say whether a person or a picture could be among both the tested scans and the others."""
    if count_patients(scans) is None:
        return True
    ties = [patient_groups([person_of(scan) for scan in scans])]
    if copy_groups:
        ties.append(np.array(copy_groups))
    return any(np.isin(groups[tested], groups[~tested]).any() for groups in ties)


def split_patients(
    labels: Sequence[str] | NDArray, groups: Integers, shares: ArrayLike = SPLIT_SHARES, seed: int = SPLIT_SEED
) -> Integers:
    """Return for each scan the index of the share that its group went to. Every share gets every class."""
    shares = np.asarray(shares)
    classes, class_indices = np.unique(labels, return_inverse=True)
    class_counts = _class_counts(class_indices, groups)
    for label, group_count in zip(classes, (class_counts > 0).sum(0), strict=True):
        if group_count < len(shares):
            raise TooFewPatients(
                f"{label} has only {group_count} of the {len(shares)} patients needed to put one in each subset. "
                "Add more, or leave that class out."
            )
    subsets = assign_groups(class_counts, shares, seed)[groups]
    for index, label in enumerate(classes):
        if len(set(subsets[class_indices == index])) < len(shares):
            raise TooFewPatients(f"{label} has too few patients of its own to appear in each subset.")
    return subsets


def split_few_patients(
    labels: Integers, groups: Integers, seen: Flags, validation_share: float, test_share: float, seed: int
) -> Integers:
    """Split a few dozen grades, where a class may have no patient to spare: it is then learned but not tested.

    No group with a `seen` scan is tested.
    """
    class_counts = _class_counts(renumber(labels), groups)
    totals = class_counts.sum(0)
    seen_groups = set(groups[seen].tolist())
    subsets = np.full(len(class_counts), TRAIN)
    left_to_train = totals.copy()
    order = np.random.default_rng(seed).permutation(len(class_counts))
    for subset, share in ((TEST, test_share), (VALIDATION, validation_share)):
        wanted = share * totals
        for group in order:
            if subsets[group] != TRAIN or (subset == TEST and group in seen_groups):
                continue
            counts = class_counts[group]
            is_wanted = (wanted[counts > 0] > 0).any()
            can_be_spared = (left_to_train > counts).all()
            if is_wanted and can_be_spared:
                subsets[group] = subset
                left_to_train -= counts
                wanted -= counts
    return subsets[groups]


def random_folds(groups: Integers, fold_count: int) -> Integers:
    """Return each scan's fold. Classes play no part, so a class may have fewer patients than there are folds."""
    return np.random.default_rng(SPLIT_SEED).permutation(groups.max() + 1)[groups] % fold_count


def reunite(subsets: Integers, groups: Integers) -> Integers:
    """Move each group that a given split cuts to the first subset that holds any of it, which is never the test."""
    groups = renumber(groups)
    first_subset = np.full(groups.max() + 1, TEST)
    np.minimum.at(first_subset, groups, subsets)
    return first_subset[groups]


def _class_counts(labels: Integers, groups: Integers) -> Integers:
    """Count the scans as (groups, classes)."""
    counts = np.zeros((groups.max() + 1, labels.max() + 1), np.int64)
    np.add.at(counts, (groups, labels), 1)
    return counts


def write_split(path: Path, scans: Sequence[Scan], subsets: Sequence[str]) -> None:
    columns = ["path", "patient", "label", "subset"]
    if any(scan.frame for scan in scans):
        columns.append("frame")
    rows = (
        [scan.path, scan.patient, scan.label, subset, scan.frame][: len(columns)]
        for scan, subset in zip(scans, subsets, strict=True)
    )
    write_table(path, columns, rows)
