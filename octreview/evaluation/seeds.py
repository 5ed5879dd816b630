"""Two methods compared over patients and training seeds at once."""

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
    drawn = random.integers(seeds, size=(replicates, seeds))
    patients = np.arange(replicates)[:, None] if same_patients else random.integers(replicates, size=drawn.shape)
    means = resampled[drawn, patients].mean(1)
    means = means[np.isfinite(means)]
    tail = min((means <= 1e-12).sum(), (means >= -1e-12).sum())
    p = min(1, 2 * (tail + 1) / (len(means) + 1)) if len(means) else np.nan
    return Difference(float(observed.mean()), interval(means), float(p))


def holm(p_values: Sequence[float]) -> Floats:
    """Adjusted over all the tests that have a p-value."""
    values = np.asarray(p_values, float)
    order = np.argsort(values)[: np.isfinite(values).sum()]
    adjusted = np.full(len(values), np.nan)
    adjusted[order] = np.minimum(1, np.maximum.accumulate(values[order] * np.arange(len(order), 0, -1)))
    return adjusted
