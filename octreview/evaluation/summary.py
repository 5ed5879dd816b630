"""A summary holds every figure for one set of predictions, as plain values that are ready for JSON."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from octreview.domain.patient_id import canonical_id
from octreview.evaluation import metrics
from octreview.evaluation.bootstrap import interval, patient_groups, resampled_confusions
from octreview.evaluation.metrics import Floats, Integers
from octreview.evaluation.weighted import resampled_calibration, resampled_ranking


@dataclass(frozen=True)
class Scored:
    """These are scans that have both a label and a call, each given as an index into `classes`."""

    classes: Sequence[str]
    truth: Integers
    calls: Integers
    probabilities: Floats
    patients: Sequence[str]

    @property
    def counts(self) -> Integers:
        return metrics.confusion(self.truth, self.calls, len(self.classes))

    def only(self, scans: Integers) -> "Scored":
        """Return the scans at these positions."""
        patients = [self.patients[scan] for scan in scans]
        return Scored(self.classes, self.truth[scans], self.calls[scans], self.probabilities[scans], patients)

    def resampled_counts(self) -> Floats:
        """Return a confusion matrix for each replicate.

        The same patients are drawn for any two `Scored` of the same scans, which pairs them.
        """
        groups = patient_groups(self.patients)
        resampled = resampled_confusions(self.truth, self.calls, groups, len(self.classes))
        return resampled if groups.any() else resampled[:0]  # one patient drawn again would pass for certainty


def summarise(scored: Scored) -> dict[str, Any]:
    """Return fractions, with None for what is undefined. `intervals` holds 95% intervals of the figures beside it."""
    counts = scored.counts
    ranking = metrics.ranking_metrics(scored.truth, scored.probabilities)
    calibration = metrics.calibration_metrics(scored.truth, scored.calls, scored.probabilities)
    overall = metrics.overall_metrics(counts) | metrics.macro_means(ranking) | calibration
    by_class = metrics.class_metrics(counts) | ranking
    resampled_overall, resampled_by_class = _resampled_figures(scored)
    return {
        "scans": len(scored.truth),
        "patients": len({canonical_id(patient) for patient in scored.patients if patient}),
        "scans_without_patient": list(scored.patients).count(""),
        **{name: defined(value) for name, value in overall.items()},
        "intervals": {name: interval(values) for name, values in resampled_overall.items()},
        "classes": list(scored.classes),
        "confusion": counts.tolist(),
        "per_class": {
            label: {
                "scans": int(np.sum(scored.truth == index)),
                **{name: defined(values[index]) for name, values in by_class.items()},
                "intervals": {name: interval(values[:, index]) for name, values in resampled_by_class.items()},
            }
            for index, label in enumerate(scored.classes)
        },
    }


def _resampled_figures(scored: Scored) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """Return the replicates of the overall figures, and of those by class."""
    groups = patient_groups(scored.patients)
    counts = scored.resampled_counts()
    ranking = resampled_ranking(scored.truth, scored.probabilities, groups)
    calibration = resampled_calibration(scored.truth, scored.calls, scored.probabilities, groups)
    if not len(counts):  # there is only one patient
        ranking = {name: values[:0] for name, values in ranking.items()}
        calibration = {name: values[:0] for name, values in calibration.items()}
    overall = metrics.overall_metrics(counts) | calibration | metrics.macro_means(ranking)
    return overall, metrics.class_metrics(counts) | ranking


def defined(value: Any) -> float | None:
    """Return the value as a float, or None in place of NaN, which JSON lacks."""
    return float(value) if math.isfinite(value) else None
