"""Cohen's and Fleiss' kappa, with intervals from resampling patients."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from octreview.evaluation.bootstrap import interval, patient_groups, resampled_sums
from octreview.evaluation.metrics import Floats, ratio
from octreview.evaluation.summary import defined


@dataclass(frozen=True)
class Kappa:
    scans: int
    agreement: float  # the share of pairs of ratings that agree
    value: float | None  # undefined where only one class was ever given
    interval: list[float] | None


def cohen(pairs: Sequence[Sequence[str]], patients: Sequence[str]) -> Kappa:
    """Chance follows each rater's own use of the classes."""
    classes, ratings = np.unique(pairs, return_inverse=True)
    first, second = np.eye(len(classes))[ratings.reshape(-1, 2).T]

    def chance(shares: Floats) -> Floats:
        return (shares[..., : len(classes)] * shares[..., len(classes) :]).sum(-1)

    return _kappa((first * second).sum(1), np.hstack([first, second]), chance, patients)


def fleiss(ratings: Sequence[Sequence[str]], patients: Sequence[str]) -> Kappa:
    """Each scan has two or more ratings, not necessarily the same number or by the same readers."""
    classes = sorted({name for own in ratings for name in own})
    counts = np.array([[list(own).count(name) for name in classes] for own in ratings], float)
    raters = counts.sum(1)
    agreeing = (counts * (counts - 1)).sum(1) / (raters * (raters - 1))
    return _kappa(agreeing, counts / raters[:, None], lambda shares: np.square(shares).sum(-1), patients)


def _kappa(agreeing: Floats, used: Floats, chance: Callable[[Floats], Floats], patients: Sequence[str]) -> Kappa:
    groups = patient_groups(patients)
    by_patient = np.zeros((groups.max() + 1, 2 + used.shape[1]))
    np.add.at(by_patient, groups, np.column_stack([np.ones(len(used)), agreeing, used]))

    def of(sums: Floats) -> Floats:
        means = sums / sums[..., :1]
        expected = chance(means[..., 2:])
        return ratio(means[..., 1] - expected, np.round(1 - expected, 12))

    bounds = interval(of(resampled_sums(by_patient))) if len(by_patient) > 1 else None
    return Kappa(len(used), float(agreeing.mean()), defined(of(by_patient.sum(0))), bounds)
