"""The one reader and the one writer of CSV tables."""

import csv
import io
import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from octreview.errors import UserError
from octreview.storage import read_text, replacing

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


def read_table(path: Path, required: Collection[str]) -> Table:
    """Read the table under the first row that names every `required` column, whatever separates its cells."""
    text = read_text(path)
    try:
        for separator in SEPARATORS:
            reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
            for record in islice(reader, HEADER_WITHIN_ROWS):
                columns = [cell.strip() for cell in record]
                if set(required) <= {column.lower() for column in columns}:
                    records = ((f"{path}, line {reader.line_num}", record) for record in reader)
                    return Table(columns, _rows(path, columns, records))
    except csv.Error as error:
        raise UserError(f"{path} is not a CSV table: {error}.") from error
    raise UserError(f"{path} has no header row with the columns {', '.join(required)}.")


def _rows(path: Path, columns: list[str], records: Iterable[tuple[str, list[str]]]) -> list[Row]:
    names = [column.lower() for column in columns]
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise UserError(f"{path} has more than one column named {repeated[0]}.")
    rows = []
    for place, record in records:
        cells = [_unguarded(cell.strip()) for cell in record]
        if not any(cells) or [cell.lower() for cell in cells] == names:
            continue
        if any(cells[len(names) :]):
            raise UserError(f"{place}: {len(cells)} cells under {len(names)} columns. Quote cells that hold commas.")
        rows.append(Row(place, dict(zip(names, cells + [""] * len(names), strict=False))))
    return rows


def check_destination(path: Path) -> Path:
    """Refuse before the work starts. Insisting on the suffix keeps a slip from replacing a scan or a project."""
    if path.suffix.lower() != ".csv" or path.is_dir():
        raise UserError(f"{path} is not the name of a .csv file.")
    return path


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
