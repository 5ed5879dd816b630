"""A validation's result holds every figure of every model, in all and for each subgroup."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from octreview.analysis.cohort import Question
from octreview.analysis.matrices import Matrix
from octreview.analysis.validation.operating_point import OperatingPoint
from octreview.analysis.validation.population import EYE, SCAN, Population, Units
from octreview.analysis.validation.tasks import CLASSES, FigureKey
from octreview.domain.patient_id import canonical_id
from octreview.domain.prediction import ModelId
from octreview.errors import UserError
from octreview.evaluation.estimates import Estimate
from octreview.review.entry import Entry

Estimates = dict[ModelId, dict[FigureKey, Estimate]]
ROW_COLUMNS = (
    *("unit", "column", "group", "size", "patients", "task", "class", "figure", "model"),
    *("value", "low", "high", "count", "out_of", "difference", "difference_low", "difference_high"),
)


@dataclass(frozen=True)
class Group:
    """It has the figures of one subgroup, or of everything where `column` is empty."""

    unit: str
    column: str
    name: str
    is_band: bool  # of numbers or dates, so that its name is no text from the table
    members: list[list[Entry]]  # the scans of each scan or eye
    estimates: Estimates
    differences: Estimates  # each model's figure less the baseline's

    @property
    def size(self) -> int:
        return len(self.members)

    @cached_property
    def patients(self) -> int:
        """This counts only those that are known."""
        return len({canonical_id(first.scan.patient) for first, *_ in self.members if first.scan.patient})


@dataclass(frozen=True)
class Validation:
    question: Question
    population: Population
    units: dict[str, Units]
    baseline: ModelId  # the one that the others are compared with: a starter, if there is one
    groups: list[Group]
    operating_point: OperatingPoint | None
    thresholds: dict[ModelId, dict[str, float]]  # at that point, by scan and by eye

    @property
    def names(self) -> dict[ModelId, str]:
        """These are the models that take part, the judged one first."""
        return distinct_names({model: question.card.name for model, question in self.population.questions.items()})

    def overall(self, unit: str = SCAN) -> Group:
        return self.subgroups("", unit)[0]

    def subgroups(self, column: str, unit: str = SCAN) -> list[Group]:
        name = self.units_named(unit).name
        return [group for group in self.groups if (group.column, group.unit) == (column, name)]

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(group.column for group in self.groups if group.column))

    def value(self, figure: str, model: str = "", unit: str = SCAN, task: str = CLASSES) -> float | None:
        """Return a figure such as `balanced_accuracy` or `DME sensitivity` over all scans or eyes."""
        estimates = self.overall(unit).estimates[model_named(model, self.names)]
        of_class, _, name = figure.rpartition(" ")
        key = FigureKey(task, name, of_class)
        if key not in estimates:
            raise UserError(f"There is no figure {figure!r} of the task {task!r} by {unit}. `rows()` lists them all.")
        return estimates[key].value

    def confusion(self, model: str = "", unit: str = SCAN) -> Matrix:
        return self.units_named(unit).matrix(model_named(model, self.names))

    def rows(self) -> list[dict[str, Any]]:
        """Return a row for each figure of each model in each group, with the keys `ROW_COLUMNS`."""
        names = self.names
        return [row for group in self.groups for row in rows_of(group, names)]

    def to_json(self) -> dict[str, Any]:
        names = self.names
        return {
            "models": list(names.values()),
            "baseline": names[self.baseline],
            "left_out": {str(reason): len(entries) for reason, entries in self.population.left_out.items()},
            "confusion": {
                unit: {name: _matrix_json(units.matrix(model)) for model, name in names.items()}
                for unit, units in self.units.items()
            },
            "thresholds": {name: self.thresholds[model] for model, name in names.items() if model in self.thresholds},
            "figures": self.rows(),
        }

    def units_named(self, unit: str) -> Units:
        if unit not in (SCAN, EYE):
            raise UserError(f"The unit is {SCAN} or {EYE}, not {unit!r}.")
        return self.units.get(unit) or self.units[SCAN]  # where each eye has one scan, they are the same


def rows_of(group: Group, names: Mapping[ModelId, str]) -> Iterator[dict[str, Any]]:
    about_group = (group.unit, group.column, group.name, group.size, group.patients)
    for model, estimates in group.estimates.items():
        for key, estimate in estimates.items():
            difference = group.differences[model].get(key, Estimate(None))
            cells = (
                *about_group,
                *(key.task, key.of_class, key.figure, names[model]),
                *(estimate.value, *(estimate.interval or (None, None)), estimate.hits, estimate.out_of),
                *(difference.value, *(difference.interval or (None, None))),
            )
            yield dict(zip(ROW_COLUMNS, cells, strict=True))


def distinct_names(names: Mapping[ModelId, str]) -> dict[ModelId, str]:
    """Number the later ones of models that share a name."""
    counts: Counter[str] = Counter()
    distinct = {}
    for model, name in names.items():
        counts[name] += 1
        distinct[model] = name if counts[name] == 1 else f"{name} ({counts[name]})"
    return distinct


def model_named(name: str, names: Mapping[ModelId, str]) -> ModelId:
    """Without a name it is the first."""
    for model, candidate in names.items():
        if name.casefold() in ("", candidate.casefold()):
            return model
    raise UserError(f"No model here is named {name}. They are {', '.join(names.values())}.")


def _matrix_json(matrix: Matrix) -> dict[str, Any]:
    return {"labels": matrix.labels, "columns": matrix.columns, "counts": matrix.full_counts.tolist()}
