"""A cross-validation's report has a table for each task, with confusion matrices and ROC curves."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import jinja2
import numpy as np
from sklearn.exceptions import UndefinedMetricWarning

from octreview.evaluation.folds import Curve, by_fold, folds_of, paired_t_test, roc_curves
from octreview.evaluation.metrics import Floats
from octreview.evaluation.predictions_file import read_predictions
from octreview.evaluation.summary import Scored
from octreview.reports.colours import class_colour_code
from octreview.reports.figures import NOT_A_DEVICE, PATIENTS_MAY_OVERLAP, Rows, confusion_table, p_value
from octreview.support.storage import read_text, shipped_folder, write_text
from octreview.support.tables import write_table
from octreview.training.runs.run_folder import RunFolder

FIGURES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "auroc": "AUC",
}


@dataclass(frozen=True)
class Result:
    method: str
    scored: Scored
    folds: dict[str, Floats]
    p: float | None  # of the accuracy against the task's first method

    @property
    def confusion(self) -> Rows:
        classes = self.scored.classes  # a study calls every scan one of them
        return confusion_table(classes, classes, self.scored.counts[:, : len(classes)].tolist())

    @property
    def curves(self) -> list[tuple[str, str, str]]:
        """Give each class that has scans its name, its colour and the points of its curve."""
        has_scans = dict(zip(self.scored.classes, self.scored.counts.sum(1) > 0, strict=True))
        with warnings.catch_warnings(action="ignore", category=UndefinedMetricWarning):
            curves = [curve for curve in roc_curves(self.scored) if has_scans[curve.name]]
        return [(curve.name, class_colour_code(curve.name), _points(curve)) for curve in curves]


def write_report(
    run: RunFolder, files: Mapping[tuple[str, str], Path], overlap: bool, label_notice: str = ""
) -> list[Rows]:
    """Write results.html and results.csv, and return the tables."""
    tasks = _read_results(files)
    _write_csv(run.path / "results.csv", tasks, overlap)
    tables = {task: _table(task, results) for task, results in tasks.items()}
    template = jinja2.Template(read_text(shipped_folder("resources") / "cross_validation.html"), autoescape=True)
    warning = f"{PATIENTS_MAY_OVERLAP if overlap else ''} {label_notice}".strip()
    page = template.render(recipe=run.recipe.name, tasks=tasks, tables=tables, warning=warning, footer=NOT_A_DEVICE)
    write_text(run.report, page)
    return list(tables.values())


def _read_results(files: Mapping[tuple[str, str], Path]) -> dict[str, list[Result]]:
    tasks: dict[str, list[Result]] = {}
    for (task, method), path in files.items():
        file = read_predictions(path)
        folds = by_fold(file.scored, folds_of(file))
        results = tasks.setdefault(task, [])
        p = paired_t_test(folds["accuracy"], results[0].folds["accuracy"]) if results else None
        results.append(Result(method, file.scored, folds, p))
    return tasks


def _write_csv(path: Path, tasks: dict[str, list[Result]], overlap: bool) -> None:
    figure_columns = [column for name in FIGURES for column in (name, f"{name}_sd")]
    rows = []
    for task, results in tasks.items():
        for result in results:
            figures = [value for name in FIGURES for value in _mean_and_sd(result.folds[name])]
            rows.append([task, result.method, *figures, result.p, overlap])
    write_table(path, ["task", "method", *figure_columns, "t_test_p", "patients_may_overlap"], rows)


def _mean_and_sd(values: Floats) -> tuple[float, float]:
    return float(values.mean()), float(values.std(ddof=1))


def _table(task: str, results: list[Result]) -> Rows:
    rows = [[f"{task.capitalize()}, %", *FIGURES.values(), "p"]]
    for result in results:
        row = [result.method]
        for name in FIGURES:
            mean, sd = _mean_and_sd(100 * result.folds[name])
            row.append(f"{mean:.1f}±{sd:.1f}")
        row.append("" if result is results[0] else p_value(result.p))
        rows.append(row)
    return rows


def _points(curve: Curve) -> str:
    """Return the points of an SVG polyline in a box of 100."""
    points = np.round(100 * np.stack([curve.false_positive_rates, 1 - curve.true_positive_rates], 1), 1)
    return " ".join(dict.fromkeys(f"{x:g},{y:g}" for x, y in points))
