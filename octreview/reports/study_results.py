"""A finished study's numbers: each method's figures by seed, and its differences from the first method."""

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
from octreview.training.runs.study import StudyFolder

TEST = "test"  # the one task of a run that is not cross-validated
RAREST = "rarest "


@dataclass(frozen=True)
class Method:
    """A row of the study, or one head of a row that compares several. Lists have one item a seed."""

    name: str
    key: str  # in the runs' events
    histories: list[History]
    files: list[PredictionsFile]

    @property
    def classes(self) -> list[str]:
        return list(self.files[0].scored.classes)

    @property
    def cross_validated(self) -> bool:
        return "fold" in self.files[0].rows[0].cells

    @cached_property
    def figures(self) -> dict[str, Floats]:
        """(seeds, folds)."""
        by_seed = [
            by_fold(file.scored, folds_of(file)) if self.cross_validated else all_figures(file.scored)
            for file in self.files
        ]
        return {name: np.array([np.atleast_1d(own[name]) for own in by_seed]) for name in by_seed[0]}

    @cached_property
    def bootstrapped(self) -> dict[str, tuple[Floats, Floats]]:
        """Each counted figure by seed, and by (seed, replicate) of patients that are drawn alike for all methods."""
        observed = counted_figures(np.stack([file.scored.counts for file in self.files]), self.classes)
        resampled = counted_figures(np.stack([file.scored.resampled_counts() for file in self.files]), self.classes)
        return {name: (observed[name], resampled[name]) for name in observed}

    def mean_and_sd(self, figure: str) -> tuple[float, float]:
        values = self.figures[figure]
        return float(values.mean()), float(values.std(ddof=1)) if values.size > 1 else np.nan

    def known(self, figures: tuple[str, ...]) -> list[str]:
        """With `rarest` as the class that has the fewest test scans, and less figures of classes that are not here."""
        rarest = self.classes[self.files[0].scored.counts.sum(1).argmin()]
        named = (f"{rarest} {name.removeprefix(RAREST)}" if name.startswith(RAREST) else name for name in figures)
        return [name for name in dict.fromkeys(named) if name in self.figures]


@dataclass(frozen=True)
class Test:
    task: str
    reference: str
    method: str
    figure: str
    difference: Difference  # the reference minus the method
    t_test_p: float | None  # over folds
    holm_p: float = np.nan


def read_methods(folder: StudyFolder) -> dict[str, list[Method]]:
    """By task."""
    study = folder.study
    tasks: dict[str, list[Method]] = {}
    for row in study.rows:
        runs = [folder.run(row, seed) for seed in study.seeds]
        histories = [read_history(run.events) for run in runs]
        if not all("start" in history.latest for history in histories):
            raise UserError(f"A run of {row.name} has lost its events.jsonl.")
        predicted = histories[0].latest.get("folds", {"predicted": [[TEST, ""]]})["predicted"]
        for task, key in predicted:
            if task == TEST or task in (study.tasks or [task]):
                paths = [run.test_predictions if task == TEST else run.fold_predictions(task, key) for run in runs]
                name = f"{row.name}, {key}" if len({each for _, each in predicted}) > 1 else row.name
                tasks.setdefault(task, []).append(Method(name, key, histories, list(map(read_predictions, paths))))
    if not tasks:
        raise UserError(f"No row of the study has the task {study.tasks[0]}.")
    for methods in tasks.values():
        _check_pairing(methods)
    return tasks


def _check_pairing(methods: list[Method]) -> None:
    def scans(file: PredictionsFile) -> list[list[str]]:
        return [[row.cells.get(key, "") for key in ("path", "frame", "patient", "label")] for row in file.rows]

    first = scans(methods[0].files[0])
    for method in methods:
        if any(scans(file) != first for file in method.files):
            raise UserError(f"The runs of {method.name} and {methods[0].name} were not all tested on the same scans.")


def compare_methods(tasks: dict[str, list[Method]], folder: StudyFolder) -> list[Test]:
    """Holm's family is every test of the study."""
    same_patients = folder.study.patients_drawn == "once for all seeds"
    tests = []
    for task, (reference, *others) in tasks.items():
        for method in others:
            for figure in reference.known(folder.study.tested):
                ours, theirs = reference.bootstrapped[figure], method.bootstrapped[figure]
                difference = hierarchical_bootstrap(ours[0] - theirs[0], ours[1] - theirs[1], same_patients)
                folds = [each.figures[figure].mean(0) for each in (reference, method)]
                t_test_p = paired_t_test(*folds) if method.cross_validated else None
                tests.append(Test(task, reference.name, method.name, figure, difference, t_test_p))
    adjusted = holm([test.difference.p for test in tests])
    return [replace(test, holm_p=float(p)) for test, p in zip(tests, adjusted, strict=True)]
