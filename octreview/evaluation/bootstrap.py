"""Intervals come from resampling patients, since one patient's scans are not independent."""

from collections.abc import Iterator, Sequence

import numpy as np

from octreview.domain.patient_id import canonical_id
from octreview.evaluation.metrics import Floats, Integers

REPLICATES = 5000
REPLICATES_AT_ONCE = 100
SEED = 2026


def patient_groups(patients: Sequence[str]) -> Integers:
    """Number the patients from 0, with `P007` and `p7` as one. A scan with no patient is a group of its own."""
    numbers: dict[str | int, int] = {}
    groups = []
    for position, patient in enumerate(patients):
        name = canonical_id(patient) if patient else position
        groups.append(numbers.setdefault(name, len(numbers)))
    return np.array(groups)


def sum_by_patient(rows: Floats, groups: Integers) -> Floats:
    """Turn a row for each scan into a row for each patient."""
    sums = np.zeros((groups.max() + 1, rows.shape[1]))
    np.add.at(sums, groups, rows)
    return sums


def resampled_confusions(truth: Integers, calls: Integers, groups: Integers, classes: int) -> Floats:
    """Return a confusion matrix for each replicate."""
    cells = np.zeros((int(groups.max()) + 1, classes**2))
    np.add.at(cells, (groups, truth * classes + calls), 1)
    return resampled_sums(cells).reshape(-1, classes, classes)


def resampled_sums(by_patient: Floats) -> Floats:
    """Return a row for each replicate: the sum of the patients' rows, each counted as often as it was drawn."""
    return np.concatenate([draws @ by_patient for draws in patient_draws(len(by_patient), REPLICATES)])


def patient_draws(patients: int, replicates: int) -> Iterator[Integers]:
    """Yield how often each patient is drawn, as (replicates, patients), for some replicates at a time."""
    random = np.random.default_rng(SEED)
    # The offsets give each replicate its own range of numbers, so that one count serves them all.
    offsets = patients * np.arange(REPLICATES_AT_ONCE)[:, None]
    for _ in range(replicates // REPLICATES_AT_ONCE):
        draws = random.integers(patients, size=(REPLICATES_AT_ONCE, patients)) + offsets
        yield np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape)


def interval(replicates: Floats) -> list[float] | None:
    """Return the bounds of the central 95% of the replicates in which the figure is defined."""
    defined = replicates[np.isfinite(replicates)]
    return np.quantile(defined, [0.025, 0.975]).tolist() if len(defined) else None
