"""The results of a cross-validation: a table a task, with confusion matrices and ROC curves."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import jinja2
import numpy as np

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
        return confusion_table(self.scored.classes, self.scored.counts.tolist())

    @property
    def curves(self) -> list[tuple[str, str, str]]:
        return [(curve.name, class_colour_code(curve.name), _points(curve)) for curve in roc_curves(self.scored)]


def write_report(run: RunFolder, files: Mapping[tuple[str, str], Path], overlap: bool) -> list[Rows]:
    """Write results.html and results.csv, and give the tables."""
    tasks: dict[str, list[Result]] = {}
    for (task, method), path in files.items():
        file, earlier = read_predictions(path), tasks.setdefault(task, [])
        folds = by_fold(file.scored, folds_of(file))
        p = paired_t_test(folds["accuracy"], earlier[0].folds["accuracy"]) if earlier else None
        earlier.append(Result(method, file.scored, folds, p))

    columns = ["task", "method", *(f"{name}{part}" for name in FIGURES for part in ("", "_sd")), "t_test_p"]
    rows = (
        [task, each.method, *(value for name in FIGURES for value in _mean_and_sd(each.folds[name])), each.p, overlap]
        for task, results in tasks.items()
        for each in results
    )
    write_table(run.path / "results.csv", [*columns, "patients_may_overlap"], rows)
    tables = {task: _table(task, results) for task, results in tasks.items()}
    template = jinja2.Template(read_text(shipped_folder("resources") / "cross_validation.html"), autoescape=True)
    warning = PATIENTS_MAY_OVERLAP if overlap else ""
    page = template.render(recipe=run.recipe.name, tasks=tasks, tables=tables, warning=warning, footer=NOT_A_DEVICE)
    write_text(run.report, page)
    return list(tables.values())


def _mean_and_sd(values: Floats) -> tuple[float, float]:
    return float(values.mean()), float(values.std(ddof=1))


def _table(task: str, results: list[Result]) -> Rows:
    rows = [[f"{task.capitalize()}, %", *FIGURES.values(), "p"]]
    for each in results:
        cells = ("{:.1f}±{:.1f}".format(*_mean_and_sd(100 * each.folds[name])) for name in FIGURES)
        rows.append([each.method, *cells, "" if each is results[0] else p_value(each.p)])
    return rows


def _points(curve: Curve) -> str:
    """For an SVG polyline in a box of 100."""
    points = np.round(100 * np.stack([curve.false_positive_rates, 1 - curve.true_positive_rates], 1), 1)
    return " ".join(dict.fromkeys(f"{x:g},{y:g}" for x, y in points))
