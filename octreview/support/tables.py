"""The one reader and the one writer of tables."""

import csv
import io
import math
import warnings
import zipfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

from octreview.errors import UserError, cause_of
from octreview.support.storage import replacing

warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which are not read
MAX_BYTES = 128 * 2**20
SEPARATORS = ",;\t|"
HEADER_WITHIN_ROWS = 50
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class Row:
    """Cells by lower-case column name, with the place to cite in a message."""

    place: str
    cells: dict[str, str]

    def number(self, column: str) -> float:
        text = self.cells[column]
        try:
            value = float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise UserError(f"{self.place}: {column} is {text!r}, which is not a number.")
        return value


@dataclass(frozen=True)
class Table:
    columns: list[str]  # as the file spells them
    rows: list[Row]


Record = tuple[str, list[str]]  # the place to cite, and the cells
Required = Collection[str | tuple[str, ...]]  # a column, or the names that one may have


class NoSuchTable(UserError):
    """The file does not hold the table that was asked for, though it may be a sound one of another kind."""


def plain_name(column: str) -> str:
    """`Patient ID` and `patient_id` alike."""
    return "".join(filter(str.isalnum, column.lower()))


def read_table(path: Path, required: Required) -> Table:
    """Read the table under the first row that names every `required` column: in a workbook, or in text whatever
    separates its cells."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise NoSuchTable(f"{path} is larger than the limit of {MAX_BYTES // 2**20} MiB.")
        tables = _in_workbook(path, required) if path.suffix.lower() == ".xlsx" else _in_text(path, required)
    except OSError as error:
        raise NoSuchTable(f"Cannot read {path}: {cause_of(error)}.") from error
    if len(tables) > 1:
        raise UserError(f"{path} has that table on more than one sheet. Keep one, or save each as a file of its own.")
    if not tables:
        names = ", ".join(
            each if isinstance(each, str) else f"{each[0]} (or {', '.join(each[1:])})" for each in required
        )
        raise NoSuchTable(f"{path} has no header row with the columns {names}.")
    return tables[0]


def _in_text(path: Path, required: Required) -> list[Table]:
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    try:
        tables = list(
            islice(filter(None, (_table(path, _lines(path, text, each), required) for each in SEPARATORS)), 1)
        )
    except csv.Error as error:
        raise NoSuchTable(f"{path} is not a CSV table: {error}.") from error
    if "\ufffd" in text:
        message = f'{path} is not UTF-8 text. Save it as UTF-8 ("CSV UTF-8" in Excel).'
        raise UserError(message) if tables else NoSuchTable(message)
    return tables


def _lines(path: Path, text: str, separator: str) -> Iterator[Record]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    return ((f"{path}, line {reader.line_num}", record) for record in reader)


def _in_workbook(path: Path, required: Required) -> list[Table]:
    import openpyxl

    def lines(sheet: Any) -> Iterator[Record]:
        sheet.reset_dimensions()  # what a workbook says of its own size is often wrong
        for number, cells in enumerate(sheet.iter_rows(values_only=True), 1):
            yield f"{path}, sheet {sheet.title}, row {number}", list(map(_text, cells))

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > 4 * MAX_BYTES:
                raise NoSuchTable(f"{path} unpacks to more than {4 * MAX_BYTES // 2**20} MiB.")
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
            shown = (sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
            return list(filter(None, (_table(path, lines(sheet), required) for sheet in shown)))
    except (UserError, OSError):
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise NoSuchTable(f"{path} is not an Excel workbook, or has a password.") from error


def _text(cell: object) -> str:
    if isinstance(cell, datetime):
        return cell.date().isoformat()
    return "" if cell is None else str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _table(path: Path, records: Iterator[Record], required: Required) -> Table | None:
    for _, record in islice(records, HEADER_WITHIN_ROWS):
        columns = [cell.strip() for cell in record]
        exact, plain = {column.lower() for column in columns}, set(map(plain_name, columns))
        if all(each in exact if isinstance(each, str) else plain.intersection(each) for each in required):
            return Table(columns, _rows(path, columns, records))
    return None


def _rows(path: Path, columns: list[str], records: Iterable[Record]) -> list[Row]:
    names = [column.lower() for column in columns]
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise UserError(f"{path} has more than one column named {repeated[0]}.")
    rows = []
    for place, record in records:
        cells = [_unguarded(cell.strip()) for cell in record]
        if not any(cells) or [cell.lower() for cell in cells] == names:
            continue
        if any(cells[len(names) :]) and path.suffix.lower() != ".xlsx":  # in a sheet, no cell can have slipped
            raise UserError(f"{place}: {len(cells)} cells under {len(names)} columns. Quote cells that hold commas.")
        rows.append(Row(place, dict(zip(names, cells + [""] * len(names), strict=False))))
    return rows


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    # File names need not be valid Unicode, and one such name must not cost the whole table.
    with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows([_guarded(cell) for cell in row] for row in rows)


def _guarded(cell: object) -> object:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip("'").startswith(FORMULA_STARTS) else cell


def _unguarded(cell: str) -> str:
    return cell.removeprefix("'") if cell.lstrip("'").startswith(FORMULA_STARTS) else cell
