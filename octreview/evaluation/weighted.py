"""The figures that need each scan's probabilities, under resampling of patients."""

import numpy as np

from octreview.evaluation.bootstrap import patient_draws, resampled_sums
from octreview.evaluation.metrics import Floats, Integers, calibration_of, calibration_terms, ratio

RANKING_REPLICATES = 1000  # each passes over every scan, where the other figures pass only over the patients


def resampled_calibration(
    truth: Integers, calls: Integers, probabilities: Floats, groups: Integers
) -> dict[str, Floats]:
    terms = calibration_terms(truth, calls, probabilities)
    by_patient = np.zeros((groups.max() + 1, terms.shape[1]))
    np.add.at(by_patient, groups, terms)
    return calibration_of(resampled_sums(by_patient))


def resampled_ranking(truth: Integers, probabilities: Floats, groups: Integers) -> dict[str, Floats]:
    """AUROC and AUPRC as (replicates, classes)."""
    rankings = [Ranking(truth == index, column, groups) for index, column in enumerate(probabilities.T)]
    areas = [[each.areas(draws) for each in rankings] for draws in patient_draws(groups.max() + 1, RANKING_REPLICATES)]
    auroc, auprc = np.concatenate(areas, axis=2).transpose(1, 2, 0)
    return {"auroc": auroc, "auprc": auprc}


class Ranking:
    """One class against the rest, sorted once so that any weighting of the patients is a few running sums."""

    def __init__(self, positive: np.ndarray, scores: Floats, groups: Integers) -> None:
        from scipy.sparse import csr_array

        # Only the positives' scores are thresholds. Each negative is tied with one, or lies in the gap above it.
        levels = np.unique(-scores[positive])
        at = np.searchsorted(levels, -scores)
        tied = np.isin(-scores, levels)
        shape = (len(levels) + 1, groups.max() + 1)
        self._counts = [
            csr_array((np.ones(own.sum()), (at[own], groups[own])), shape=shape)
            for own in (positive, ~positive & tied, ~positive & ~tied)
        ]

    def areas(self, draws: Integers) -> tuple[Floats, Floats]:
        positives, tied, above = (each @ draws.T for each in self._counts)
        found, alarms = positives.cumsum(0), (tied + above).cumsum(0)
        outranked = (positives * (alarms - tied / 2)).sum(0)
        precise = (positives * found / np.maximum(found + alarms, 1)).sum(0)
        return 1 - ratio(outranked, found[-1] * alarms[-1]), ratio(precise, found[-1] * (alarms[-1] > 0))
