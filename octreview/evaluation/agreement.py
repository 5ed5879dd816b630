"""This module gives Cohen's and Fleiss' kappa, with intervals from resampling patients."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from octreview.evaluation.bootstrap import interval, patient_groups, resampled_sums, sum_by_patient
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
    classes, indices = np.unique(pairs, return_inverse=True)
    count = len(classes)
    first, second = np.eye(count)[indices.reshape(-1, 2).T]  # each rater's classes, one-hot

    def chance(shares: Floats) -> Floats:
        return (shares[..., :count] * shares[..., count:]).sum(-1)

    return _kappa((first * second).sum(1), np.hstack([first, second]), chance, patients)


def fleiss(ratings: Sequence[Sequence[str]], patients: Sequence[str]) -> Kappa:
    """Each scan has two or more ratings, not necessarily the same number or by the same readers."""
    classes = sorted({name for scan_ratings in ratings for name in scan_ratings})
    counts = np.array([[scan_ratings.count(name) for name in classes] for scan_ratings in ratings], float)
    raters = counts.sum(1)
    agreement = (counts * (counts - 1)).sum(1) / (raters * (raters - 1))

    def chance(shares: Floats) -> Floats:
        return np.square(shares).sum(-1)

    return _kappa(agreement, counts / raters[:, None], chance, patients)


def _kappa(agreement: Floats, shares: Floats, chance: Callable[[Floats], Floats], patients: Sequence[str]) -> Kappa:
    """Each scan has its `agreement` and a row of `shares` of the classes, from whose means `chance` follows."""
    scans = len(agreement)
    by_patient = sum_by_patient(np.column_stack([np.ones(scans), agreement, shares]), patient_groups(patients))

    def kappa_of(sums: Floats) -> Floats:
        means = sums / sums[..., :1]
        observed = means[..., 1]
        expected = chance(means[..., 2:])
        return ratio(observed - expected, np.round(1 - expected, 12))

    bounds = interval(kappa_of(resampled_sums(by_patient))) if len(by_patient) > 1 else None
    return Kappa(scans, float(agreement.mean()), defined(kappa_of(by_patient.sum(0))), bounds)
