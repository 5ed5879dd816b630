"""This writes a validation in the format that its file name asks for, or gives it as plain text."""

from datetime import date
from pathlib import Path

from octreview.analysis.validation.result import ROW_COLUMNS, Validation, rows_of
from octreview.domain.vocabulary import Vocabulary
from octreview.reports.drill_down import reference_name
from octreview.reports.errors.report import left_out_note
from octreview.reports.figures import NOT_A_DEVICE, Rows
from octreview.reports.pages import PAGE_SUFFIXES, macros, write_pages
from octreview.reports.terminal import table_text
from octreview.reports.validation.names import FEWEST_PATIENTS, Names
from octreview.reports.validation.remarks import remarks_on
from octreview.reports.validation.tables import Tables
from octreview.reports.workbook import Table, cells_of_table, write_workbook
from octreview.support.storage import check_destination
from octreview.support.tables import write_table
from octreview.support.text import joined

SUFFIXES = (*PAGE_SUFFIXES, ".xlsx", ".csv")
TITLE = "Validation"
DECIMALS = 6
ABOUT_NUMBERED_GROUPS = (
    f"A subgroup has a number in place of its value if fewer than {FEWEST_PATIENTS} known patients share that, or if "
    "it could name a patient."
)


def write_validation(
    path: Path, validation: Validation, vocabulary: Vocabulary, identify: bool = False, every_figure: bool = False
) -> Names:
    """Return the names that the file uses. XLSX and CSV always have every figure of every subgroup."""
    suffix = check_destination(path, SUFFIXES).suffix.lower()
    names = Names(validation, vocabulary, identify)
    if suffix == ".csv":
        write_table(path, ROW_COLUMNS, _figure_rows(validation, names))
        return names
    tables = Tables(validation, names, every_figure).all()
    facts = _facts(validation, names)
    remarks = [*_all_remarks(validation, names), *_on_privacy(names, identify)]
    if suffix in PAGE_SUFFIXES:
        first, *others = map(macros().section, tables)
        blocks = [macros().title_block(TITLE, facts), first, macros().remarks_block(remarks), *others]
        write_pages(path, TITLE, blocks)
        return names
    summary: list[Table] = [[[TITLE], *facts], [[], *([remark] for remark in (*remarks, NOT_A_DEVICE))]]
    summary += map(cells_of_table, tables)
    write_workbook(path, summary, "Every figure", [ROW_COLUMNS, *_figure_rows(validation, names)])
    return names


def validation_text(validation: Validation, every_figure: bool = False) -> str:
    """This is for the user's own screen, so it has the real names."""
    names = Names(validation)
    parts = [
        joined(table.title, table_text(table.text_rows).strip("\n"), table.note, by="\n")
        for table in Tables(validation, names, every_figure).all()
    ]
    return "\n\n".join([*parts, "\n".join(_all_remarks(validation, names))])


def _facts(validation: Validation, names: Names) -> Rows:
    return [
        ["Models", ", ".join(names.models.values())],
        ["Reference", reference_name(validation.question.reference)],
        ["Filter", names.redactor.filter_in_words()],
        ["Date", date.today().isoformat()],
    ]


def _all_remarks(validation: Validation, names: Names) -> list[str]:
    left_out = left_out_note(validation.population.left_out, validation.question.noun, names.redactor.may_show)
    return [left_out or "No scan is left out.", *remarks_on(validation, names)]


def _on_privacy(names: Names, identify: bool) -> list[str]:
    if identify:
        return ["This report has the real names of labels, models and subgroups, which may name patients."]
    remarks = names.redactor.remarks
    if names.stand_ins:
        remarks.append(ABOUT_NUMBERED_GROUPS)
    return remarks


def _figure_rows(validation: Validation, names: Names) -> list[list[object]]:
    rows = []
    for unit in validation.units:
        for group in (group for column in ("", *validation.columns) for group in names.subgroups(column, unit)):
            for row in rows_of(group, names.models):
                row |= {"group": names.group(group), "class": names.redactor.class_name(row["class"])}
                rows.append([_cell(value) for value in row.values()])
    return rows


def _cell(value: object) -> object:
    if isinstance(value, float):
        return round(value, DECIMALS)
    return "" if value is None else value
