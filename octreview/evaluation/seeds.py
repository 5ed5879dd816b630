"""This module compares two methods over patients and training seeds at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from octreview.evaluation.bootstrap import SEED, interval
from octreview.evaluation.metrics import Floats


@dataclass(frozen=True)
class Difference:
    value: float  # the mean of the seeds' own differences
    interval: list[float] | None
    p: float  # two-sided; NaN where there is no interval


def hierarchical_bootstrap(observed: Floats, resampled: Floats, same_patients: bool) -> Difference:
    """`observed` has a paired difference for each seed, and `resampled` is (seeds, patient replicates).

    Each replicate draws seeds with replacement and averages one patient replicate of each. All seeds are tested on the
    same patients, so with `same_patients` they share that draw. Without it, as in the MoE paper, each has its own,
    which averages away part of the patients' variance.
    """
    seeds, replicates = resampled.shape
    if not replicates:
        return Difference(float(observed.mean()), None, np.nan)
    random = np.random.default_rng([SEED, 1])
    drawn_seeds = random.integers(seeds, size=(replicates, seeds))
    if same_patients:
        patient_replicates = np.arange(replicates)[:, None]
    else:
        patient_replicates = random.integers(replicates, size=drawn_seeds.shape)
    means = resampled[drawn_seeds, patient_replicates].mean(1)
    means = means[np.isfinite(means)]
    return Difference(float(observed.mean()), interval(means), _two_sided_p(means))


def _two_sided_p(differences: Floats) -> float:
    """A difference of zero counts on both sides."""
    if not len(differences):
        return np.nan
    smaller_tail = min((differences <= 1e-12).sum(), (differences >= -1e-12).sum())
    return float(min(1, 2 * (smaller_tail + 1) / (len(differences) + 1)))


def holm(p_values: Sequence[float]) -> Floats:
    """Apply Holm's correction over all the tests that have a p-value."""
    values = np.asarray(p_values, float)
    tests = np.isfinite(values).sum()
    smallest_first = np.argsort(values)[:tests]  # NaN sorts last
    multiplied = values[smallest_first] * np.arange(tests, 0, -1)
    adjusted = np.full(len(values), np.nan)
    adjusted[smallest_first] = np.minimum(1, np.maximum.accumulate(multiplied))
    return adjusted
