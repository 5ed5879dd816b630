"""Every figure for one set of predictions, as plain values ready for JSON."""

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
    """Scans that have both a label and a call, each given as an index into `classes`."""

    classes: Sequence[str]
    truth: Integers
    calls: Integers
    probabilities: Floats
    patients: Sequence[str]

    @property
    def counts(self) -> Integers:
        return metrics.confusion(self.truth, self.calls, len(self.classes))

    def only(self, scans: Integers) -> "Scored":
        patients = [self.patients[scan] for scan in scans]
        return Scored(self.classes, self.truth[scans], self.calls[scans], self.probabilities[scans], patients)

    def resampled_counts(self) -> Floats:
        """The same patients are drawn for any two `Scored` of the same scans, which pairs them."""
        groups = patient_groups(self.patients)
        resampled = resampled_confusions(self.truth, self.calls, groups, len(self.classes))
        return resampled if groups.any() else resampled[:0]  # one patient drawn again would pass for certainty


def summarise(scored: Scored) -> dict[str, Any]:
    """Fractions, with None for what is undefined. `intervals` holds 95% intervals of the figures beside it."""
    counts, resampled = scored.counts, scored.resampled_counts()
    ranking = metrics.ranking_metrics(scored.truth, scored.probabilities)
    by_class = metrics.class_metrics(counts) | ranking
    groups = patient_groups(scored.patients)
    resampled_areas = resampled_ranking(scored.truth, scored.probabilities, groups)
    resampled_others = resampled_calibration(scored.truth, scored.calls, scored.probabilities, groups) | {
        f"macro_{name}": metrics.mean_where_defined(values) for name, values in resampled_areas.items()
    }
    resampled_by_class = metrics.class_metrics(resampled) | {
        name: own[: len(resampled)] for name, own in resampled_areas.items()
    }
    resampled_overall = metrics.overall_metrics(resampled) | {
        name: own[: len(resampled)] for name, own in resampled_others.items()
    }
    overall = {
        **metrics.overall_metrics(counts),
        **{f"macro_{name}": metrics.mean_where_defined(values) for name, values in ranking.items()},
        **metrics.calibration_metrics(scored.truth, scored.calls, scored.probabilities),
    }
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


def defined(value: Any) -> float | None:
    return float(value) if math.isfinite(value) else None
