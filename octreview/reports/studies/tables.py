"""This module writes a study's tables as CSV, Markdown and LaTeX."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from octreview.evaluation.bootstrap import REPLICATES, patient_groups
from octreview.evaluation.named_figures import BY_CLASS
from octreview.evaluation.summary import defined
from octreview.reports.figures import PATIENTS_MAY_OVERLAP, figure_name, p_value
from octreview.reports.studies.markup import Table, latex, markdown
from octreview.reports.studies.results import RAREST, TEST, Comparison, Method, compare_methods, read_methods
from octreview.reports.studies.training import training_tables
from octreview.support.storage import write_text
from octreview.support.tables import write_table
from octreview.support.text import counted, joined
from octreview.training.runs.labels import label_changes
from octreview.training.runs.study import Study, StudyFolder

UNSCALED = ("nll", "brier")  # every other figure is shown in percent


def write_study(folder: StudyFolder) -> list[Table]:
    """Runs with different labels are refused. If the labels have changed since, every table of results says so."""
    label_notice = label_changes(folder.runs()).notice
    tasks = read_methods(folder)
    comparisons = compare_methods(tasks, folder)
    methods = list({method.name: method for task_methods in tasks.values() for method in task_methods}.values())
    histories = [history for method in methods for history in method.histories]
    overlap = any(history.latest["start"]["patients_may_overlap"] for history in histories)
    warning = joined(PATIENTS_MAY_OVERLAP if overlap else "", label_notice)

    tables = [replace(table, note=joined(warning, table.note)) for table in _results(tasks, comparisons, folder.study)]
    _write_figures(folder.path / "results.csv", tasks, overlap)
    _write_differences(folder.path / "differences.csv", comparisons, overlap)
    for name, table in training_tables(methods).items():
        _write_as_csv(folder.path / f"{name}.csv", table)
        tables.append(table)
    write_text(folder.path / "results.tex", latex(tables))
    write_text(folder.report, markdown(folder.study.title, tables))
    folder.problem.unlink(missing_ok=True)
    return tables


def _results(tasks: dict[str, list[Method]], comparisons: list[Comparison], study: Study) -> list[Table]:
    tables = [_task_results(task, methods, study) for task, methods in tasks.items()]
    for task in tasks:
        of_task = [comparison for comparison in comparisons if comparison.task == task]
        if of_task:
            tables.append(_differences(task, of_task, len(comparisons), study))
    if TEST in tasks:
        tables.append(_by_class(tasks[TEST][0]))
        tables.append(_figures("Calibration", tasks[TEST], ("ece", "brier", "nll")))
    return tables


def _write_figures(path: Path, tasks: dict[str, list[Method]], overlap: bool) -> None:
    rows = []
    for task, methods in tasks.items():
        for method in methods:
            for figure, values in method.figures.items():
                mean, sd = method.mean_and_sd(figure)
                rows.append([task, method.name, figure, defined(mean), defined(sd), values.size, overlap])
    write_table(path, ["task", "method", "figure", "mean", "sd", "n", "patients_may_overlap"], rows)


def _write_differences(path: Path, comparisons: list[Comparison], overlap: bool) -> None:
    columns = ["task", "reference", "method", "figure", "difference", "low", "high", "p", "holm_p", "t_test_p"]
    rows = []
    for comparison in comparisons:
        difference = comparison.difference
        low, high = difference.interval or (None, None)
        names = [comparison.task, comparison.reference, comparison.method, comparison.figure]
        p_values = [defined(difference.p), defined(comparison.holm_p), comparison.t_test_p]
        rows.append([*names, defined(difference.value), low, high, *p_values, overlap])
    write_table(path, [*columns, "patients_may_overlap"], rows)


def _write_as_csv(path: Path, table: Table) -> None:
    """Numbers lose their thousands separators."""
    header, *body = table.rows
    rows = []
    for row in body:
        numbers = [cell.replace(",", "") for cell in row[table.text_columns :]]
        rows.append(row[: table.text_columns] + numbers)
    write_table(path, header, rows)


def _cell(method: Method, figure: str) -> str:
    values = [value for value in method.mean_and_sd(figure) if np.isfinite(value)]
    if not values:
        return "undefined"
    if figure in UNSCALED:
        return " ± ".join(f"{value:.4f}" for value in values)
    return " ± ".join(f"{100 * value:.2f}" for value in values)


def _heading(figure: str) -> str:
    return figure_name(figure) if figure in UNSCALED else f"{figure_name(figure)} (%)"


def _describe_spread(method: Method) -> str:
    seeds, folds = method.figures["accuracy"].shape
    if folds > 1 and seeds > 1:
        return f"Mean ± SD over {folds} folds of each of {seeds} seeds."
    if folds > 1:
        return f"Mean ± SD over {folds} folds."
    if seeds > 1:
        return f"Mean ± SD over {seeds} seeds."
    return "One seed, so there is no SD."


def _figures(title: str, methods: list[Method], wanted: tuple[str, ...]) -> Table:
    figures = methods[0].resolve(wanted)
    rows = [[method.name, *(_cell(method, figure) for figure in figures)] for method in methods]
    return Table(title, [["Method", *map(_heading, figures)], *rows], _describe_spread(methods[0]))


def _task_results(task: str, methods: list[Method], study: Study) -> Table:
    table = _figures("Results on the test subset" if task == TEST else f"Results, {task}", methods, study.figures)
    patients = methods[0].files[0].scored.patients
    size = counted(len(patients), "scan")
    if all(patients):
        size += f" of {counted(len(set(patient_groups(patients))), 'patient')}"
    sentences = [table.note, f"{size}."]
    if any(name.startswith(RAREST) for name in study.figures):
        sentences.append("The class shown has the fewest of them.")
    if settings := [*study.set, *study.changed]:
        sentences.append(f"Every method was run with {', '.join(settings)}.")
    return replace(table, note=" ".join(sentences))


def _by_class(method: Method) -> Table:
    rows = [[name, *(_cell(method, f"{name} {figure}") for figure in BY_CLASS)] for name in method.scans_by_class]
    note = _describe_spread(method)
    if any("undefined" in row for row in rows):
        note += " Precision is undefined if a run never calls the class."
    return Table(f"{method.name} by class", [["Class", *map(_heading, BY_CLASS)], *rows], note)


def _differences(task: str, comparisons: list[Comparison], family_size: int, study: Study) -> Table:
    reference = comparisons[0].reference
    title = f"{reference} minus each other method"
    header = ["Against", "Figure", "Difference", "95% interval", "p", "Holm p"]
    rows = [_difference_row(comparison) for comparison in comparisons]
    if task != TEST:  # it is cross-validated
        title += f", {task}"
        header.append("Paired t-test p")
        for row, comparison in zip(rows, comparisons, strict=True):
            row.append(p_value(comparison.t_test_p))
    note = (
        f"Percentage points; above 0 favours {reference}. {REPLICATES:,} paired replicates of patients and seeds, "
        f"with patients drawn {study.patients_drawn}. Holm's correction is over {counted(family_size, 'test')}."
    )
    return Table(title, [header, *rows], note, text_columns=2)


def _difference_row(comparison: Comparison) -> list[str]:
    difference = comparison.difference
    return [
        comparison.method,
        figure_name(comparison.figure),
        _points(defined(difference.value)),
        " to ".join(map(_points, difference.interval)) if difference.interval else "undefined",
        p_value(defined(difference.p)),
        p_value(defined(comparison.holm_p)),
    ]


def _points(fraction: float | None) -> str:
    return "undefined" if fraction is None else f"{100 * fraction:+.2f}"
