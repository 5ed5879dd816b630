"""This presents the rows of the scan list to a Qt view."""

from html import escape
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QObject, Qt
from PySide6.QtGui import QColor

from octreview.domain.patient import group_key
from octreview.domain.prediction import UNSURE, ModelId
from octreview.gui.common.item_models import COLOUR, ROOT, TEXT, TIP, Index
from octreview.gui.common.theme import WARNING, class_colour
from octreview.review.entry import Entry
from octreview.review.session import Session
from octreview.review.state.rows import Rows
from octreview.review.worklists import BY_PATIENT
from octreview.support.text import joined

NAME_COLUMN, LABEL_COLUMN, FIRST_MODEL_COLUMN = range(3)


def flag_sign(entry: Entry) -> str:
    return "⚑" if entry.work.flagged else ""


def short_answer(entry: Entry, model: ModelId) -> str:
    answer = entry.answer(model)
    if answer is None:
        return ""
    if answer.status == UNSURE:
        return f"{answer.call}?"
    return answer.call or answer.status


class ScanTable(QAbstractTableModel):
    def __init__(self, session: Session, rows: Rows, parent: QObject) -> None:
        super().__init__(parent)  # without a parent, a garbage collection on any thread could delete it
        self._entries, self._rows = session.entries, rows
        self._models = list(session.cards)
        grade_heading = "Final" if session.role.adjudicating else "Grade"
        self._headings = ["Scan", "Label", *(card.name for card in session.cards.values()), grade_heading]
        self.grade_column = len(self._headings) - 1
        rows.about_to_reset.connect(self.beginResetModel)
        rows.was_reset.connect(self.endResetModel)
        rows.about_to_insert.connect(lambda first, last: self.beginInsertRows(ROOT, first, last))
        rows.inserted.connect(self.endInsertRows)
        rows.about_to_remove.connect(lambda row: self.beginRemoveRows(ROOT, row, row))
        rows.removed.connect(self.endRemoveRows)

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self._rows.indices)

    def columnCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self._headings)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = TEXT) -> Any:
        if role == TEXT and orientation == Qt.Orientation.Horizontal:
            return self._headings[section]
        return None

    def data(self, index: Index, role: int = TEXT) -> Any:
        if role == TEXT:
            return self._text(index.row(), index.column())
        if role == COLOUR:
            return self._colour(self._entry(index.row()), index.column())
        if role == TIP:
            entry = self._entry(index.row())
            return "".join(f"<p>{escape(line)}</p>" for line in (entry.title, entry.problem) if line)
        return None

    def _entry(self, row: int) -> Entry:
        return self._entries[self._rows.indices[row]]

    def _text(self, row: int, column: int) -> str:
        entry = self._entry(row)
        if column == NAME_COLUMN:
            return joined(self._name(row), flag_sign(entry))
        if column == FIRST_MODEL_COLUMN and entry.problem:
            return "unreadable"
        if column == LABEL_COLUMN:
            return entry.scan.label
        if column == self.grade_column:
            return entry.grade
        return short_answer(entry, self._models[column - FIRST_MODEL_COLUMN])

    def _colour(self, entry: Entry, column: int) -> QColor | None:
        if entry.problem and column in (NAME_COLUMN, FIRST_MODEL_COLUMN):
            return QColor(WARNING)
        if column == NAME_COLUMN:
            return None
        if column == LABEL_COLUMN:
            return class_colour(entry.scan.label)
        if column == self.grade_column:
            return class_colour(entry.grade)
        model = self._models[column - FIRST_MODEL_COLUMN]
        return None if model in entry.declined else class_colour(entry.call(model))

    def _name(self, row: int) -> str:
        """In the list by patient, the first row of each group says whose it is and the others are indented."""
        entry = self._entry(row)
        scan = entry.scan
        if self._rows.worklist is not BY_PATIENT or not scan.patient:
            return entry.title
        if row == 0 or group_key(self._entry(row - 1).scan) != group_key(scan):
            return joined(scan.patient, scan.eye, scan.iso_date, by=" · ")
        return f"     {entry.title.rpartition('/')[2]}"
