"""This module writes an error report in the format that its file name asks for."""

from collections.abc import Sequence
from pathlib import Path

from octreview.analysis.cohort import Cohort
from octreview.domain.prediction import Prediction
from octreview.inference.outliner import Outliner
from octreview.inference.predictor import Predictor
from octreview.reports.errors.pages import write_error_pages
from octreview.reports.errors.report import Case, Choices, ErrorReport, ReportedModel, build_report
from octreview.reports.figures import NOT_A_DEVICE
from octreview.reports.pages import PAGE_SUFFIXES
from octreview.reports.workbook import Table, cells_of_table, with_numbers, write_workbook
from octreview.review.drawing.store import Drawings
from octreview.review.project.file import Project
from octreview.scans.folder import ScanFolder
from octreview.support.parallel import Progress
from octreview.support.storage import check_destination
from octreview.support.tables import write_table

SUFFIXES = (*PAGE_SUFFIXES, ".xlsx", ".csv")
DECIMALS = 6


def write_error_report(
    path: Path,
    cohort: Cohort,
    choices: Choices,
    folder: ScanFolder,
    project: Project,
    predictors: Sequence[Predictor],
    outliner: Outliner | None,
    progress: Progress,
) -> ErrorReport:
    """`predictors` are those of all the question's models. With an `outliner`, each pictured case is also outlined."""
    suffix = check_destination(path, SUFFIXES).suffix.lower()
    report = build_report(cohort, choices, folder, project, predictors, progress)
    if suffix in PAGE_SUFFIXES:
        judged = next(predictor for predictor in predictors if predictor.model.id == cohort.question.model)
        drawings = Drawings.of_entries(project, [case.entry for case in report.cases])
        write_error_pages(path, report, folder, judged, progress, outliner, drawings)
    elif suffix == ".xlsx":
        _write_workbook(path, report)
    else:
        _write_csv(path, report)
    return report


def _write_csv(path: Path, report: ErrorReport) -> None:
    """A CSV file has no room for a heading, so each row says what it is from."""
    facts = {name.lower(): value for name, value in report.facts if name != "Scored"}
    rows = ([*_case_row(report, case), *facts.values()] for case in report.cases)
    write_table(path, [*_case_header(report), *facts], rows)


def _judged_first(report: ErrorReport) -> list[ReportedModel]:
    return sorted(report.models, key=lambda model: not model.is_judged)


def _case_header(report: ErrorReport) -> list[str]:
    header = ["scan", "patient", "label", "prediction", "confidence"]
    for model in _judged_first(report):
        header += _model_columns(model)
    return [*header, "grades", "notes", "marks", "same_pixels", "judgement", "corrected_label", "judged_by"]


def _case_row(report: ErrorReport, case: Case) -> list[object]:
    row: list[object] = [case.name, case.patient, case.truth, case.call, round(case.confidence, DECIMALS)]
    for model in _judged_first(report):
        row += _model_cells(model, case.answers.get(model.id))
    marks = "; ".join(mark.words for mark in case.marks)
    row += ["; ".join(case.grades), "; ".join(case.notes), marks, case.label_conflict]
    return [*row, case.judgement, case.corrected_label, "; ".join(case.judged_by)]


def _model_columns(model: ReportedModel) -> list[str]:
    columns = [*(f"p_{name}" for name in model.classes), "experts"]
    if model.is_judged:
        return columns
    return [f"{model.name} {column}" for column in ("prediction", *columns)]


def _model_cells(model: ReportedModel, answer: Prediction | None) -> Sequence[object]:
    if answer is None:
        return [""] * len(_model_columns(model))
    cells = [*(round(float(value), DECIMALS) for value in answer.probabilities), answer.experts]
    if model.is_judged:
        return cells
    return [answer.call or answer.status, *cells]


def _write_workbook(path: Path, report: ErrorReport) -> None:
    cases: Table = [_case_header(report), *(_case_row(report, case) for case in report.cases)]
    write_workbook(path, _summary_tables(report), "Cases", cases)


def _summary_tables(report: ErrorReport) -> list[Table]:
    sentences = [*report.remarks, NOT_A_DEVICE]
    if not report.cases:
        sentences.insert(0, "No errors of this kind.")
    return [
        [[report.title], *report.facts],
        with_numbers(report.rates),
        with_numbers(report.matrix),
        with_numbers(report.patients),
        *map(cells_of_table, report.judged),
        [[], *([sentence] for sentence in sentences)],
    ]
