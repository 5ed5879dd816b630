"""This reads the lines of the user's table of labels and patients, and tells it from the tables that we write."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from octreview.errors import UserError
from octreview.scans.decoding.decode import BY_SUFFIX, suffix_of
from octreview.scans.fields import known_id
from octreview.support.tables import NoSuchTable, Place, Row, has_columns, open_table, plain_name

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
# These are the names that each column may have, the surest first.
COLUMNS = {
    "file": ("path", "filepath", "imagepath", "file", "filename", "image", "imagename", "imageid", "scan", "directory"),
    "label": ("label", "bscanlabel", "diagnosis", "disease", "class"),
    "patient": ("patient", "patientid", "patientnumber", "subject", "subjectid"),
    "frame": ("frame",),
    "eye": ("eye", "laterality"),
    "date": ("date", "visitdate", "examdate"),
}
REQUIRED = (COLUMNS["file"], COLUMNS["label"] + COLUMNS["patient"])
# Our outputs hold copies of labels, which would go stale and then overrule the real ones. These columns mark them.
OUTPUT_COLUMNS = {
    "predictions": {"status", "prediction"},
    "error report": {"scan", "prediction", "confidence"},
    "comparison": {"predictiona", "predictionb"},
    "grades": {"reader", "grade"},
    "answers": {"reader", "question", "answer"},
    "history": {"time", "scan", "reader"},
    "key": {"pseudonym", "standsfor"},
    "measurements": {"volume", "slices", "cstum"},
    "lines": {"x", "ilm", "rpe", "bm"},
}
SPLIT_COLUMNS = {"path", "patient", "label", "subset"}
FORMATTED_AS_NUMBER = re.compile(r"(\d+)[.,]0{1,2}")
ROUNDED_BY_EXCEL = re.compile(r"\d([.,]\d+)?E\+\d+")


class SplitPath(NamedTuple):
    parts: tuple[str, ...]  # without the extension
    suffix: str


class Line(NamedTuple):
    """One row of a label table. An empty cell states nothing."""

    place: Place
    file: SplitPath
    frame: int | None  # None is every frame
    label: str
    patient: str
    eye: str  # as written
    date: str  # as written


@dataclass(frozen=True)
class LabelTable:
    path: Path
    lines: list[Line]


def read_label_table(path: Path, chosen: bool) -> LabelTable:
    """Give no lines for one of our own outputs, unless the user has `chosen` it."""
    with open_table(path, REQUIRED, None if chosen else _is_output) as table:
        if not chosen and _is_output(table.columns):
            return LabelTable(path, [])
        columns = _columns_by_field(table.columns)
        return LabelTable(path, [_line(row, columns) for row in table.rows if row.cells[columns["file"]]])


def is_label_table(path: Path) -> bool:
    """Tell by its header alone whether a file would serve as a label table, even if a fault keeps it from use."""
    if path.suffix.lower() not in TABLE_SUFFIXES or not path.is_file():
        return False
    try:
        with open_table(path, REQUIRED, _is_output) as table:
            return has_columns(table.columns, REQUIRED) and not _is_output(table.columns)
    except NoSuchTable:
        return False
    except UserError:  # it has such a table on several sheets
        return True


def split_path(path: str) -> SplitPath:
    """Split a path so that case, slashes, composed accents and whether the extension is given do not matter."""
    path = unicodedata.normalize("NFC", path).casefold().replace("\\", "/")
    suffix = suffix_of(path)
    if suffix not in BY_SUFFIX:
        suffix = ""
    parts = [part for part in path.removesuffix(suffix).split("/") if part not in ("", ".", "..")]
    return SplitPath(tuple(parts) or ("",), suffix)


def _is_output(columns: list[str]) -> bool:
    names = set(map(plain_name, columns)) - {"", "frame"}
    return names == SPLIT_COLUMNS or any(marks <= names for marks in OUTPUT_COLUMNS.values())


def _columns_by_field(columns: list[str]) -> dict[str, str]:
    by_plain_name = {plain_name(column): column.lower() for column in columns}
    found = {}
    for field, names in COLUMNS.items():
        if present := [by_plain_name[name] for name in names if name in by_plain_name]:
            found[field] = present[0]
    return found


def _line(row: Row, columns: dict[str, str]) -> Line:
    cells = {field: row.cells[column] for field, column in columns.items()}
    patient = _patient(cells.get("patient", ""))
    if ROUNDED_BY_EXCEL.fullmatch(patient):
        raise UserError(f"{row.place}: Excel has rounded the patient to {patient}. Format that column as text.")
    return Line(
        place=row.location,
        file=split_path(cells["file"]),
        frame=_frame(row, columns["frame"]) if cells.get("frame") else None,
        label=tidy_label(cells.get("label", "")),
        patient=patient,
        eye=_filled(cells.get("eye", "")),
        date=_filled(cells.get("date", "")),
    )


def _frame(row: Row, column: str) -> int:
    frame = row.number(column)
    if frame < 0 or not frame.is_integer():
        raise UserError(f"{row.place}: frame is {row.cells[column]}, but frames are counted from 0.")
    return int(frame)


# Cells repeat down a column. Caching makes the lines share one string, and saves the work.
_filled = lru_cache(1024)(known_id)


@lru_cache(1024)
def tidy_label(cell: str) -> str:
    words = unicodedata.normalize("NFKC", known_id(cell)).upper().split()
    return " ".join(words).rstrip(".")


@lru_cache(1024)
def _patient(cell: str) -> str:
    patient = known_id(cell)
    number = FORMATTED_AS_NUMBER.fullmatch(patient)
    return number[1] if number else patient
