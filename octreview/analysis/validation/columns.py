"""These are the columns by which a folder's scans can be divided into subgroups."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from octreview.analysis.validation.subgroups import EACH, MIXED, Cells, Grouping, cells_of, grouping_of
from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.evaluation.table_rows import FILE_COLUMNS, ScanName, column_for, rows_by_scan
from octreview.scans.corrections import NO_TABLE
from octreview.scans.folder import ScanFolder
from octreview.scans.labels.table import COLUMNS
from octreview.support.tables import plain_name, read_table

PATIENT, FOLDER = "patient", "folder"


class TableColumns:
    """They are all those of the label tables, and what the scans say of themselves wherever that comes from."""

    def __init__(self, folder: ScanFolder, scans: Sequence[Scan], parts: Sequence[ScanFolder] = ()) -> None:
        """If the scans were gathered from `parts` of the folder, it is the tables of those that count."""
        self._names: dict[str, str] = {}  # as they are spelled, by `_key`
        self._cells: dict[str, dict[ScanName, str]] = defaultdict(dict)
        for part in parts or [folder]:
            for path in tables_in_use(part):
                self._read(path, part.root, part.prefix_in(folder.root), scans)
        self.further_names = list(self._names.values())  # of the tables' columns that mean nothing to a `Scan`
        own = {
            "label": [scan.label for scan in scans],
            "eye": [scan.eye.value for scan in scans],
            "date": [scan.iso_date for scan in scans],
            FOLDER: [scan.path.partition("/")[0] if "/" in scan.path else "" for scan in scans],
            PATIENT: [scan.patient for scan in scans],
        }
        for name, values in own.items():
            if any(values) and name not in self._names:
                self._names[name] = name
                self._cells[name] = cells_of(scans, values)

    @property
    def names(self) -> list[str]:
        return list(self._names.values())

    def cells(self, name: str) -> Cells:
        return self._cells[self._known_key(name)]

    def groupings(self, requests: Sequence[str]) -> list[Grouping]:
        groupings = [self.grouping(request) for request in requests]
        if len({grouping.column for grouping in groupings}) < len(groupings):
            raise UserError("Ask for each column only once.")
        return groupings

    def grouping(self, request: str) -> Grouping:
        """A request is a column, as in `site`, with any edges of its bands, as in `age:50,70`, or with `:each`."""
        name, edges = request, ""
        if ":" in request and request.strip().lower() not in map(str.lower, self.names):
            name, _, edges = request.rpartition(":")
        key = self._known_key(name)
        if key in (PATIENT, FOLDER, "label"):  # these may be numbers, but are no quantities
            edges = edges or EACH
        return grouping_of(self._names[key], self._cells[key], edges.strip())

    def _known_key(self, name: str) -> str:
        """A table may call the label `Diagnosis`, or the patient `Subject`."""
        key = _key(name)
        meant = [key, *(field for field, names in COLUMNS.items() if key in names)]
        for candidate in meant:
            if candidate in self._names:
                return candidate
        raise UserError(f"There is no column {name}. These scans can be divided by {', '.join(self.names)}.")

    def _read(self, path: Path, root: Path, prefix: str, scans: Sequence[Scan]) -> None:
        if prefix:
            within = [scan for scan in scans if scan.path.startswith(prefix)]
            scans = [replace(scan, path=scan.path.removeprefix(prefix)) for scan in within]
        table = read_table(path, [FILE_COLUMNS])
        taken = {column_for(field, table) for field in COLUMNS}
        keys = {column: _key(column) for column in table.columns if column and column.lower() not in taken}
        for row, names in rows_by_scan(path, table, scans, root):
            names = [(prefix + file, frame) for file, frame in names]
            for column, key in keys.items():
                self._names.setdefault(key, column)
                if value := row.cells[column.lower()]:
                    _note(self._cells[key], names, value)


def _key(column: str) -> str:
    return plain_name(column) or column


def _note(cells: dict[ScanName, str], names: Sequence[ScanName], value: str) -> None:
    for name in names:
        if cells.setdefault(name, value).casefold() != value.casefold():
            cells[name] = MIXED


def tables_in_use(folder: ScanFolder) -> list[Path]:
    if folder.corrections.table == NO_TABLE:
        return []
    if folder.corrections.table:
        return [Path(folder.corrections.table)]
    return folder.label_tables()
