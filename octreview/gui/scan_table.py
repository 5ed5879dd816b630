"""The rows of the scan list: the session's entries that pass the filter, in folder order."""

from bisect import bisect_left
from collections.abc import Callable
from html import escape
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor

from octreview.gui.theme import WARNING, class_colour
from octreview.review.entry import Entry
from octreview.review.session import Session

Index = QModelIndex | QPersistentModelIndex
ROOT = QModelIndex()
# Looking an enum up on Qt is slow, and `data` runs hundreds of times a repaint.
TEXT, COLOUR, TIP = (int(getattr(Qt.ItemDataRole, name)) for name in ("DisplayRole", "ForegroundRole", "ToolTipRole"))
NAME_COLUMN, LABEL_COLUMN, FIRST_MODEL_COLUMN = range(3)


def scan_title(entry: Entry) -> str:
    scan = entry.scan
    return scan.path + f", slice {scan.frame + 1}" * (scan.frame > 0 or scan.volume.startswith(scan.path))


class ScanTable(QAbstractTableModel):
    """An entry that starts to pass the filter gains a row. One that stops keeps its row until the filter is set
    again, so that grading never pulls the list from under the reader."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[int] = []  # indices into `entries`, ascending
        self.entries: list[Entry] = []
        self._headings = ["Scan", "Label", "Grade"]
        self._keeps: Callable[[Entry], bool] = lambda entry: True

    def show_session(self, session: Session) -> None:
        self.beginResetModel()
        self.entries, self.rows = session.entries, []
        self._headings = ["Scan", "Label", *(card.name for card in session.cards), "Grade"]
        self.endResetModel()

    def set_filter(self, keeps: Callable[[Entry], bool]) -> None:
        self.beginResetModel()
        self._keeps = keeps
        self.rows = [index for index, entry in enumerate(self.entries) if keeps(entry)]
        self.endResetModel()

    def row_of(self, index: int) -> int | None:
        row = bisect_left(self.rows, index)
        return row if self.rows[row : row + 1] == [index] else None

    def admit(self, changed: set[int]) -> None:
        runs: dict[int, list[int]] = {}
        for index in sorted(changed):
            if self.row_of(index) is None and self._keeps(self.entries[index]):
                runs.setdefault(bisect_left(self.rows, index), []).append(index)
        for row, indices in reversed(runs.items()):
            self.beginInsertRows(ROOT, row, row + len(indices) - 1)
            self.rows[row:row] = indices
            self.endInsertRows()

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self._headings)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = TEXT) -> Any:
        return self._headings[section] if role == TEXT and orientation == Qt.Orientation.Horizontal else None

    def data(self, index: Index, role: int = TEXT) -> Any:
        if role not in (TEXT, COLOUR, TIP):
            return None
        entry, column = self.entries[self.rows[index.row()]], index.column()
        if role == TIP:
            return f"<p>{escape(scan_title(entry))}</p>" + (f"<p>{escape(entry.problem)}</p>" if entry.problem else "")
        if column == NAME_COLUMN:
            return scan_title(entry) if role == TEXT else QColor(WARNING) if entry.problem else None
        if column == FIRST_MODEL_COLUMN and entry.problem:
            return "unreadable" if role == TEXT else QColor(WARNING)
        if column == LABEL_COLUMN:
            name = entry.scan.label
        else:
            name = entry.grade if column == len(self._headings) - 1 else entry.call(column - FIRST_MODEL_COLUMN)
        return name if role == TEXT else class_colour(name)
