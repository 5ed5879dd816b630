"""Intervals from resampling patients, since one patient's scans are not independent."""

from collections.abc import Iterator, Sequence

import numpy as np

from octreview.evaluation.metrics import Floats, Integers

REPLICATES = 5000
REPLICATES_AT_ONCE = 100
SEED = 2026


def patient_groups(patients: Sequence[str]) -> Integers:
    """A number from 0 for each patient. A scan with no patient is a group of its own."""
    numbers: dict[str | int, int] = {}
    return np.array([numbers.setdefault(patient or scan, len(numbers)) for scan, patient in enumerate(patients)])


def resampled_confusions(truth: Integers, calls: Integers, groups: Integers, classes: int) -> Floats:
    """One confusion matrix a replicate."""
    cells = np.zeros((int(groups.max()) + 1, classes**2))
    np.add.at(cells, (groups, truth * classes + calls), 1)
    return resampled_sums(cells).reshape(-1, classes, classes)


def resampled_sums(by_patient: Floats) -> Floats:
    """A row a replicate: how often each patient was drawn, times that patient's own row."""
    return np.concatenate([draws @ by_patient for draws in patient_draws(len(by_patient), REPLICATES)])


def patient_draws(patients: int, replicates: int) -> Iterator[Integers]:
    """How often each patient is drawn, as (replicates, patients), some replicates at a time."""
    random, offsets = np.random.default_rng(SEED), patients * np.arange(REPLICATES_AT_ONCE)[:, None]
    for _ in range(replicates // REPLICATES_AT_ONCE):
        draws = random.integers(patients, size=(REPLICATES_AT_ONCE, patients)) + offsets
        yield np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape)


def interval(replicates: Floats) -> list[float] | None:
    """The central 95% of the replicates in which the figure is defined."""
    defined = replicates[np.isfinite(replicates)]
    return np.quantile(defined, [0.025, 0.975]).tolist() if len(defined) else None
