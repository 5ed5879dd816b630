import numpy as np
import pytest
from sklearn.metrics import average_precision_score, log_loss, roc_auc_score

from octreview.evaluation.bootstrap import patient_draws
from octreview.evaluation.weighted import RANKING_REPLICATES, resampled_calibration, resampled_ranking


@pytest.fixture
def scored():
    """With many tied scores, and a fourth class that no scan has."""
    random = np.random.default_rng(0)
    truth = random.integers(0, 3, 120)
    weights = random.integers(1, 5, (120, 4)) + 2 * np.eye(4)[truth]
    return truth, weights / weights.sum(1, keepdims=True), np.arange(120) // 4


def test_resampled_areas_are_scikit_learns_with_patients_as_weights(scored):
    truth, probabilities, groups = scored
    areas = resampled_ranking(truth, probabilities, groups)
    for replicate, draw in enumerate(next(patient_draws(30, RANKING_REPLICATES))[:10]):
        for name, score in {"auroc": roc_auc_score, "auprc": average_precision_score}.items():
            expected = [score(truth == own, probabilities[:, own], sample_weight=draw[groups]) for own in range(3)]
            assert areas[name][replicate] == pytest.approx([*expected, np.nan], nan_ok=True)


def test_resampled_calibration_is_that_of_the_repeated_scans(scored):
    truth, probabilities, groups = scored
    figures = resampled_calibration(truth, probabilities.argmax(1), probabilities, groups)
    weights = next(patient_draws(30, len(figures["nll"])))[0][groups]
    assert figures["nll"][0] == pytest.approx(log_loss(truth, probabilities, sample_weight=weights, labels=range(4)))
    squares = ((probabilities - np.eye(4)[truth]) ** 2).sum(1)
    assert figures["brier"][0] == pytest.approx(np.average(squares, weights=weights))
