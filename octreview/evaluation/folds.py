"""Figures fold by fold, and the paired t-test between two methods on the same folds."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.stats import ttest_rel
from sklearn.metrics import roc_curve

from octreview.evaluation import metrics
from octreview.evaluation.metrics import Floats, Integers
from octreview.evaluation.predictions_file import PredictionsFile
from octreview.evaluation.summary import Scored, defined
from octreview.scans.scan import ABNORMAL, NORMAL


@dataclass(frozen=True)
class Curve:
    name: str
    false_positive_rates: Floats
    true_positive_rates: Floats


def folds_of(file: PredictionsFile) -> Integers:
    return np.array([int(row.number("fold")) for row in file.rows])


def _positive_classes(scored: Scored) -> list[int]:
    """Abnormal alone against normal; otherwise each class against the rest."""
    binary = set(scored.classes) == {ABNORMAL, NORMAL}
    return [index for index, name in enumerate(scored.classes) if not binary or name == ABNORMAL]


def by_fold(scored: Scored, folds: Integers) -> dict[str, Floats]:
    """Each figure in each fold. Sensitivity, specificity and AUC are means over the positive classes."""
    rows, positive = [], _positive_classes(scored)
    for fold in np.unique(folds):
        own = scored.only(np.flatnonzero(folds == fold))
        by_class = metrics.class_metrics(own.counts) | metrics.ranking_metrics(own.truth, own.probabilities)
        means = {name: metrics.mean_where_defined(values[positive]) for name, values in by_class.items()}
        rows.append(metrics.overall_metrics(own.counts) | means)
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def paired_t_test(first: Floats, second: Floats) -> float | None:
    """The two-sided p-value; None where the differences do not vary, which leaves nothing to test against."""
    if np.ptp(first - second) < 1e-12:
        return None
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return defined(ttest_rel(first, second).pvalue)


def roc_curves(scored: Scored) -> list[Curve]:
    """Over all folds together."""
    return [
        Curve(scored.classes[index], *roc_curve(scored.truth == index, scored.probabilities[:, index])[:2])
        for index in _positive_classes(scored)
    ]
