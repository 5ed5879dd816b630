"""ROC, precision-recall, reliability and coverage curves, and the trade between two classes."""

from dataclasses import dataclass

import numpy as np

from octreview.analysis.cohort import LEFT_OUT_UNFAMILIAR, Cohort, Subset
from octreview.evaluation.metrics import Floats, confidence_bins, ratio

MARKED_THRESHOLDS = (0.1, 0.3, 0.5, 0.7, 0.9)
MOST_POINTS = 1000


@dataclass(frozen=True)
class Line:
    name: str
    x: Floats
    y: Floats
    dots: list[tuple[float, float, Subset]]


def ranking_curves(cohort: Cohort) -> tuple[list[Line], list[Line]]:
    """ROC and precision-recall, each class against the rest. A dot holds the scans that its threshold gets wrong."""
    from sklearn.metrics import precision_recall_curve, roc_curve

    roc, precision_recall, scored = [], [], cohort.scored
    for index, name in enumerate(scored.classes):
        member, scores = scored.truth == index, scored.probabilities[:, index]
        if member.all() or not member.any():
            continue
        roc_dots, precision_dots = [], []
        for threshold in MARKED_THRESHOLDS:
            if (called := scores >= threshold).any():
                wrong = cohort.subset(f"Wrong about {name} at a threshold of {threshold:.0%}", called != member)
                roc_dots.append((called[~member].mean(), called[member].mean(), wrong))
                precision_dots.append((called[member].mean(), member[called].mean(), wrong))
        precision, recall, _ = precision_recall_curve(member, scores, drop_intermediate=True)
        alarms, found, _ = roc_curve(member, scores)
        roc.append(Line(name, _thinned(alarms), _thinned(found), roc_dots))
        precision_recall.append(Line(name, _thinned(recall), _thinned(precision), precision_dots))
    return roc, precision_recall


def _thinned(values: Floats) -> Floats:
    return values[np.linspace(0, len(values) - 1, min(len(values), MOST_POINTS)).round().astype(int)]


def reliability(cohort: Cohort) -> Line:
    """Accuracy against the confidence of the call, in the bins of the ECE."""
    scored = cohort.scored
    confidence, bins = confidence_bins(scored.calls, scored.probabilities)
    dots = [
        (
            confidence[own].mean(),
            (scored.calls == scored.truth)[own].mean(),
            cohort.subset(f"Called with {confidence[own].min():.0%} to {confidence[own].max():.0%} confidence", own),
        )
        for own in (bins == each for each in np.unique(bins))
    ]
    return Line("", np.array([dot[0] for dot in dots]), np.array([dot[1] for dot in dots]), dots)


def risk_and_coverage(cohort: Cohort) -> Line:
    """The error rate among the surest calls, against their share of all scans that have a reference. Unfamiliar scans
    are never covered. A dot holds the scans that its threshold sets aside."""
    scored, question = cohort.scored, cohort.question
    confidence, wrong = confidence_bins(scored.calls, scored.probabilities)[0], scored.calls != scored.truth
    total = len(wrong) + sum(
        question.truth_of(entry) in scored.classes for entry in cohort.left_out.get(LEFT_OUT_UNFAMILIAR, ())
    )
    kept, own = np.arange(1, len(wrong) + 1), question.card.calibration.unsure_below
    dots = [
        (sure.sum() / total, wrong[sure].mean(), cohort.subset(name, ~sure))
        for threshold, name in ((own, f"Unsure: under {own:.0%}"), (0.9, "Under 90%"), (0.95, "Under 95%"))
        if (sure := confidence >= threshold).any()
    ]
    return Line(
        "", _thinned(kept / total), _thinned(wrong[np.argsort(-confidence, kind="stable")].cumsum() / kept), dots
    )


class TradeOff:
    """Scans called either of two classes go to the `favoured` one once its share of the two probabilities reaches a
    threshold. At one half that is the model's own call; other calls never change."""

    def __init__(self, cohort: Cohort, favoured: str, other: str) -> None:
        self._cohort, self.favoured, self.other = cohort, favoured, other
        scored = cohort.scored
        self._pair = [scored.classes.index(name) for name in (favoured, other)]
        self._share = ratio(scored.probabilities[:, self._pair[0]], scored.probabilities[:, self._pair].sum(1))
        self._open = np.isin(scored.calls, self._pair)
        self.totals = [int((scored.truth == index).sum()) for index in self._pair]

    def _calls(self, threshold: float) -> np.ndarray:
        return np.where(self._open, np.where(self._share >= threshold, *self._pair), self._cohort.scored.calls)

    def missed(self, threshold: float) -> list[Subset]:
        """Of the favoured class, then of the other."""
        calls, truth = self._calls(threshold), self._cohort.scored.truth
        return [
            self._cohort.subset(f"{name} missed at a threshold of {threshold:.0%}", (truth == index) & (calls != index))
            for name, index in zip((self.favoured, self.other), self._pair, strict=True)
        ]

    def point(self, threshold: float) -> tuple[float, float]:
        """The other class's misses, and the favoured one's sensitivity."""
        calls, truth = self._calls(threshold), self._cohort.scored.truth
        found = [((truth == index) & (calls == index)).sum() for index in self._pair]
        return self.totals[1] - found[1], found[0] / max(1, self.totals[0])

    def line(self) -> Line:
        x, y = np.array([self.point(threshold / 100) for threshold in range(1, 100)]).T
        return Line(self.favoured, x, y, [])
