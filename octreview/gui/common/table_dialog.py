"""This dialog shows a table, with a sentence above it and buttons below."""

from typing import Any

from PySide6.QtCore import QAbstractTableModel, Qt
from PySide6.QtWidgets import QDialog, QPushButton, QTableView, QVBoxLayout, QWidget

from octreview.gui.common.item_models import ROOT, TEXT, Index
from octreview.gui.common.theme import button, label, row
from octreview.reports.figures import Rows

WIDEST_COLUMN = 300


class RowsModel(QAbstractTableModel):
    def __init__(self, rows: Rows, parent: QWidget) -> None:
        super().__init__(parent)
        self._header, *self._body = rows

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self._body)

    def columnCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self._header)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = TEXT) -> Any:
        return self._header[section] if role == TEXT and orientation == Qt.Orientation.Horizontal else None

    def data(self, index: Index, role: int = TEXT) -> Any:
        return self._body[index.row()][index.column()] if role == TEXT else None


class TableDialog(QDialog):
    def __init__(self, parent: QWidget, title: str, note: str, rows: Rows, *buttons: QPushButton) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.rows = rows
        self.note = label(note)
        self.buttons = buttons
        self.view = view = QTableView(showGrid=False, wordWrap=False)
        view.setTabKeyNavigation(False)
        view.setModel(RowsModel(rows, self))
        view.verticalHeader().hide()
        header = view.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        header.setResizeContentsPrecision(50)
        header.setMaximumSectionSize(WIDEST_COLUMN)
        view.resizeColumnsToContents()
        header.setStretchLastSection(True)
        self.button_row = row(None, *buttons, button("Close", self.reject))
        self.column = QVBoxLayout(self)
        self.column.addWidget(self.note)
        self.column.addWidget(view, 1)
        self.column.addLayout(self.button_row)
        for action_button in buttons:
            action_button.clicked.connect(self.accept)
        self.resize(min(max(700, header.length() + 70), parent.window().width() - 60), 460)
