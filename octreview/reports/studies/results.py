"""These are a finished study's numbers: each method's figures by seed, and its differences from the first method."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from octreview.errors import UserError
from octreview.evaluation.folds import by_fold, folds_of, paired_t_test
from octreview.evaluation.metrics import Floats
from octreview.evaluation.named_figures import all_figures, counted_figures
from octreview.evaluation.predictions_file import PredictionsFile, read_predictions
from octreview.evaluation.seeds import Difference, hierarchical_bootstrap, holm
from octreview.training.runs.history import History, read_history
from octreview.training.runs.study import Row, StudyFolder

TEST = "test"  # the one task of a run that is not cross-validated
RAREST = "rarest "


@dataclass(frozen=True)
class Method:
    """A method is a row of the study, or one head of a row that compares several. Its lists have an item a seed."""

    name: str
    key: str  # in the runs' events
    histories: list[History]
    files: list[PredictionsFile]

    @property
    def scans_by_class(self) -> dict[str, int]:
        """Count the test scans. A class that a fine-tuned model keeps has none, and is left out."""
        scored = self.files[0].scored
        counts = zip(scored.classes, scored.counts.sum(1).tolist(), strict=True)
        return {name: count for name, count in counts if count}

    @property
    def cross_validated(self) -> bool:
        return "fold" in self.files[0].rows[0].cells

    @cached_property
    def figures(self) -> dict[str, Floats]:
        """Each figure is an array of (seeds, folds)."""
        by_seed = [
            by_fold(file.scored, folds_of(file)) if self.cross_validated else all_figures(file.scored)
            for file in self.files
        ]
        return {name: np.array([np.atleast_1d(figures[name]) for figures in by_seed]) for name in by_seed[0]}

    @cached_property
    def bootstrapped(self) -> dict[str, tuple[Floats, Floats]]:
        """Give each counted figure by seed, and by (seed, replicate). Patients are drawn alike for all methods."""
        classes = self.files[0].scored.classes
        observed = counted_figures(np.stack([file.scored.counts for file in self.files]), classes)
        resampled = counted_figures(np.stack([file.scored.resampled_counts() for file in self.files]), classes)
        return {name: (observed[name], resampled[name]) for name in observed}

    def mean_and_sd(self, figure: str) -> tuple[float, float]:
        values = self.figures[figure]
        return float(values.mean()), float(values.std(ddof=1)) if values.size > 1 else np.nan

    def resolve(self, figures: tuple[str, ...]) -> list[str]:
        """Replace `rarest` by the class with the fewest test scans, and drop the figures of classes that have none."""
        counts = self.scans_by_class
        rarest = min(counts, key=counts.__getitem__)
        resolved = []
        for name in figures:
            if name.startswith(RAREST):
                name = f"{rarest} {name.removeprefix(RAREST)}"
            class_name = name.rpartition(" ")[0]
            if name not in resolved and (not class_name or class_name in counts):
                resolved.append(name)
        return resolved


@dataclass(frozen=True)
class Comparison:
    """This is the test of one figure between the study's first method and another."""

    task: str
    reference: str
    method: str
    figure: str
    difference: Difference  # the reference minus the method
    t_test_p: float | None  # over folds
    holm_p: float = np.nan


def read_methods(folder: StudyFolder) -> dict[str, list[Method]]:
    """Return each task's methods."""
    tasks: dict[str, list[Method]] = {}
    for row in folder.study.rows:
        for task, method in _methods_of_row(folder, row):
            tasks.setdefault(task, []).append(method)
    if not tasks:
        raise UserError(f"No row of the study has the task {folder.study.tasks[0]}.")
    for methods in tasks.values():
        _check_pairing(methods)
    return tasks


def _methods_of_row(folder: StudyFolder, row: Row) -> Iterator[tuple[str, Method]]:
    study = folder.study
    runs = [folder.run(row, seed) for seed in study.seeds]
    histories = [read_history(run.events) for run in runs]
    if not all("start" in history.latest for history in histories):
        raise UserError(f"A run of {row.name} has lost its events.jsonl.")
    if "folds" not in histories[0].latest:
        yield TEST, Method(row.name, "", histories, [read_predictions(run.test_predictions) for run in runs])
        return
    predicted = histories[0].latest["folds"]["predicted"]
    has_several_heads = len({key for _, key in predicted}) > 1
    for task, key in predicted:
        if not study.tasks or task in study.tasks:
            files = [read_predictions(run.fold_predictions(task, key)) for run in runs]
            name = f"{row.name}, {key}" if has_several_heads else row.name
            yield task, Method(name, key, histories, files)


def _check_pairing(methods: list[Method]) -> None:
    def scans(file: PredictionsFile) -> list[list[str]]:
        return [[row.cells.get(key, "") for key in ("path", "frame", "patient", "label")] for row in file.rows]

    first = scans(methods[0].files[0])
    for method in methods:
        if any(scans(file) != first for file in method.files):
            raise UserError(f"The runs of {method.name} and {methods[0].name} were not all tested on the same scans.")


def compare_methods(tasks: dict[str, list[Method]], folder: StudyFolder) -> list[Comparison]:
    """Holm's family is every test of the study."""
    same_patients = folder.study.patients_drawn == "once for all seeds"
    comparisons = []
    for task, (reference, *others) in tasks.items():
        for method in others:
            for figure in reference.resolve(folder.study.tested):
                comparisons.append(_compare(task, reference, method, figure, same_patients))
    adjusted = holm([comparison.difference.p for comparison in comparisons])
    return [replace(comparison, holm_p=float(p)) for comparison, p in zip(comparisons, adjusted, strict=True)]


def _compare(task: str, reference: Method, method: Method, figure: str, same_patients: bool) -> Comparison:
    reference_observed, reference_resampled = reference.bootstrapped[figure]
    observed, resampled = method.bootstrapped[figure]
    difference = hierarchical_bootstrap(reference_observed - observed, reference_resampled - resampled, same_patients)
    t_test_p = None
    if method.cross_validated:
        t_test_p = paired_t_test(reference.figures[figure].mean(0), method.figures[figure].mean(0))
    return Comparison(task, reference.name, method.name, figure, difference, t_test_p)
