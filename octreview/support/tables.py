"""This is the one reader and the one writer of tables."""

import codecs
import csv
import math
import re
import shutil
import tempfile
import warnings
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from octreview.errors import UserError, cause_of
from octreview.support.storage import replacing

warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which are not read
MAX_BYTES = 128 * 2**20
MAX_UNPACKED_BYTES = 4 * MAX_BYTES
MAX_ROWS = 2**20  # as in a spreadsheet
MAX_CELLS = 20_000_000
MAX_LINE_LENGTH = 4_000_000
csv.field_size_limit(MAX_LINE_LENGTH)  # a cell of a grades file may hold a mask
PIECE = 2**16  # how much is read at once
SEPARATORS = ",;\t|"
HEADER_WITHIN_ROWS = 50
# These are what Excel writes. Offering the detector rarer encodings too makes it misread more tables.
ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("cp932", "cp949", "gb18030", "big5"),
)
MERGED_CELLS = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})["']""")
UNDECODABLE = "\ufffd"
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
YES = ("yes", "true", "1", "1.0", "y", "x")
NO = ("no", "false", "0", "0.0", "n", "")

Record = tuple[int, list[str]]  # the number of a line or row, and its cells
Required = Collection[str | tuple[str, ...]]  # each is a column, or the plain names that one may have
HeaderTest = Callable[[list[str]], bool]


class NoSuchTable(UserError):
    """The file does not hold the table that was asked for, though it may be a sound one of another kind."""


class Place(NamedTuple):
    """A line or row, as a message cites it. All rows of a table share one `prefix`, which saves memory."""

    prefix: str
    number: int

    def __str__(self) -> str:
        return f"{self.prefix} {self.number}"


@dataclass(frozen=True, slots=True)
class Row:
    location: Place
    cells: dict[str, str]  # by the column's name in lower case

    @property
    def place(self) -> str:
        return str(self.location)

    def number(self, column: str) -> float:
        text = self.cells[column]
        try:
            value = float(text.removesuffix("%").replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise UserError(f"{self.place}: {column} is {text!r}, which is not a number.")
        return value / 100 if text.endswith("%") else value

    def is_yes(self, column: str) -> bool:
        """An empty or missing cell means no."""
        text = self.cells.get(column, "")
        if text.lower() not in (*YES, *NO):
            raise UserError(f"{self.place}: {column} is {text!r}, which is neither yes nor no.")
        return text.lower() in YES


@dataclass(frozen=True)
class Table:
    columns: list[str]  # as the file spells them
    rows: list[Row]


@dataclass(frozen=True)
class OpenTable:
    """Only its header has been read. Its rows follow one at a time, while the file is open."""

    columns: list[str]
    rows: Iterator[Row]


def plain_name(column: str) -> str:
    """Spell `Patient ID` and `patient_id` alike."""
    return "".join(filter(str.isalnum, column.lower()))


def has_columns(columns: list[str], required: Required) -> bool:
    exact = {column.lower() for column in columns}
    plain = set(map(plain_name, exact))
    return all(name in exact if isinstance(name, str) else plain.intersection(name) for name in required)


def read_table(path: Path, required: Required) -> Table:
    """Read the whole table that `open_table` finds."""
    with open_table(path, required) as table:
        return Table(table.columns, list(table.rows))


@contextmanager
def open_table(path: Path, required: Required, or_header: HeaderTest | None = None) -> Iterator[OpenTable]:
    """Find the table in a workbook, or in text whatever separates its cells.

    Its header is the first row that names every `required` column, or that `or_header` accepts.
    """

    def is_header(columns: list[str]) -> bool:
        return has_columns(columns, required) or (or_header is not None and or_header(columns))

    find = _in_workbook if path.suffix.lower() == ".xlsx" else _in_text
    try:
        with find(path, is_header) as table:
            if table is None:
                raise NoSuchTable(f"{path} has no header row with the columns {_in_words(required)}.")
            yield table
    except OSError as error:
        raise NoSuchTable(f"Cannot read {path}: {cause_of(error)}.") from error


def _in_words(required: Required) -> str:
    return ", ".join(name if isinstance(name, str) else f"{name[0]} (or {', '.join(name[1:])})" for name in required)


@contextmanager
def _in_text(path: Path, is_header: HeaderTest) -> Iterator[OpenTable | None]:
    encoding = _encoding(path)
    with path.open(encoding=encoding, errors="replace") as file:
        for separator in SEPARATORS:
            file.seek(0)
            records = _text_records(path, file, separator)
            if columns := _find_header(records, is_header):
                yield OpenTable(columns, _text_rows(path, encoding, columns, records))
                return
        yield None


def _encoding(path: Path) -> str | None:
    import chardet

    return chardet.detect(_telling_part(path), max_bytes=2 * PIECE, include_encodings=ENCODINGS)["encoding"]


def _telling_part(path: Path) -> bytes:
    """Return the header and the first lines with accents, which may lie far down a table that is too large to hold.

    The other lines would make every table look Western.
    """
    with path.open("rb") as file:
        for piece in islice(iter(partial(file.read, PIECE), b""), MAX_BYTES // PIECE):
            if not piece.isascii():
                first, *others = (piece + file.read(2 * PIECE)).split(b"\n")
                return b"\n".join([first, *(line for line in others if not line.isascii())])
        file.seek(0)
        return file.read(PIECE)


def _text_records(path: Path, file: TextIO, separator: str) -> Iterator[Record]:
    reader = csv.reader(_lines(path, file), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            yield reader.line_num, cells
    except csv.Error as error:
        raise NoSuchTable(f"{path} is not a CSV table: {error}.") from error


def _lines(path: Path, file: TextIO) -> Iterator[str]:
    while line := file.readline(MAX_LINE_LENGTH + 1):
        if len(line) > MAX_LINE_LENGTH:
            raise NoSuchTable(f"{path} has a line longer than the limit of {MAX_LINE_LENGTH:,} characters.")
        yield line.replace("\0", "")  # exports of fixed width pad their cells with it


def _text_rows(path: Path, encoding: str | None, columns: list[str], records: Iterator[Record]) -> Iterator[Row]:
    """Check the limits on the whole text first, which takes a moment where parsing it could take a minute."""
    _check_bytes(path)
    lines = 0
    with path.open(encoding=encoding, errors="replace") as file:
        for text in iter(partial(file.read, PIECE), ""):
            if UNDECODABLE in text:
                raise UserError(f'{path} holds damaged text. Save it as UTF-8 ("CSV UTF-8" in Excel).')
            lines += text.count("\n")
            _check_counts(path, lines, lines * len(columns))
    yield from _rows(path, f"{path}, line", columns, records, cells_can_slip=True)


@contextmanager
def _in_workbook(path: Path, is_header: HeaderTest) -> Iterator[OpenTable | None]:
    import openpyxl

    _check_bytes(path)
    with _reading_workbook(path):
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise NoSuchTable(f"{path} unpacks to more than {MAX_UNPACKED_BYTES // 2**20} MiB.")
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    with closing(book):
        tables = []
        for sheet in book.worksheets:
            records = _sheet_records(path, sheet)
            if sheet.sheet_state == "visible" and (columns := _find_header(records, is_header)):
                records = _with_merged_cells_filled(path, sheet, records)
                rows = _rows(path, f"{path}, sheet {sheet.title}, row", columns, records, cells_can_slip=False)
                tables.append(OpenTable(columns, rows))
        if len(tables) > 1:
            raise UserError(
                f"{path} has that table on more than one sheet. Keep one, or save each as a file of its own."
            )
        yield tables[0] if tables else None


@contextmanager
def _reading_workbook(path: Path) -> Iterator[None]:
    try:
        yield
    except (UserError, OSError):
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise NoSuchTable(f"{path} is not an Excel workbook, or has a password.") from error


def _sheet_records(path: Path, sheet: Any) -> Iterator[Record]:
    cell_count = 0
    with _reading_workbook(path):
        sheet.reset_dimensions()  # what a workbook says of its own size is often wrong
        for number, cells in enumerate(sheet.iter_rows(values_only=True), 1):
            cell_count += len(cells)
            _check_counts(path, number, cell_count)
            yield number, list(map(_cell_text, cells))


def _with_merged_cells_filled(path: Path, sheet: Any, records: Iterator[Record]) -> Iterator[Record]:
    """A cell that is merged down a column holds for each of its rows, but is stored only in the first."""
    with _reading_workbook(path):
        merges = _merges_by_first_row(sheet)
    carried: dict[int, tuple[str, int]] = {}  # by column: the value, and the last row for which it holds
    for number, cells in records:
        carried = {column: merge for column, merge in carried.items() if number <= merge[1]}
        if carried and any(cells):
            cells += [""] * (max(carried) + 1 - len(cells))
            for column, (value, _) in carried.items():
                cells[column] = value
        for column, last_row in merges.get(number, ()):
            if column < len(cells):
                carried[column] = (cells[column], last_row)
        yield number, cells


def _merges_by_first_row(sheet: Any) -> dict[int, set[tuple[int, int]]]:
    """Return each merge's first column, from 0, and its last row. openpyxl gives them only by loading every cell."""
    from openpyxl.utils import column_index_from_string

    merges = defaultdict(set)
    text = b""
    with sheet._get_source() as source:
        for piece in iter(partial(source.read, PIECE), b""):
            text = text[-100:] + piece  # a tag may lie across two pieces
            for column, first_row, last_row in MERGED_CELLS.findall(text):
                merges[int(first_row)].add((column_index_from_string(column.decode()) - 1, int(last_row)))
    return merges


def _cell_text(cell: object) -> str:
    if cell is None:
        return ""
    if isinstance(cell, datetime):
        return cell.date().isoformat()
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell)


def _check_bytes(path: Path) -> None:
    if path.stat().st_size > MAX_BYTES:
        raise NoSuchTable(f"{path} is larger than the limit of {MAX_BYTES // 2**20} MiB.")


def _check_counts(path: Path, rows: int, cells: int) -> None:
    if rows > MAX_ROWS:
        raise NoSuchTable(f"{path} has more than the limit of {MAX_ROWS:,} rows.")
    if cells > MAX_CELLS:
        raise NoSuchTable(f"{path} has more than the limit of {MAX_CELLS:,} cells.")


def _find_header(records: Iterator[Record], is_header: HeaderTest) -> list[str]:
    """Return the header's cells and leave `records` below it. Return an empty list if there is no header."""
    for _, cells in islice(records, HEADER_WITHIN_ROWS):
        columns = [cell.strip() for cell in cells]
        if is_header(columns):
            return columns
    return []


def _rows(
    path: Path, prefix: str, columns: list[str], records: Iterable[Record], cells_can_slip: bool
) -> Iterator[Row]:
    """Yield the rows that hold something. In text, unlike in a sheet, a stray separator makes the later cells slip."""
    names = [column.lower() for column in columns]
    for name, count in Counter(names).items():
        if name and count > 1:
            raise UserError(f"{path} has more than one column named {name}.")
    row_count = 0
    for number, record in records:
        cells = [_unguarded(cell.strip()) for cell in record]
        if not any(cells) or _repeats_header(cells, names):
            continue
        row_count += 1
        _check_counts(path, row_count, row_count * len(names))
        place = Place(prefix, number)
        if cells_can_slip and any(cells[len(names) :]):
            raise UserError(f"{place}: {len(cells)} cells under {len(names)} columns. Quote cells that hold commas.")
        yield Row(place, dict(zip_longest(names, cells[: len(names)], fillvalue="")))


def _repeats_header(cells: list[str], names: list[str]) -> bool:
    return cells[0].lower() == names[0] and [cell.lower() for cell in cells] == names


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write each row as it comes. A table with other letters than ASCII gets the BOM that Excel needs to show them."""
    with replacing(path) as draft:
        # File names need not be valid Unicode, and one such name must not cost the whole table.
        with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(columns)
            writer.writerows([_guarded(cell) for cell in row] for row in rows)
        if not _is_ascii(draft):
            _prepend_bom(draft)


def _is_ascii(path: Path) -> bool:
    with path.open("rb") as file:
        return all(piece.isascii() for piece in iter(partial(file.read, PIECE), b""))


def _prepend_bom(path: Path) -> None:
    with tempfile.TemporaryFile(dir=path.parent) as copy, path.open("rb+") as file:
        shutil.copyfileobj(file, copy)
        copy.seek(0)
        file.seek(0)
        file.write(codecs.BOM_UTF8)
        shutil.copyfileobj(copy, file)


def _guarded(cell: object) -> object:
    """Add the leading apostrophe that keeps a spreadsheet from running text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _is_like_formula(cell) else cell


def _unguarded(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _is_like_formula(cell) else cell


def _is_like_formula(cell: str) -> bool:
    return cell.lstrip("'").startswith(FORMULA_STARTS)
