"""An error report in the format that its file name asks for."""

import io
from collections.abc import Sequence
from pathlib import Path

from octreview.inference.predictor import Predictor
from octreview.reports.error_report import ErrorReport
from octreview.reports.figures import NOT_A_DEVICE
from octreview.reports.pages import PAGE_SUFFIXES, write_error_pages
from octreview.scans.folder import ScanFolder
from octreview.support.parallel import Progress
from octreview.support.storage import check_destination, replacing, storable
from octreview.support.tables import write_table

SUFFIXES = (*PAGE_SUFFIXES, ".xlsx", ".csv")
Tables = list[Sequence[Sequence[object]]]


def write_report(path: Path, report: ErrorReport, folder: ScanFolder, predictor: Predictor, progress: Progress) -> None:
    if check_destination(path, SUFFIXES).suffix.lower() in PAGE_SUFFIXES:
        write_error_pages(path, report, folder, predictor, progress)
        return
    header, *rows = _case_rows(report)
    if path.suffix.lower() == ".xlsx":
        _write_workbook(path, report, [header, *rows])
    else:  # a CSV file has no room for a heading, so each row says what it is from
        about = {name.lower(): value for name, value in report.facts if name != "Scored"}
        write_table(path, [*map(str, header), *about], ([*row, *about.values()] for row in rows))


def _case_rows(report: ErrorReport) -> list[list[object]]:
    question = report.cohort.question
    cards, own = question.cards, question.model
    header: list[object] = ["scan", "patient", "label", "prediction", "confidence"]
    models = [
        own,
        *(model for model in cards if model != own and any(model in case.answers for case in report.cases)),
    ]
    for model in models:
        columns = [*["prediction"] * (model != own), *(f"p_{name}" for name in cards[model].classes), "experts"]
        header += [name if model == own else f"{cards[model].name} {name}" for name in columns]
    rows = [[*header, "grades", "notes", "marks", "same_pixels"]]
    for case in report.cases:
        row: list[object] = [case.name, case.patient, case.truth, case.call, round(case.confidence, 6)]
        for model in models:
            answer, width = case.answers.get(model), len(cards[model].classes) + 2
            cells = (
                [
                    answer.call or answer.status,
                    *(round(float(value), 6) for value in answer.probabilities),
                    answer.experts,
                ]
                if answer
                else [""] * width
            )
            row += cells[model == own :]
        rows.append([*row, *map("; ".join, (case.grades, case.notes, [words for _, words in case.marks])), case.twin])
    return rows


def _write_workbook(path: Path, report: ErrorReport, cases: list[list[object]]) -> None:
    import xlsxwriter

    def numbers(rows: Sequence[Sequence[str]]) -> list[list[object]]:
        return [
            [row[0], *(int(plain) if (plain := cell.replace(",", "")).isdecimal() else cell for cell in row[1:])]
            for row in rows
        ]

    sentences = [[text] for text in (*["No errors of this kind."] * (not report.cases), *report.remarks, NOT_A_DEVICE)]
    summary: Tables = [
        [[report.title], *report.facts],
        *map(numbers, (report.rates, report.matrix, report.patients)),
        [[], *sentences],
    ]
    with xlsxwriter.Workbook(content := io.BytesIO(), {"in_memory": True}) as book:
        bold = book.add_format({"bold": True})
        for name, tables in dict[str, Tables](Summary=summary, Cases=[cases]).items():
            sheet, line = book.add_worksheet(name), 0
            for table in tables:
                for at, row in enumerate(table):
                    for column, cell in enumerate(row):
                        # Its general `write` would make formulas and links of some text.
                        write = sheet.write_string if isinstance(cell, str) else sheet.write_number
                        write(line + at, column, _storable(cell), None if at else bold)
                line += len(table) + 1
            sheet.autofit(320)
        sheet.freeze_panes(1, 1)
        sheet.autofilter(0, 0, len(cases) - 1, len(cases[0]) - 1)
    with replacing(path) as draft:
        draft.write_bytes(content.getvalue())


def _storable(cell: object) -> object:
    return storable(cell) if isinstance(cell, str) else cell
