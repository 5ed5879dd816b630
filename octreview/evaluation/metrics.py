"""These are the metrics of classification and calibration. An undefined figure is NaN.

A confusion matrix may have more columns than rows. Those hold answers that are no class, and so are always wrong.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

ECE_BINS = 15
SMALLEST_PROBABILITY = 1e-15  # keeps the NLL finite where a file rounds the true class to 0


def confusion(truth: Integers, calls: Integers, classes: int) -> Integers:
    """Return counts with the truth in rows and the calls in columns."""
    return np.bincount(truth * classes + calls, minlength=classes**2).reshape(classes, classes)


def ratio(numerator: NDArray, denominator: NDArray) -> Floats:
    """Divide, with NaN where the denominator is not positive."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(denominator > 0, numerator / denominator, np.nan)


def class_metrics(counts: NDArray) -> dict[str, Floats]:
    """Score each class against the rest, for one confusion matrix or a stack of them."""
    right, actual, called = _margins(counts)
    others = actual.sum(-1, keepdims=True) - actual
    return {
        "sensitivity": ratio(right, actual),
        "specificity": ratio(others - (called - right), others),
        "precision": ratio(right, called),
        "f1": ratio(2 * right, actual + called),
    }


def overall_metrics(counts: NDArray) -> dict[str, Floats]:
    """Score one confusion matrix or a stack of them. Means run over the classes where the figure is defined."""
    right, actual, called = _margins(counts)
    total = actual.sum(-1)
    by_class = class_metrics(counts)
    covariance = right.sum(-1) * total - (actual * called).sum(-1)
    by_column = counts.sum(-2, dtype=np.float64)
    variances = (total**2 - (by_column**2).sum(-1)) * (total**2 - (actual**2).sum(-1))
    return {
        "accuracy": ratio(right.sum(-1), total),
        "balanced_accuracy": mean_where_defined(by_class["sensitivity"]),
        "macro_f1": mean_where_defined(by_class["f1"]),
        "mcc": ratio(covariance, np.sqrt(variances)),
    }


def _margins(counts: NDArray) -> tuple[Floats, Floats, Floats]:
    """Return for each class the scans that were called right, that belong to it, and that were called it."""
    counts = counts.astype(np.float64)
    classes = counts.shape[-2]
    return counts.diagonal(axis1=-2, axis2=-1), counts.sum(-1), counts.sum(-2)[..., :classes]


def mean_where_defined(values: Floats) -> Floats:
    return ratio(np.nansum(values, -1), np.isfinite(values).sum(-1))


def confidence_bins(calls: Integers, probabilities: Floats) -> tuple[Floats, Integers]:
    """Return each scan's confidence and its bin. That is the probability of the call, which need not be the largest."""
    confidence = probabilities[np.arange(len(calls)), calls]
    return confidence, np.clip(np.ceil(confidence * ECE_BINS).astype(int) - 1, 0, ECE_BINS - 1)


def calibration_terms(truth: Integers, calls: Integers, probabilities: Floats) -> Floats:
    """Return a row for each scan. From the sum of any scans' rows, `calibration_of` gives their figures."""
    confidence, bins = confidence_bins(calls, probabilities)
    log_loss = -np.log(probabilities[np.arange(len(truth)), truth].clip(SMALLEST_PROBABILITY))
    squared_error = np.square(probabilities - np.eye(probabilities.shape[1])[truth]).sum(1)
    gaps = np.eye(ECE_BINS)[bins] * ((calls == truth) - confidence)[:, None]
    return np.column_stack([np.ones(len(truth)), log_loss, squared_error, gaps])


def calibration_of(sums: Floats) -> dict[str, Floats]:
    """The columns are the count of scans, the log loss, the squared error, and the gap in each bin."""
    means = sums / sums[..., :1]
    return {"nll": means[..., 1], "brier": means[..., 2], "ece": np.abs(means[..., 3:]).sum(-1)}


def calibration_metrics(truth: Integers, calls: Integers, probabilities: Floats) -> dict[str, Floats]:
    return calibration_of(calibration_terms(truth, calls, probabilities).sum(0))


def ranking_metrics(truth: Integers, probabilities: Floats) -> dict[str, Floats]:
    """Return the AUROC and AUPRC of each class against the rest."""
    from sklearn.metrics import average_precision_score, roc_auc_score  # a second to import; the window needs none

    classes = probabilities.shape[1]
    auroc = np.full(classes, np.nan)
    auprc = np.full(classes, np.nan)
    for index in range(classes):
        positive = truth == index
        if positive.any() and not positive.all():
            auroc[index] = roc_auc_score(positive, probabilities[:, index])
            auprc[index] = average_precision_score(positive, probabilities[:, index])
    return {"auroc": auroc, "auprc": auprc}


def macro_means(by_class: dict[str, Floats]) -> dict[str, Floats]:
    """Average each figure over the classes, which lie along its last axis."""
    return {f"macro_{name}": mean_where_defined(values) for name, values in by_class.items()}
