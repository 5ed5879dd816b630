"""The rows of the scan list: the session's entries that a worklist keeps, in its order."""

from bisect import bisect_left
from collections.abc import Iterator
from heapq import merge
from html import escape
from itertools import chain, islice
from typing import Any

from PySide6.QtCore import QAbstractTableModel, Qt
from PySide6.QtGui import QColor

from octreview.domain.patient import group_key
from octreview.domain.prediction import UNFAMILIAR, UNSURE
from octreview.gui.common.item_models import COLOUR, ROOT, TEXT, TIP, Index
from octreview.gui.common.theme import WARNING, class_colour
from octreview.reports.figures import joined
from octreview.review.entry import Entry
from octreview.review.project.record import FLAG
from octreview.review.session import Session
from octreview.review.worklists import BY_PATIENT, EVERYTHING, Keeps, Worklist

NAME_COLUMN, LABEL_COLUMN, FIRST_MODEL_COLUMN = range(3)
STEP = 3000


def flag_sign(entry: Entry) -> str:
    return "⚑" if entry.work.latest and entry.work.standing(FLAG) else ""


def short_answer(entry: Entry, model: int) -> str:
    answer = entry.answer(model)
    return "" if answer is None else (answer.call or UNFAMILIAR) + "?" * (answer.status == UNSURE)


class ScanTable(QAbstractTableModel):
    """An entry that starts to belong gains a row. One that stops keeps its row until the list is chosen again, so
    that grading never pulls the list from under the reader."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.entries = session.entries
        self.rows: list[int] = []  # indices into `entries`
        self.worklist = EVERYTHING
        self._keeps = EVERYTHING.keeps
        self._ranks: dict[int, tuple] = {}  # of the rows, unless they are in the entries' own order
        self._changed_since: set[int] | None = None  # while another list is being made
        grade = "Final" if session.role.adjudicating else "Grade"
        self._headings = ["Scan", "Label", *(card.name for card in session.cards), grade]

    def show_worklist(self, worklist: Worklist, keeps: Keeps) -> Iterator[None]:
        """Yields every `STEP` entries, so that a long list is made between events. The old one stays meanwhile."""
        rows: list[int] = []
        ranks: dict[int, tuple] = {}
        self._changed_since, runs, entries = set(), [], self.entries
        for start in range(0, len(entries), STEP):
            if start:
                yield
            runs.append(
                run := [index for index, entry in enumerate(entries[start : start + STEP], start) if keeps(entry)]
            )
            if rank := worklist.rank:
                ranks |= {index: (*rank(entries[index]), index) for index in run}
                run.sort(key=ranks.__getitem__)
        merged = merge(*runs, key=ranks.__getitem__) if worklist.rank else chain(*runs)
        while len(part := list(islice(merged, STEP))) == STEP:
            rows += part
            yield
        self.beginResetModel()
        self.worklist, self._keeps, self.rows, self._ranks = worklist, keeps, rows + part, ranks
        self.endResetModel()
        changed, self._changed_since = self._changed_since, None
        self.admit(changed or set(), None)

    def row_of(self, index: int) -> int | None:
        if self.worklist.rank and index not in self._ranks:
            return None
        row = self._place(index)
        return row if self.rows[row : row + 1] == [index] else None

    def _place(self, index: int) -> int:
        if self.worklist.rank:
            return bisect_left(self.rows, self._ranks[index], key=self._ranks.__getitem__)
        return bisect_left(self.rows, index)

    def admit(self, changed: set[int], current: int | None) -> None:
        if self._changed_since is not None:
            self._changed_since |= changed
        if self.worklist.by_priority:
            self._lift_newly_urgent(changed, current)
        new = sorted(index for index in changed if self.row_of(index) is None and self._keeps(self.entries[index]))
        if self.worklist.rank:
            self._ranks.update({index: self._rank_on_arrival(index, current) for index in new})
            new.sort(key=self._ranks.__getitem__)
        runs: dict[int, list[int]] = {}
        for index in new:
            runs.setdefault(self._place(index), []).append(index)
        for row, indices in reversed(runs.items()):
            self.beginInsertRows(ROOT, row, row + len(indices) - 1)
            self.rows[row:row] = indices
            self.endInsertRows()

    def _rank_on_arrival(self, index: int, current: int | None) -> tuple:
        assert self.worklist.rank
        rank = (*self.worklist.rank(self.entries[index]), index)
        if self.worklist.by_priority and current is not None and not self.entries[index].grade:
            return max(rank, (*self._ranks[current], *rank))  # at the earliest, right after the current row
        return rank

    def _lift_newly_urgent(self, changed: set[int], current: int | None) -> None:
        """A slower model can find a disease that the first one missed. Such a row leaves, to be admitted higher up."""
        assert self.worklist.rank
        for index in changed:
            ahead = index in self._ranks and (current is None or self._ranks[index] > self._ranks[current])
            if ahead and self.worklist.rank(self.entries[index])[0] < self._ranks[index][0]:
                self.beginRemoveRows(ROOT, row := self._place(index), row)
                del self.rows[row], self._ranks[index]
                self.endRemoveRows()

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
            return f"<p>{escape(entry.title)}</p>" + (f"<p>{escape(entry.problem)}</p>" if entry.problem else "")
        if column == NAME_COLUMN:
            return self._name(entry, index.row()) if role == TEXT else QColor(WARNING) if entry.problem else None
        if column == FIRST_MODEL_COLUMN and entry.problem:
            return "unreadable" if role == TEXT else QColor(WARNING)
        if column in (LABEL_COLUMN, len(self._headings) - 1):
            name = entry.scan.label if column == LABEL_COLUMN else entry.grade
            return name if role == TEXT else class_colour(name)
        model = column - FIRST_MODEL_COLUMN
        if role == TEXT:
            return short_answer(entry, model)
        return None if model in entry.declined else class_colour(entry.call(model))

    def _name(self, entry: Entry, row: int) -> str:
        name, scan = entry.title, entry.scan
        if self.worklist is BY_PATIENT and scan.patient:
            first = not row or group_key(self.entries[self.rows[row - 1]].scan) != group_key(scan)
            name = (
                joined(scan.patient, scan.eye, scan.iso_date, by=" · ") if first else f"     {name.rpartition('/')[2]}"
            )
        return joined(name, flag_sign(entry))
