"""This module resamples patients for the figures that need each scan's probabilities."""

import numpy as np
from numpy.typing import NDArray

from octreview.evaluation.bootstrap import patient_draws, resampled_sums, sum_by_patient
from octreview.evaluation.metrics import Floats, Integers, calibration_of, calibration_terms, ratio

RANKING_REPLICATES = 1000  # each passes over every scan, where the other figures pass only over the patients


def resampled_calibration(
    truth: Integers, calls: Integers, probabilities: Floats, groups: Integers
) -> dict[str, Floats]:
    terms = calibration_terms(truth, calls, probabilities)
    return calibration_of(resampled_sums(sum_by_patient(terms, groups)))


def resampled_ranking(truth: Integers, probabilities: Floats, groups: Integers) -> dict[str, Floats]:
    """Return AUROC and AUPRC, each as (replicates, classes)."""
    rankings = [Ranking(truth == index, scores, groups) for index, scores in enumerate(probabilities.T)]
    auroc = []
    auprc = []
    for draws in patient_draws(groups.max() + 1, RANKING_REPLICATES):
        roc_areas, precision_areas = zip(*(ranking.areas(draws) for ranking in rankings), strict=True)
        auroc.append(np.column_stack(roc_areas))
        auprc.append(np.column_stack(precision_areas))
    return {"auroc": np.concatenate(auroc), "auprc": np.concatenate(auprc)}


class Ranking:
    """It sorts one class against the rest once, so that any weighting of the patients is a few running sums."""

    def __init__(self, positive: NDArray[np.bool_], scores: Floats, groups: Integers) -> None:
        from scipy.sparse import csr_array

        # Only the positives' scores are thresholds. Each negative is tied with one, or lies in the gap above it.
        thresholds = np.unique(-scores[positive])
        rank = np.searchsorted(thresholds, -scores)
        tied = np.isin(-scores, thresholds)

        def count(chosen: NDArray[np.bool_]) -> csr_array:
            """Count the chosen scans as (thresholds, patients)."""
            shape = (len(thresholds) + 1, groups.max() + 1)
            return csr_array((np.ones(chosen.sum()), (rank[chosen], groups[chosen])), shape=shape)

        self._positives = count(positive)
        self._tied_negatives = count(~positive & tied)
        self._higher_negatives = count(~positive & ~tied)

    def areas(self, draws: Integers) -> tuple[Floats, Floats]:
        """Return AUROC and AUPRC for each row of `draws`, which says how often each patient counts."""
        positives = self._positives @ draws.T
        tied = self._tied_negatives @ draws.T
        higher = self._higher_negatives @ draws.T
        true_positives = positives.cumsum(0)
        false_positives = (tied + higher).cumsum(0)
        all_positives = true_positives[-1]
        all_negatives = false_positives[-1]
        misordered_pairs = (positives * (false_positives - tied / 2)).sum(0)
        summed_precision = (positives * true_positives / np.maximum(true_positives + false_positives, 1)).sum(0)
        auroc = 1 - ratio(misordered_pairs, all_positives * all_negatives)
        auprc = np.where(all_negatives > 0, ratio(summed_precision, all_positives), np.nan)
        return auroc, auprc
