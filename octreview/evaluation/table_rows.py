"""This finds the scans that each row of a table is about, by the rules that hold for a table of labels."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.scans.labels.table import COLUMNS, LabelTable, Line, split_path
from octreview.scans.labels.table_paths import PathIndex
from octreview.support.tables import Row, Table, plain_name

ScanName = tuple[str, int]  # a path and a frame
FILE_COLUMNS = COLUMNS["file"]


def column_for(field: str, table: Table) -> str:
    """Return the key of the cells that hold one of a label table's fields, or nothing if the table lacks it."""
    present = {plain_name(column): column.lower() for column in table.columns}
    return next((present[name] for name in COLUMNS[field] if name in present), "")


def rows_by_scan(path: Path, table: Table, scans: Sequence[Scan], root: Path) -> Iterator[tuple[Row, list[ScanName]]]:
    """Yield each row that names any scan, with all that it could mean. Without a frame it means every frame."""
    frames = defaultdict(list)
    for scan in scans:
        frames[scan.path].append(scan.frame)
    file_column, frame_column = column_for("file", table), column_for("frame", table)
    rows = [row for row in table.rows if row.cells[file_column]]
    lines = [Line(row.location, split_path(row.cells[file_column]), None, "", "", "", "") for row in rows]
    for row, files in zip(rows, PathIndex(frames, root).files_named(LabelTable(path, lines)), strict=True):
        wanted = _frame(row, frame_column)
        names = [(file, frame) for file in files for frame in frames[file] if wanted in (None, frame)]
        if names:
            yield row, names


def _frame(row: Row, column: str) -> float | None:
    if not column or not row.cells[column]:
        return None
    frame = row.number(column)
    if frame < 0 or not frame.is_integer():
        raise UserError(f"{row.place}: {row.cells[column]} is no frame. They are whole numbers, counted from 0.")
    return frame
