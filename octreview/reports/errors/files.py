"""This module writes an error report in the format that its file name asks for."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from octreview.domain.prediction import Prediction
from octreview.inference.outliner import Outliner
from octreview.inference.predictor import Predictor
from octreview.reports.errors.pages import write_error_pages
from octreview.reports.errors.report import Case, ErrorReport, ReportedModel
from octreview.reports.figures import NOT_A_DEVICE, Rows
from octreview.reports.pages import PAGE_SUFFIXES
from octreview.scans.folder import ScanFolder
from octreview.support.parallel import Progress
from octreview.support.storage import check_destination, replacing, storable
from octreview.support.tables import write_table

SUFFIXES = (*PAGE_SUFFIXES, ".xlsx", ".csv")
DECIMALS = 6
WIDEST_COLUMN = 320  # pixels
Table = Sequence[Sequence[object]]


def write_report(
    path: Path,
    report: ErrorReport,
    folder: ScanFolder,
    predictor: Predictor,
    progress: Progress,
    outliner: Outliner | None = None,
) -> None:
    """With an `outliner`, a report that has pictures also shows each case's outline."""
    suffix = check_destination(path, SUFFIXES).suffix.lower()
    if suffix in PAGE_SUFFIXES:
        write_error_pages(path, report, folder, predictor, progress, outliner)
    elif suffix == ".xlsx":
        _write_workbook(path, report)
    else:
        _write_csv(path, report)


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
    return [*header, "grades", "notes", "marks", "same_pixels"]


def _case_row(report: ErrorReport, case: Case) -> list[object]:
    row: list[object] = [case.name, case.patient, case.truth, case.call, round(case.confidence, DECIMALS)]
    for model in _judged_first(report):
        row += _model_cells(model, case.answers.get(model.id))
    marks = "; ".join(mark.words for mark in case.marks)
    return [*row, "; ".join(case.grades), "; ".join(case.notes), marks, case.label_conflict]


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
    import xlsxwriter

    header = _case_header(report)
    cases: Table = [header, *(_case_row(report, case) for case in report.cases)]
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as workbook:
        _add_sheet(workbook, "Summary", _summary_tables(report))
        sheet = _add_sheet(workbook, "Cases", [cases])
        sheet.freeze_panes(1, 1)
        sheet.autofilter(0, 0, len(cases) - 1, len(header) - 1)
    with replacing(path) as draft:
        draft.write_bytes(content.getvalue())


def _summary_tables(report: ErrorReport) -> list[Table]:
    sentences = [*report.remarks, NOT_A_DEVICE]
    if not report.cases:
        sentences.insert(0, "No errors of this kind.")
    return [
        [[report.title], *report.facts],
        _with_numbers(report.rates),
        _with_numbers(report.matrix),
        _with_numbers(report.patients),
        [[], *([sentence] for sentence in sentences)],
    ]


def _with_numbers(rows: Rows) -> Table:
    """Turn counts back into numbers. The first column stays text, since a patient's id may be all digits."""

    def as_number(cell: str) -> int | str:
        digits = cell.replace(",", "")
        return int(digits) if digits.isdecimal() else cell

    return [[name, *map(as_number, cells)] for name, *cells in rows]


def _add_sheet(workbook: Any, name: str, tables: Sequence[Table]) -> Any:
    """Add a sheet with the tables one below the other, each with its first row in bold."""
    sheet = workbook.add_worksheet(name)
    bold = workbook.add_format({"bold": True})
    top = 0
    for table in tables:
        for row, cells in enumerate(table, top):
            style = bold if row == top else None
            for column, cell in enumerate(cells):
                # The sheet's general `write` would make formulas and links of some text.
                if isinstance(cell, str):
                    sheet.write_string(row, column, storable(cell), style)
                else:
                    sheet.write_number(row, column, cell, style)
        top += len(table) + 1
    sheet.autofit(WIDEST_COLUMN)
    return sheet
