"""This works out a validation from the models' answers. The command, the window and the Python API all call it."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from octreview.analysis.cohort import Question
from octreview.analysis.validation.operating_point import OperatingPoint, choose_operating_point
from octreview.analysis.validation.population import Population, Units, population_of
from octreview.analysis.validation.result import Estimates, Group, Validation
from octreview.analysis.validation.subgroups import Grouping
from octreview.analysis.validation.tasks import Task, tasks_of
from octreview.domain.classes import ABNORMAL
from octreview.domain.prediction import ModelId
from octreview.errors import UserError
from octreview.evaluation.estimates import Estimate, Mask, Resampled
from octreview.models.saved import STARTERS, SavedModel
from octreview.support.parallel import Progress, no_progress

Tasks = Mapping[ModelId, Sequence[Task]]
RESAMPLING = "Resampling patients"


class Wanted(NamedTuple):
    """An operating point is to be chosen for this."""

    sensitivity: float
    target: str = ABNORMAL


class _Part(NamedTuple):
    units: Units
    column: str
    name: str
    is_band: bool
    mask: Mask


def validate(
    question: Question,
    groupings: Sequence[Grouping] = (),
    operating: OperatingPoint | Wanted | None = None,
    progress: Progress = no_progress,
) -> Validation:
    """Judge every model of the question on the same scans."""
    population = population_of(question)
    all_units = population.units()
    if isinstance(operating, Wanted):
        point: OperatingPoint | None = choose_operating_point(
            population, all_units, operating.target, operating.sensitivity
        )
    else:
        point = operating
    thresholds = _thresholds(point, question, all_units[0])
    tasks = {
        units.name: {model: list(tasks_of(units, model, point, thresholds.get(model, {}))) for model in units.answers}
        for units in all_units
    }
    baseline = _baseline(population)
    parts = [part for units in all_units for part in _parts(units, groupings)]
    groups = []
    for done, part in enumerate(parts):
        report = partial(progress, RESAMPLING, done, len(parts))
        groups.append(_group(part, tasks[part.units.name], baseline, report))
    progress(RESAMPLING, len(parts), len(parts))
    by_name = {units.name: units for units in all_units}
    return Validation(question, population, by_name, baseline, groups, point, thresholds)


def _baseline(population: Population) -> ModelId:
    """This is the first of the starters that takes part, or else the last model."""
    models = list(population.questions)
    return next((model for model in _starter_ids() if model in models), models[-1])


@cache
def _starter_ids() -> list[ModelId]:
    return [SavedModel.open(name).id for name in STARTERS]


def _thresholds(point: OperatingPoint | None, question: Question, scans: Units) -> dict[ModelId, dict[str, float]]:
    if point is None:
        return {}
    thresholds = point.thresholds_for(question.cards)
    chosen_for = [answers for model, answers in scans.answers.items() if model in thresholds]
    if not chosen_for:
        raise UserError("That operating point was chosen for other models. A threshold holds only for its own.")
    if not any(point.target in answers.scores for answers in chosen_for):
        raise UserError(f"That operating point is for {point.target}. Map the labels as when it was chosen.")
    return thresholds


def _parts(units: Units, groupings: Sequence[Grouping]) -> list[_Part]:
    parts = [_Part(units, "", "", False, np.ones(len(units.members), bool))]
    for grouping in groupings:
        names = np.array([grouping.group_of_scans([entry.scan for entry in scans]) for scans in units.members])
        for name in dict.fromkeys(grouping.groups):
            mask = names == name
            if mask.any():
                parts.append(_Part(units, grouping.column, name, name in grouping.bands, mask))
    return parts


def _group(part: _Part, tasks: Tasks, baseline: ModelId, report_progress: Callable[[], None]) -> Group:
    resampled = {}
    for model, of_model in tasks.items():
        for task in of_model:
            report_progress()  # which is when the window can cancel
            if (task.included & part.mask).any():
                resampled[model, task.name] = Resampled.of(task.among(part.mask), task.with_probabilities)
    baseline_tasks = {task.name: task for task in tasks[baseline]}
    estimates: Estimates = {model: {} for model in tasks}
    differences: Estimates = {model: {} for model in tasks}
    for model, of_model in tasks.items():
        for task in of_model:
            figures = resampled.get((model, task.name))
            for key, name in task.figures.items():
                estimates[model][key] = figures.estimate(name) if figures else Estimate(None)
            other = baseline_tasks.get(task.name)
            if figures and other and model != baseline and task.pairs_with(other):
                for key, name in task.figures.items():
                    differences[model][key] = figures.difference(resampled[baseline, task.name], name)
    members = [part.units.members[index] for index in np.flatnonzero(part.mask).tolist()]
    return Group(part.units.name, part.column, part.name, part.is_band, members, estimates, differences)
