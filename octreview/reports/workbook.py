"""This writes a report as a workbook of two sheets: a summary, and a list that can be filtered."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from octreview.reports.drill_down import DrillDownTable
from octreview.reports.figures import Rows
from octreview.support.storage import replacing, storable

WIDEST_COLUMN = 320  # pixels
Table = Sequence[Sequence[object]]


def write_workbook(path: Path, summary: Sequence[Table], list_name: str, listed: Table) -> None:
    import xlsxwriter

    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as workbook:
        _add_sheet(workbook, "Summary", summary)
        sheet = _add_sheet(workbook, list_name, [listed])
        sheet.freeze_panes(1, 1)
        sheet.autofilter(0, 0, len(listed) - 1, len(listed[0]) - 1)
    with replacing(path) as draft:
        draft.write_bytes(content.getvalue())


def cells_of_table(table: DrillDownTable) -> Table:
    rows = [[table.title], *with_numbers(table.text_rows)]
    return [*rows, [table.note]] if table.note else rows


def with_numbers(rows: Rows) -> Table:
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
