"""This module gives figures fold by fold, and the paired t-test between two methods on the same folds."""

import warnings
from dataclasses import dataclass

import numpy as np

from octreview.evaluation.metrics import Floats, Integers
from octreview.evaluation.named_figures import all_figures, positive_classes
from octreview.evaluation.predictions_file import PredictionsFile
from octreview.evaluation.summary import Scored, defined


@dataclass(frozen=True)
class Curve:
    name: str
    false_positive_rates: Floats
    true_positive_rates: Floats


def folds_of(file: PredictionsFile) -> Integers:
    return np.array([int(row.number("fold")) for row in file.rows])


def by_fold(scored: Scored, folds: Integers) -> dict[str, Floats]:
    """Return each figure's value in each fold."""
    rows = [all_figures(scored.only(np.flatnonzero(folds == fold))) for fold in np.unique(folds)]
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def paired_t_test(first: Floats, second: Floats) -> float | None:
    """Return the two-sided p-value, or None if the differences do not vary, which leaves nothing to test against."""
    from scipy.stats import ttest_rel  # here, or it would slow the window's start by half a second

    if not np.ptp(first - second) >= 1e-12:  # which NaN fails too
        return None
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return defined(ttest_rel(first, second).pvalue)


def roc_curves(scored: Scored) -> list[Curve]:
    """Return a curve for each positive class, over all folds together."""
    from sklearn.metrics import roc_curve  # here, for the same reason

    curves = []
    for index in positive_classes(scored.classes):
        false_positive_rates, true_positive_rates, _ = roc_curve(scored.truth == index, scored.probabilities[:, index])
        curves.append(Curve(scored.classes[index], false_positive_rates, true_positive_rates))
    return curves
