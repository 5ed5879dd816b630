"""A task is one way to score a model's answers, such as among its classes or as normal against abnormal."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from octreview.analysis.validation.operating_point import OperatingPoint, positives_and_negatives
from octreview.analysis.validation.population import Answers, Units
from octreview.domain.classes import ABNORMAL, HEALTHY_CLASSES, NORMAL
from octreview.domain.prediction import OTHER_DISEASE, UNFAMILIAR, ModelId
from octreview.evaluation.estimates import Mask
from octreview.evaluation.metrics import Floats
from octreview.evaluation.named_figures import BY_CLASS, COUNTED, COUNTED_BY_CLASS, OVERALL
from octreview.evaluation.summary import Scored

CLASSES, SCREENING, OPERATING, REFUSALS = "classes", "normal or abnormal", "operating point", "refusals"
AS_ERRORS = "refusals as errors"
# A task of two outcomes is scored as ABNORMAL against NORMAL, whatever they stand for.
YES_OR_NO = {
    "sensitivity": f"{ABNORMAL} sensitivity",
    "specificity": f"{ABNORMAL} specificity",
    "ppv": f"{ABNORMAL} precision",
    "npv": f"{NORMAL} precision",
    "balanced_accuracy": "balanced_accuracy",
}


class FigureKey(NamedTuple):
    task: str
    figure: str
    of_class: str = ""


@dataclass(frozen=True)
class Task:
    name: str
    included: Mask  # of all the units
    scored: Scored  # of those that are included
    figures: Mapping[FigureKey, str]  # with their flat names
    with_probabilities: bool = False

    def among(self, group: Mask) -> Scored:
        return self.scored.only(np.flatnonzero(group[self.included]))

    def pairs_with(self, other: "Task") -> bool:
        same_classes = set(self.scored.classes) == set(other.scored.classes)
        return same_classes and np.array_equal(self.included, other.included)


def tasks_of(
    units: Units, model: ModelId, point: OperatingPoint | None, thresholds: Mapping[str, float]
) -> Iterator[Task]:
    """`thresholds` are this model's at the operating point, by unit."""
    answers = units.answers[model]
    answered = units.refused_by_none
    yield _among_classes(units, answers, answered)
    if ABNORMAL in answers.scores:
        yield _screening(units, answers, answered)
    if point and units.name in thresholds and point.target in answers.scores:
        yield _at_threshold(units, model, point, thresholds[units.name])
    if not answered.all():
        yield _refusals(units, answers)
        yield _with_refusals_as_errors(units, answers)


def _among_classes(units: Units, answers: Answers, answered: Mask) -> Task:
    included = answered & np.isin(answers.truth, answers.classes)
    has_probabilities = answers.probabilities is not None
    figures = {FigureKey(CLASSES, name): name for name in (OVERALL if has_probabilities else COUNTED)}
    for class_name in answers.classes:
        for name in BY_CLASS if has_probabilities else COUNTED_BY_CLASS:
            figures[FigureKey(CLASSES, name, class_name)] = f"{class_name} {name}"
    return Task(CLASSES, included, _scored(units, answers, included), figures, has_probabilities)


def _with_refusals_as_errors(units: Units, answers: Answers) -> Task:
    included = np.isin(answers.truth, answers.classes)
    figures = {FigureKey(AS_ERRORS, name): name for name in ("accuracy", "balanced_accuracy")}
    return Task(AS_ERRORS, included, _scored(units, answers, included), figures)


def _scored(units: Units, answers: Answers, included: Mask) -> Scored:
    """Any refusal that is included goes into the column that is always wrong."""
    calls = np.where(answers.calls == UNFAMILIAR, OTHER_DISEASE, answers.calls)
    probabilities = np.empty((len(calls), 0)) if answers.probabilities is None else answers.probabilities
    labels, people = answers.truth[included].tolist(), units.people[included].tolist()
    return Scored.of(answers.classes, labels, calls[included].tolist(), probabilities[included], people)


def _screening(units: Units, answers: Answers, answered: Mask) -> Task:
    included = answered & (units.health != "")
    is_called = ~np.isin(answers.calls, list(HEALTHY_CLASSES))
    scored = _yes_or_no(units, included, units.health == ABNORMAL, is_called, answers.scores[ABNORMAL])
    names = YES_OR_NO | {"auroc": f"{ABNORMAL} auroc"}
    figures = {FigureKey(SCREENING, name): flat for name, flat in names.items()}
    return Task(SCREENING, included, scored, figures, with_probabilities=True)


def _at_threshold(units: Units, model: ModelId, point: OperatingPoint, threshold: float) -> Task:
    """The patients that the threshold was chosen on are left out, unless there are no others."""
    positives, negatives = positives_and_negatives(units, model, point.target)
    included = positives | negatives
    is_new = point.is_new(units)
    if is_new.any():
        included &= is_new
    scores = units.answers[model].scores[point.target]
    figures = {FigureKey(OPERATING, name): flat for name, flat in YES_OR_NO.items()}
    return Task(OPERATING, included, _yes_or_no(units, included, positives, scores >= threshold, scores), figures)


def _refusals(units: Units, answers: Answers) -> Task:
    everything = np.ones(len(units.members), bool)
    is_refused = answers.calls == UNFAMILIAR
    scored = _yes_or_no(units, everything, everything, is_refused, is_refused.astype(float))
    return Task(REFUSALS, everything, scored, {FigureKey(REFUSALS, "refused"): YES_OR_NO["sensitivity"]})


def _yes_or_no(units: Units, included: Mask, is_positive: Mask, is_called: Mask, scores: Floats) -> Scored:
    return Scored(
        (ABNORMAL, NORMAL),
        truth=np.where(is_positive[included], 0, 1),
        calls=np.where(is_called[included], 0, 1),
        probabilities=np.column_stack([scores, 1 - scores])[included],
        patients=units.people[included].tolist(),
    )
