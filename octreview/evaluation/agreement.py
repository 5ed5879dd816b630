"""This module gives kappas, the intraclass correlation and limits of agreement. Intervals resample patients."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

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


@dataclass(frozen=True)
class Correlation:
    value: float | None  # undefined for one subject, or where all measurements are equal
    interval: list[float] | None


@dataclass(frozen=True)
class BlandAltman:
    means: list[float]
    differences: list[float]  # the first rater's less the second's
    bias: float
    limits: list[float] | None  # within which 95% of the differences are expected to lie


def cohen(pairs: Sequence[Sequence[str]], patients: Sequence[str]) -> Kappa:
    """Chance follows each rater's own use of the classes."""
    classes, indices = np.unique(pairs, return_inverse=True)
    count = len(classes)
    first, second = np.eye(count)[indices.reshape(-1, 2).T]  # each rater's classes, one-hot

    def chance(shares: Floats) -> Floats:
        return (shares[..., :count] * shares[..., count:]).sum(-1)

    return _kappa((first * second).sum(1), np.hstack([first, second]), chance, patients)


def weighted_kappa(pairs: Sequence[Sequence[int]], steps: int, patients: Sequence[str]) -> Kappa:
    """Each rating is a step of a scale, from 0. The weights are linear, and count steps that nobody has used."""
    first, second = np.array(pairs).T
    weights = 1 - np.abs(np.subtract.outer(np.arange(steps), np.arange(steps))) / (steps - 1)

    def chance(shares: Floats) -> Floats:
        return ((shares[..., :steps] @ weights) * shares[..., steps:]).sum(-1)

    one_hot = np.eye(steps)
    kappa = _kappa(weights[first, second], np.hstack([one_hot[first], one_hot[second]]), chance, patients)
    return replace(kappa, agreement=float(np.mean(first == second)))


def intraclass_correlation(measurements: Sequence[Sequence[float]], patients: Sequence[str]) -> Correlation:
    """Give ICC(2,1), the absolute agreement of single raters. A row is a subject, and a column a rater."""
    values = np.array(measurements, float)
    values = (values - values.mean()) / (values.std() or 1)  # which keeps the sums of squares well conditioned
    raters = values.shape[1]
    terms = np.column_stack([np.ones(len(values)), np.square(values).sum(1), np.square(values.sum(1)), values])
    by_patient = sum_by_patient(terms, patient_groups(patients))

    def correlation_of(sums: Floats) -> Floats:
        subjects, by_rater = sums[..., 0], sums[..., 3:]
        correction = np.square(by_rater.sum(-1)) / (subjects * raters)
        squares_of_subjects = sums[..., 2] / raters - correction
        squares_of_raters = np.square(by_rater).sum(-1) / subjects - correction
        squares_of_error = sums[..., 1] - correction - squares_of_subjects - squares_of_raters
        between = ratio(squares_of_subjects, subjects - 1)
        error = ratio(squares_of_error, (subjects - 1) * (raters - 1))
        bias = squares_of_raters / (raters - 1) - error
        return ratio(between - error, np.round(between + (raters - 1) * error + raters * bias / subjects, 12))

    bounds = interval(correlation_of(resampled_sums(by_patient))) if len(by_patient) > 1 else None
    return Correlation(defined(correlation_of(by_patient.sum(0))), bounds)


def bland_altman(pairs: Sequence[Sequence[float]]) -> BlandAltman:
    first, second = np.array(pairs, float).T
    differences = first - second
    bias = float(differences.mean())
    limits = None
    if len(pairs) > 1:
        spread = 1.96 * float(differences.std(ddof=1))
        limits = [bias - spread, bias + spread]
    return BlandAltman(((first + second) / 2).tolist(), differences.tolist(), bias, limits)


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
        return ratio(np.round(observed - expected, 12), np.round(1 - expected, 12))

    bounds = interval(kappa_of(resampled_sums(by_patient))) if len(by_patient) > 1 else None
    return Kappa(scans, float(agreement.mean()), defined(kappa_of(by_patient.sum(0))), bounds)
