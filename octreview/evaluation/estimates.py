"""An estimate is a figure with its interval and, if it is a share, with its counts. It suits small groups too."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from octreview.evaluation.bootstrap import interval
from octreview.evaluation.metrics import Floats
from octreview.evaluation.named_figures import all_figures, counted_figures, resampled_named_figures
from octreview.evaluation.summary import Scored, defined

FEWEST_TO_RESAMPLE = 5  # patients; fewer give an interval that is far too narrow
Mask = NDArray[np.bool_]


class Estimate(NamedTuple):
    value: float | None
    interval: list[float] | None = None
    hits: int | None = None
    out_of: int | None = None


@dataclass(frozen=True)
class Resampled:
    """It has the figures of some scans by their flat names, as observed and in each resampling of their patients."""

    scored: Scored
    observed: dict[str, Floats]
    replicates: dict[str, Floats]

    @classmethod
    def of(cls, scored: Scored, with_probabilities: bool) -> "Resampled":
        if with_probabilities:
            return cls(scored, all_figures(scored), resampled_named_figures(scored))
        observed = counted_figures(scored.counts, scored.classes)
        return cls(scored, observed, counted_figures(scored.resampled_counts(), scored.classes))

    def estimate(self, name: str) -> Estimate:
        value = defined(self.observed[name])
        if value is None or not self._is_meaningful(name):
            return Estimate(None)
        share = self._share(name)
        if share is None:
            return Estimate(value, _interval(self.scored, self.replicates[name]))
        return estimate_share(self.scored, *share, self.replicates[name])

    def difference(self, other: "Resampled", name: str) -> Estimate:
        """Return this figure less the other's. Both must be of the same scans, so that the same patients were drawn."""
        value = defined(self.observed[name] - other.observed[name])
        if value is None or not self._is_meaningful(name):
            return Estimate(None)
        return Estimate(value, _interval(self.scored, self.replicates[name] - other.replicates[name]))

    def _is_meaningful(self, name: str) -> bool:
        """A mean over the classes says something else in a group that has only one of them."""
        return name not in ("balanced_accuracy", "macro_f1") or len(np.unique(self.scored.truth)) > 1

    def _share(self, name: str) -> tuple[Mask, Mask] | None:
        """Return the scans that a figure is a share of, and those that count towards it."""
        truth, calls = self.scored.truth, self.scored.calls
        if name == "accuracy":
            return np.ones(len(truth), bool), truth == calls
        class_name, _, figure = name.rpartition(" ")
        if not class_name:
            return None
        index = self.scored.classes.index(class_name)
        shares = {
            "sensitivity": (truth == index, calls == index),
            "specificity": (truth != index, calls != index),
            "precision": (calls == index, truth == index),
        }
        return shares.get(figure)


def estimate_share(scored: Scored, among: Mask, hits: Mask, replicates: Floats) -> Estimate:
    """Estimate which share of the scans `among` are `hits`."""

    def patients(scans: Mask) -> int:
        return len(np.unique(scored.groups[scans]))

    count, out_of = int((among & hits).sum()), int(among.sum())
    if not out_of:
        return Estimate(None, None, count, out_of)
    bounds = _interval(scored, replicates)
    # Resampling only repeats the errors that there are, so with those of a few patients its interval is too narrow.
    if bounds is None or min(patients(among & hits), patients(among & ~hits)) < FEWEST_TO_RESAMPLE:
        bounds = exact_interval(count / out_of, patients(among))
    return Estimate(count / out_of, bounds, count, out_of)


def _interval(scored: Scored, replicates: Floats) -> list[float] | None:
    bounds = interval(replicates)
    if bounds is None or np.isclose(bounds[0], bounds[1]) or scored.groups.max() + 1 < FEWEST_TO_RESAMPLE:
        return None
    return bounds


def exact_interval(share: float, patients: int) -> list[float]:
    """Return Clopper and Pearson's 95% interval, as if each patient had given one scan, which errs on the wide side."""
    from scipy.special import betaincinv

    hits = share * patients
    low = betaincinv(hits, patients - hits + 1, 0.025) if share > 0 else 0
    high = betaincinv(hits + 1, patients - hits, 0.975) if share < 1 else 1
    return [float(low), float(high)]


def threshold_for(sensitivity: float, positive_scores: Iterable[float]) -> float:
    """Return the highest threshold that at least this share of the scores reach."""
    highest_first = sorted(positive_scores, reverse=True)
    needed = int(np.ceil(round(sensitivity * len(highest_first), 9)))
    return float(highest_first[max(needed, 1) - 1])
