"""The patient-disjoint split: whole patients are dealt so that each class and the patient count hit their shares."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from octreview.domain.patient_id import canonical_id
from octreview.domain.scan import STACK, Scan
from octreview.errors import UserError
from octreview.evaluation.bootstrap import patient_groups
from octreview.evaluation.metrics import Floats, Integers
from octreview.support.tables import write_table
from octreview.training.config.recipe import SPLIT_SEED, SPLIT_SHARES

SUBSETS = ("train", "validation", "test")
TRAIN, VALIDATION, TEST = range(3)
RESTARTS = 32
PASSES = 4


class TooFewPatients(UserError):
    """Of some class, to put one in each subset."""


class PatientsUnknown(UserError):
    def __init__(self, fact: str) -> None:
        self.cause = f"{fact}, so patients cannot be kept apart."
        super().__init__(
            f"{self.cause} Give a table of file and patient with --labels, "
            "or pass --by-scan and accept that patients may overlap."
        )


def group_scans(scans: Sequence[Scan], digests: Sequence[str] = (), by_scan: bool = False) -> Integers:
    """Number the groups that no split may cut: a patient's scans, joined with any byte-identical file."""
    if not by_scan and (unknown := [scan.path for scan in scans if not scan.patient]):
        raise PatientsUnknown(f"{len(unknown):,} of {len(scans):,} scans name no patient (such as {unknown[0]})")
    patients = patient_groups(["" if by_scan else canonical_id(scan.patient) for scan in scans])
    if not digests:
        return patients
    from scipy.sparse import coo_array  # slow to import, and the window starts without it
    from scipy.sparse.csgraph import connected_components

    # A scanner's volume stays whole even so, but one array file may hold a whole data set.
    keys = [f"{digest} {scan.frame * (scan.source == STACK)}" for scan, digest in zip(scans, digests, strict=True)]
    contents = patient_groups(keys) + patients.max() + 1
    links = coo_array((np.ones(len(scans)), (patients, contents)), shape=(contents.max() + 1,) * 2)
    return connected_components(links, directed=False)[1][patients].astype(np.int64)


def split_patients(
    labels: Sequence[str] | NDArray, groups: Integers, shares: ArrayLike = SPLIT_SHARES, seed: int = SPLIT_SEED
) -> Integers:
    """For each scan, the index of the share that its group went to."""
    shares = np.asarray(shares)
    classes, class_of_scan = np.unique(labels, return_inverse=True)
    # A row a group: its scans by class, then a 1 that counts the group itself.
    sizes = np.zeros((groups.max() + 1, len(classes) + 1))
    np.add.at(sizes, (groups, class_of_scan), 1)
    sizes[:, -1] = 1
    for label, count in zip(classes, (sizes > 0).sum(0), strict=False):
        if count < len(shares):
            raise TooFewPatients(
                f"{label} has only {count} of the {len(shares)} patients needed to put one in each subset. "
                "Add more, or leave that class out."
            )
    search = _Search(sizes, shares, np.random.default_rng(seed))
    search.place_greedily()
    for _ in range(PASSES):
        if not search.reassign():
            break
    subsets = search.best()[groups]
    for index, label in enumerate(classes):
        if len(set(subsets[class_of_scan == index])) < len(shares):
            raise TooFewPatients(f"{label} has too few patients of its own to appear in each subset.")
    return subsets


class _Search:
    """All restarts at once, one along the first axis of each array."""

    EMPTY_CELL_COST = 1e3

    def __init__(self, sizes: Floats, shares: Floats, random: np.random.Generator) -> None:
        self.sizes = sizes
        totals = sizes.sum(0)
        self.targets = shares[:, None] * totals
        # Dividing by the target weights rare classes and small subsets up, and fills subsets at an even pace.
        self.weights = 1 / self.targets
        rarity = (sizes[:, :-1] / totals[:-1]).sum(1)
        self.order = np.argsort(-rarity * random.uniform(0.5, 1.5, (RESTARTS, len(sizes))), axis=1, kind="stable")
        self.counts = np.zeros((RESTARTS, *self.targets.shape))
        self.subsets = np.zeros((RESTARTS, len(sizes)), dtype=np.int64)
        self.restarts = np.arange(RESTARTS)

    def place_greedily(self) -> None:
        for group in self.order.T:
            self._place(group, protect_empty=False)

    def reassign(self) -> bool:
        """Lift each group out and put it where it now fits best. True if any moved."""
        before = self.subsets.copy()
        for group in self.order.T:
            self.counts[self.restarts, self.subsets[self.restarts, group]] -= self.sizes[group]
            self._place(group, protect_empty=True)
        return bool((before != self.subsets).any())

    def _place(self, group: Integers, protect_empty: bool) -> None:
        size = self.sizes[group]
        added = self._cost(self.counts + size[:, None], protect_empty) - self._cost(self.counts, protect_empty)
        subset = added.argmin(1)
        self.subsets[self.restarts, group] = subset
        self.counts[self.restarts, subset] += size

    def _cost(self, counts: Floats, protect_empty: bool = True) -> Floats:
        cost = np.square(counts - self.targets) * self.weights
        return (cost + self.EMPTY_CELL_COST * (counts == 0) if protect_empty else cost).sum(-1)

    def best(self) -> Integers:
        return self.subsets[self._cost(self.counts).sum(1).argmin()]


def write_split(path: Path, scans: Sequence[Scan], subsets: Sequence[str]) -> None:
    framed = any(scan.frame for scan in scans)
    rows = (
        [scan.path, scan.patient, scan.label, subset, *[scan.frame] * framed]
        for scan, subset in zip(scans, subsets, strict=True)
    )
    write_table(path, ("path", "patient", "label", "subset", *["frame"] * framed), rows)
