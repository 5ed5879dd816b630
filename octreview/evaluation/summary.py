"""A summary holds every figure for one set of predictions, as plain values that are ready for JSON."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from octreview.domain.classes import ABNORMAL, ClassMap
from octreview.domain.patient_id import canonical_id
from octreview.domain.prediction import OTHER_DISEASE
from octreview.domain.vocabulary import OTHER
from octreview.evaluation import metrics
from octreview.evaluation.bootstrap import interval, patient_groups, resampled_confusions
from octreview.evaluation.metrics import Floats, Integers
from octreview.evaluation.weighted import resampled_calibration, resampled_ranking


@dataclass(frozen=True)
class Scored:
    """These are scans that have both a label and an answer, given as indices into `classes` and `columns`."""

    classes: Sequence[str]
    truth: Integers
    calls: Integers
    probabilities: Floats
    patients: Sequence[str]

    @classmethod
    def of(
        cls,
        classes: Sequence[str],
        labels: Sequence[str],
        calls: Sequence[str],
        probabilities: Floats,
        patients: Sequence[str],
    ) -> "Scored":
        """Take the labels and the calls by name."""
        numbers = {OTHER_DISEASE: len(classes)} | {name: number for number, name in enumerate(classes)}
        truth = np.array([numbers[label] for label in labels], np.int64)
        return cls(classes, truth, np.array([numbers[call] for call in calls], np.int64), probabilities, patients)

    @property
    def columns(self) -> list[str]:
        """A scan is called one of the classes or another disease, which is an error whatever its class."""
        return [*self.classes, OTHER_DISEASE]

    @property
    def call_names(self) -> NDArray[np.str_]:
        return np.array(self.columns)[self.calls]

    @property
    def likeliest(self) -> Integers:
        """These are the calls, with the likeliest class in place of another disease. Calibration rests on them."""
        return np.where(self.calls < len(self.classes), self.calls, self.probabilities.argmax(1))

    @property
    def counts(self) -> Integers:
        """This confusion matrix has a row for each class, and the `columns`."""
        return metrics.confusion(self.truth, self.calls, len(self.columns))[:-1]

    @cached_property
    def groups(self) -> Integers:
        """This numbers each scan's patient."""
        return patient_groups(self.patients)

    def only(self, scans: Integers) -> "Scored":
        """Return the scans at these positions."""
        patients = [self.patients[scan] for scan in scans]
        return Scored(self.classes, self.truth[scans], self.calls[scans], self.probabilities[scans], patients)

    def resampled_counts(self) -> Floats:
        """Return a confusion matrix for each replicate.

        The same patients are drawn for any two `Scored` of the same scans, which pairs them.
        """
        groups = self.groups
        resampled = resampled_confusions(self.truth, self.calls, groups, len(self.columns))[:, :-1]
        return resampled if groups.any() else resampled[:0]  # one patient drawn again would pass for certainty


def scored_call(call: str, class_map: ClassMap) -> str:
    """Return the column that a call, or the status `other`, is scored in. A class such as ABNORMAL takes that in."""
    if call != OTHER_DISEASE:
        return class_map.of(call)
    return next((name for name in (OTHER, ABNORMAL) if name in class_map.classes), OTHER_DISEASE)


def joined_probabilities(probabilities: NDArray, model_classes: Sequence[str], class_map: ClassMap) -> Floats:
    """Where a mapping joins several of a model's classes, their probabilities add up."""
    scored_as = [class_map.classes.index(class_map.of(name)) for name in model_classes]
    return probabilities.reshape(-1, len(model_classes)) @ np.eye(len(class_map.classes))[scored_as]


def summarise(scored: Scored) -> dict[str, Any]:
    """Return fractions, with None for what is undefined. `intervals` holds 95% intervals of the figures beside it."""
    counts = scored.counts
    ranking = metrics.ranking_metrics(scored.truth, scored.probabilities)
    calibration = metrics.calibration_metrics(scored.truth, scored.likeliest, scored.probabilities)
    overall = metrics.overall_metrics(counts) | metrics.macro_means(ranking) | calibration
    by_class = metrics.class_metrics(counts) | ranking
    resampled_overall, resampled_by_class = resampled_figures(scored)
    return {
        "scans": len(scored.truth),
        "patients": len({canonical_id(patient) for patient in scored.patients if patient}),
        "scans_without_patient": list(scored.patients).count(""),
        **{name: defined(value) for name, value in overall.items()},
        "intervals": {name: interval(values) for name, values in resampled_overall.items()},
        "classes": list(scored.classes),
        "confusion": counts[:, :-1].tolist(),
        OTHER_DISEASE: int(counts[:, -1].sum()),
        "per_class": {
            label: {
                "scans": int(np.sum(scored.truth == index)),
                OTHER_DISEASE: int(counts[index, -1]),
                **{name: defined(values[index]) for name, values in by_class.items()},
                "intervals": {name: interval(values[:, index]) for name, values in resampled_by_class.items()},
            }
            for index, label in enumerate(scored.classes)
        },
    }


def resampled_figures(scored: Scored) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """Return the replicates of the overall figures, and of those by class."""
    groups = scored.groups
    counts = scored.resampled_counts()
    ranking = resampled_ranking(scored.truth, scored.probabilities, groups)
    calibration = resampled_calibration(scored.truth, scored.likeliest, scored.probabilities, groups)
    if not len(counts):  # there is only one patient
        ranking = {name: values[:0] for name, values in ranking.items()}
        calibration = {name: values[:0] for name, values in calibration.items()}
    overall = metrics.overall_metrics(counts) | calibration | metrics.macro_means(ranking)
    return overall, metrics.class_metrics(counts) | ranking


def defined(value: Any) -> float | None:
    """Return the value as a float, or None in place of NaN, which JSON lacks."""
    return float(value) if math.isfinite(value) else None
