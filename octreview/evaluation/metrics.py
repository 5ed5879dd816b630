"""Classification and calibration metrics. An undefined figure is NaN."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

ECE_BINS = 15
SMALLEST_PROBABILITY = 1e-15  # keeps the NLL finite where a file rounds the true class to 0


def confusion(truth: Integers, calls: Integers, classes: int) -> Integers:
    """Counts with the truth in rows and the calls in columns."""
    return np.bincount(truth * classes + calls, minlength=classes**2).reshape(classes, classes)


def ratio(numerator: NDArray, denominator: NDArray) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(denominator > 0, numerator / denominator, np.nan)


def class_metrics(counts: NDArray) -> dict[str, Floats]:
    """Each class against the rest, for one confusion matrix or a stack of them."""
    right, actual, called = _margins(counts)
    others = actual.sum(-1, keepdims=True) - actual
    return {
        "sensitivity": ratio(right, actual),
        "specificity": ratio(others - (called - right), others),
        "precision": ratio(right, called),
        "f1": ratio(2 * right, actual + called),
    }


def overall_metrics(counts: NDArray) -> dict[str, Floats]:
    """For one confusion matrix or a stack of them. Means run over the classes where the figure is defined."""
    right, actual, called = _margins(counts)
    total = actual.sum(-1)
    by_class = class_metrics(counts)
    spread = (total**2 - (called**2).sum(-1)) * (total**2 - (actual**2).sum(-1))
    return {
        "accuracy": ratio(right.sum(-1), total),
        "balanced_accuracy": mean_where_defined(by_class["sensitivity"]),
        "macro_f1": mean_where_defined(by_class["f1"]),
        "mcc": ratio(right.sum(-1) * total - (actual * called).sum(-1), np.sqrt(spread)),
    }


def _margins(counts: NDArray) -> tuple[Floats, Floats, Floats]:
    counts = counts.astype(np.float64)
    return counts.diagonal(axis1=-2, axis2=-1), counts.sum(-1), counts.sum(-2)


def mean_where_defined(values: Floats) -> Floats:
    return ratio(np.nansum(values, -1), np.isfinite(values).sum(-1))


def confidence_bins(calls: Integers, probabilities: Floats) -> tuple[Floats, Integers]:
    """The confidence is the probability of the call, which need not be the largest."""
    confidence = probabilities[np.arange(len(calls)), calls]
    return confidence, np.clip(np.ceil(confidence * ECE_BINS).astype(int) - 1, 0, ECE_BINS - 1)


def calibration_terms(truth: Integers, calls: Integers, probabilities: Floats) -> Floats:
    """A row a scan, from whose sum over any scans `calibration_of` gives their figures."""
    confidence, bins = confidence_bins(calls, probabilities)
    surprise = -np.log(probabilities[np.arange(len(truth)), truth].clip(SMALLEST_PROBABILITY))
    squared = np.square(probabilities - np.eye(probabilities.shape[1])[truth]).sum(1)
    gaps = np.eye(ECE_BINS)[bins] * ((calls == truth) - confidence)[:, None]
    return np.column_stack([np.ones(len(truth)), surprise, squared, gaps])


def calibration_of(sums: Floats) -> dict[str, Floats]:
    means = sums / sums[..., :1]
    return {"nll": means[..., 1], "brier": means[..., 2], "ece": np.abs(means[..., 3:]).sum(-1)}


def calibration_metrics(truth: Integers, calls: Integers, probabilities: Floats) -> dict[str, Floats]:
    return calibration_of(calibration_terms(truth, calls, probabilities).sum(0))


def ranking_metrics(truth: Integers, probabilities: Floats) -> dict[str, Floats]:
    """Each class against the rest."""
    from sklearn.metrics import average_precision_score, roc_auc_score  # a second to import; the window needs none

    members = [truth == index for index in range(probabilities.shape[1])]
    return {
        name: np.array(
            [
                score(member, column) if 0 < member.sum() < len(truth) else np.nan
                for member, column in zip(members, probabilities.T, strict=True)
            ]
        )
        for name, score in (("auroc", roc_auc_score), ("auprc", average_precision_score))
    }
