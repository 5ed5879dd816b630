"""This presents the scan list to a Qt view: the tree's rows where there is a tree, and otherwise one for each scan."""

from collections.abc import Sequence
from html import escape
from typing import Any

from PySide6.QtCore import QAbstractListModel, QObject, Qt

from octreview.gui.browser.row_text import RowText, scan_text, tree_text
from octreview.gui.common.item_models import ROOT, TEXT, TIP, Index
from octreview.review.open_folder.session import Session
from octreview.review.state.scan_list import ScanList
from octreview.review.state.tree.nodes import Row


class ListModel(QAbstractListModel):
    def __init__(self, session: Session, scans: ScanList, parent: QObject) -> None:
        super().__init__(parent)  # without a parent, a garbage collection on any thread could delete it
        self._session, self._scans = session, scans

    @property
    def cursor_row(self) -> int | None:
        return self._scans.tree_row if self._scans.tree else self._scans.row

    def rowCount(self, parent: Index = ROOT) -> int:
        tree = self._scans.tree
        return 0 if parent.isValid() else len(tree.rows if tree else self._scans.rows.indices)

    def data(self, index: Index, role: int = TEXT) -> Any:
        if role in (TEXT, Qt.ItemDataRole.AccessibleTextRole):
            return self.text(index.row()).spoken
        if role == TIP:
            return "".join(f"<p>{escape(line)}</p>" for line in self.text(index.row()).tips if line)
        return None

    def tree_row(self, number: int) -> Row | None:
        return self._scans.tree.rows[number] if self._scans.tree else None

    def text(self, number: int) -> RowText:
        if row := self.tree_row(number):
            return tree_text(self._session, row)
        return scan_text(self._session, self._scans.rows.indices[number])

    def scans_of(self, number: int) -> Sequence[int]:
        """Return the indices of all scans that a row stands for."""
        row = self.tree_row(number)
        return row.indices if row else [self._scans.rows.indices[number]]

    def opening_scan(self, number: int) -> int:
        tree = self._scans.tree
        return tree.opening_scan(tree.rows[number]) if tree else self._scans.rows.indices[number]

    def row_of(self, index: int) -> int | None:
        return (self._scans.tree or self._scans.rows).row_of(index)

    def reset(self) -> None:
        """All rows are equally high, so starting afresh costs a view no more than being told of each change."""
        self.beginResetModel()
        self.endResetModel()
