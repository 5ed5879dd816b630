"""These are a validation's tables, with a column for each model. The terminal, the window and the files share them."""

from dataclasses import replace
from itertools import groupby

from octreview.analysis.cohort import Subset, gather
from octreview.analysis.validation.population import SCAN
from octreview.analysis.validation.result import Group, Validation
from octreview.analysis.validation.tasks import AS_ERRORS, CLASSES, OPERATING, REFUSALS, SCREENING, FigureKey
from octreview.domain.prediction import ModelId
from octreview.evaluation.estimates import Estimate
from octreview.reports.drill_down import DrillDownTable, Row
from octreview.reports.errors.judged import judged_tables
from octreview.reports.errors.pairs import errors_in
from octreview.reports.estimates import UNDEFINED, difference_text, estimate_text
from octreview.reports.figures import WITHOUT_CLASS, confusion_table, figure_name
from octreview.reports.validation.names import Names
from octreview.reports.validation.remarks import labels_without_class
from octreview.support.text import counted, joined

TASK_ORDER = (SCREENING, CLASSES, OPERATING, REFUSALS, AS_ERRORS)
TASK_WORDS = {
    SCREENING: "Abnormal against normal",
    CLASSES: "Among the classes",
    REFUSALS: "Refused as unfamiliar",
    AS_ERRORS: "Among the classes, with each refusal as an error",
}
# A table leaves these to the list of every figure.
MINOR = ("macro_auprc", "nll", "brier", "f1", "auprc")
# Subgroups and differences have these, unless every figure is asked for.
HEADLINES = (
    FigureKey(SCREENING, "sensitivity"),
    FigureKey(SCREENING, "specificity"),
    FigureKey(SCREENING, "auroc"),
    FigureKey(CLASSES, "accuracy"),
    FigureKey(CLASSES, "balanced_accuracy"),
    FigureKey(OPERATING, "sensitivity"),
    FigureKey(OPERATING, "specificity"),
    FigureKey(REFUSALS, "refused"),
)


class Tables:
    """It words one validation under one set of names."""

    def __init__(self, validation: Validation, names: Names, every_figure: bool = False) -> None:
        self._validation = validation
        self._names = names
        self._class_name = names.redactor.class_name
        self._every_figure = every_figure

    def all(self) -> list[DrillDownTable]:
        validation = self._validation
        tables = []
        for unit in validation.units:
            tables += [self.overall(unit), *self.differences(unit), *self.matrices(unit)]
        tables += [self.subgroups(column, unit) for column in validation.columns for unit in validation.units]
        return tables + self.judged()

    def overall(self, unit: str) -> DrillDownTable:
        group = self._validation.overall(unit)
        keys = [key for key in _keys(group) if self._every_figure or key.figure not in MINOR]
        rows: list[Row] = [["Figure", *self._names.models.values()]]
        for task, of_task in groupby(keys, lambda key: key.task):
            rows.append([self._task_words(task)])
            if task == OPERATING:
                rows.append(["Threshold", *self._thresholds(group.unit)])
            rows += [[self._figure_words(key), *self._cells(group, key)] for key in of_task]
        size = counted(group.size, group.unit)
        if group.patients:
            size += f" of {counted(group.patients, 'known patient')}"
        if refused := int((~self._validation.units_named(unit).refused_by_none).sum()):
            size += f", less {refused:,} that a model refused"
        return DrillDownTable(f"By {group.unit}: {size}", rows)

    def differences(self, unit: str) -> list[DrillDownTable]:
        """Return no table if no other model can be paired with the baseline."""
        group = self._validation.overall(unit)
        models = [model for model in self._names.models if group.differences[model]]
        if not models:
            return []
        rows: list[Row] = [["Figure", *(self._names.models[model] for model in models)]]
        for key in self._chosen_keys(group):
            differences = [group.differences[model].get(key, Estimate(None)) for model in models]
            if any(each.value is not None for each in differences):
                rows.append([self._whole_words(key), *(difference_text(each, key.figure) for each in differences)])
        title = f"By {group.unit}: the difference from {self._names.models[self._validation.baseline]}"
        return [DrillDownTable(title, rows, "Shares differ by percentage points. Both models get the same patients.")]

    def subgroups(self, column: str, unit: str) -> DrillDownTable:
        overall = self._validation.overall(unit)
        groups = self._names.subgroups(column, unit)
        rows: list[Row] = [[column, f"{overall.unit.capitalize()}s", "Patients", *self._names.models.values()]]
        for key in self._chosen_keys(overall):
            rows.append([self._whole_words(key)])
            for group in groups:
                cells = self._cells(group, key)
                if set(cells) != {UNDEFINED}:
                    name = self._names.group(group)
                    one_of_each = Subset(f"{column}: {name}", [scans[0] for scans in group.members])
                    rows.append([name, one_of_each, f"{group.patients:,}", *cells])
        note = "A group is not listed under a figure that it leaves undefined."
        return DrillDownTable(f"By {overall.unit}, for each {column}", rows, note)

    def matrices(self, unit: str) -> list[DrillDownTable]:
        return [self._matrix(model, unit) for model in self._names.models]

    def judged(self) -> list[DrillDownTable]:
        """These rest on the same scans as the figures among the classes."""
        validation = self._validation
        scans = validation.units[SCAN]
        answered = Subset.where("", validation.population.entries, scans.refused_by_none).entries
        tables = []
        for model, name in self._names.models.items():
            cohort = gather(replace(validation.question, listed=answered, model=model))
            errors = [cohort.entries[position] for position in errors_in(cohort, None)]
            for table in judged_tables(cohort, errors, self._class_name):
                tables.append(replace(table, title=f"{table.title}: {name}"))
        return tables

    def _matrix(self, model: ModelId, unit: str) -> DrillDownTable:
        matrix = self._validation.units_named(unit).matrix(model)
        labels = [self._class_name(label) for label in matrix.labels]
        columns = [*labels[: len(matrix.classes)], *WITHOUT_CLASS]
        header, *_ = confusion_table([], columns, [], self._validation.question.noun)
        rows: list[Row] = [header]
        for label, shown_label in zip(matrix.labels, labels, strict=True):
            cells = [
                Subset(f"{shown_label}, called {shown_call}", matrix.cells.get((label, call), []))
                for call, shown_call in zip(matrix.columns, columns, strict=True)
            ]
            rows.append([shown_label, *cells])
        return DrillDownTable(f"By {matrix.unit}: the calls of {self._names.models[model]}", rows)

    def _chosen_keys(self, group: Group) -> list[FigureKey]:
        return [key for key in _keys(group) if self._every_figure or key in HEADLINES]

    def _cells(self, group: Group, key: FigureKey) -> list[str]:
        estimates = [group.estimates[model].get(key, Estimate(None)) for model in self._names.models]
        return [estimate_text(estimate, key.figure) for estimate in estimates]

    def _thresholds(self, unit: str) -> list[str]:
        thresholds = [self._validation.thresholds.get(model, {}).get(unit) for model in self._names.models]
        return [UNDEFINED if threshold is None else f"{threshold:.6g}" for threshold in thresholds]

    def _task_words(self, task: str) -> str:
        point = self._validation.operating_point
        if task == OPERATING and point:
            return f"{self._class_name(point.target)} at the point chosen for {100 * point.sensitivity:g}% sensitivity"
        lacking = labels_without_class(self._validation)
        if task == CLASSES and lacking:
            return f"{TASK_WORDS[task]}, so without {', '.join(map(self._class_name, lacking))}"
        return TASK_WORDS[task]

    def _figure_words(self, key: FigureKey) -> str:
        if key.task == REFUSALS:
            return "Share"
        return figure_name(joined(self._class_name(key.of_class), key.figure))

    def _whole_words(self, key: FigureKey) -> str:
        if key.task == REFUSALS:
            return TASK_WORDS[REFUSALS]
        task = "At the operating point" if key.task == OPERATING else TASK_WORDS[key.task]
        return f"{task}: {self._figure_words(key)}"


def _keys(group: Group) -> list[FigureKey]:
    """Return the figures that are defined for any model, task by task."""
    keys = {key: None for of in group.estimates.values() for key, estimate in of.items() if estimate.value is not None}
    return sorted(keys, key=lambda key: TASK_ORDER.index(key.task))
