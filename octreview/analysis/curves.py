"""This module computes the ROC, precision-recall, reliability and coverage curves, and the trade-off of two classes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from octreview.analysis.cohort import LEFT_OUT_NOT_MACULA, LEFT_OUT_UNFAMILIAR, Cohort, Subset
from octreview.evaluation.metrics import Floats, Integers, confidence_bins, ratio

MARKED_THRESHOLDS = (0.1, 0.3, 0.5, 0.7, 0.9)
MOST_POINTS = 1000


class Dot(NamedTuple):
    """A dot on a curve can be clicked to list its scans."""

    x: float
    y: float
    subset: Subset


@dataclass(frozen=True)
class Line:
    name: str  # of its class, if it has one
    x: Floats
    y: Floats
    dots: list[Dot]


def ranking_curves(cohort: Cohort) -> tuple[list[Line], list[Line]]:
    """Return the ROC and the precision-recall curves of each class against the rest.

    A dot holds the scans that its threshold gets wrong.
    """
    from sklearn.metrics import precision_recall_curve, roc_curve

    roc_lines, precision_lines = [], []
    for index, name in enumerate(cohort.scored.classes):
        in_class = cohort.scored.truth == index
        scores = cohort.scored.probabilities[:, index]
        if in_class.all() or not in_class.any():
            continue
        roc_dots, precision_dots = [], []
        for threshold in MARKED_THRESHOLDS:
            called = scores >= threshold
            if not called.any():
                continue
            wrong = cohort.subset(f"Wrong about {name} at a threshold of {threshold:.0%}", called != in_class)
            sensitivity = called[in_class].mean()
            roc_dots.append(Dot(called[~in_class].mean(), sensitivity, wrong))
            precision_dots.append(Dot(sensitivity, in_class[called].mean(), wrong))
        false_positive_rate, true_positive_rate, _ = roc_curve(in_class, scores)
        precision, recall, _ = precision_recall_curve(in_class, scores, drop_intermediate=True)
        roc_lines.append(Line(name, _thinned(false_positive_rate), _thinned(true_positive_rate), roc_dots))
        precision_lines.append(Line(name, _thinned(recall), _thinned(precision), precision_dots))
    return roc_lines, precision_lines


def _thinned(values: Floats) -> Floats:
    positions = np.linspace(0, len(values) - 1, min(len(values), MOST_POINTS))
    return values[positions.round().astype(int)]


def reliability(cohort: Cohort) -> Line:
    """Return the accuracy against the confidence of the call, in the bins of the ECE."""
    scored = cohort.scored
    confidence, bins = confidence_bins(scored.likeliest, scored.probabilities)
    right = scored.likeliest == scored.truth
    dots = []
    for number in np.unique(bins):
        in_bin = bins == number
        name = f"Called with {confidence[in_bin].min():.0%} to {confidence[in_bin].max():.0%} confidence"
        dots.append(Dot(confidence[in_bin].mean(), right[in_bin].mean(), cohort.subset(name, in_bin)))
    return Line("", np.array([dot.x for dot in dots]), np.array([dot.y for dot in dots]), dots)


def risk_and_coverage(cohort: Cohort) -> Line:
    """Return the error rate among the surest calls, against their share of all scans that have a reference.

    Scans that got no class are never covered. A dot holds the scans that its threshold sets aside.
    """
    scored, question = cohort.scored, cohort.question
    confidence, _ = confidence_bins(scored.likeliest, scored.probabilities)
    wrong = scored.calls != scored.truth
    declined = cohort.left_out.get(LEFT_OUT_UNFAMILIAR, []) + cohort.left_out.get(LEFT_OUT_NOT_MACULA, [])
    total = len(wrong) + sum(question.truth_of(entry) in scored.classes for entry in declined)

    unsure_below = question.card.calibration.unsure_below
    thresholds = [(unsure_below, f"Unsure: under {unsure_below:.0%}"), (0.9, "Under 90%"), (0.95, "Under 95%")]
    dots = []
    for threshold, name in thresholds:
        sure = confidence >= threshold
        if sure.any():
            dots.append(Dot(sure.sum() / total, wrong[sure].mean(), cohort.subset(name, ~sure)))

    covered = np.arange(1, len(wrong) + 1)
    errors_so_far = wrong[np.argsort(-confidence, kind="stable")].cumsum()
    return Line("", _thinned(covered / total), _thinned(errors_so_far / covered), dots)


class TradeOff:
    """It shows what finding more of one class costs in misses of another.

    A scan that is called either of the two goes to the favoured class once that has a given share of their two
    probabilities. At one half this is the model's own call. Calls of any third class never change.
    """

    def __init__(self, cohort: Cohort, favoured: str, other: str) -> None:
        self.favoured = favoured
        self.other = other
        self._cohort = cohort
        scored = cohort.scored
        self._pair = [scored.classes.index(favoured), scored.classes.index(other)]
        probabilities = scored.probabilities[:, self._pair]
        self._favoured_share = ratio(probabilities[:, 0], probabilities.sum(1))
        self._called_either = np.isin(scored.calls, self._pair)
        self.totals = [int((scored.truth == index).sum()) for index in self._pair]

    def missed(self, threshold: float) -> list[Subset]:
        """Return the missed scans of the favoured class, and then those of the other."""
        scored = self._cohort.scored
        wrong = self._calls(threshold) != scored.truth
        subsets = []
        for index in self._pair:
            name = f"{scored.classes[index]} missed at a threshold of {threshold:.0%}"
            subsets.append(self._cohort.subset(name, wrong & (scored.truth == index)))
        return subsets

    def point(self, threshold: float) -> tuple[float, float]:
        """Return the number of the other class's misses, and the favoured class's sensitivity."""
        truth = self._cohort.scored.truth
        right = self._calls(threshold) == truth
        favoured_found, other_found = ((right & (truth == index)).sum() for index in self._pair)
        favoured_total, other_total = self.totals
        return other_total - other_found, favoured_found / max(1, favoured_total)

    def line(self) -> Line:
        x, y = np.array([self.point(percent / 100) for percent in range(1, 100)]).T
        return Line(self.favoured, x, y, [])

    def _calls(self, threshold: float) -> Integers:
        favoured, other = self._pair
        decided = np.where(self._favoured_share >= threshold, favoured, other)
        return np.where(self._called_either, decided, self._cohort.scored.calls)
