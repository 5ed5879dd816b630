"""These widgets show tables in which a click on a count lists its scans."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QFrame, QHeaderView, QLabel, QScrollArea, QTableWidgetItem, QVBoxLayout, QWidget

from octreview.analysis.cohort import Subset
from octreview.gui.analysis.cell_table import CellTable
from octreview.gui.common.theme import ACCENT, MUTED, RAISED, label
from octreview.reports.drill_down import Cell, DrillDownTable, Row

COLUMN_GAP = 18


class DrillDownView(CellTable):
    """It shows one table, and is as tall as its rows so that only the page scrolls."""

    opened = Signal(Subset)

    def __init__(self) -> None:
        super().__init__()
        self.rows: Sequence[Row] = []  # without the header
        self.setShowGrid(False)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 7)
        self.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.chosen.connect(self._open)

    def show_rows(self, rows: Sequence[Row]) -> None:
        """The first row is the header. Without any rows, the view hides."""
        header = rows[0] if rows else []
        self.rows = rows[1:]
        self.setColumnCount(len(header))
        self.setRowCount(len(self.rows))
        self.setHorizontalHeaderLabels([str(cell) for cell in header])
        self.clearSpans()
        for row, cells in enumerate(self.rows):
            for column, cell in enumerate(cells if len(cells) > 1 else [""] * len(header)):
                self.setItem(row, column, self._item(cell))
        self._fit_contents()
        for row, cells in enumerate(self.rows):
            if len(cells) == 1:  # only now, so that a heading does not widen the first column
                self._show_heading(row, str(cells[0]))
        self.setVisible(bool(rows))

    def _show_heading(self, row: int, text: str) -> None:
        item = QTableWidgetItem(text)
        item.setBackground(QColor(RAISED))
        self.setItem(row, 0, item)
        self.setSpan(row, 0, 1, self.columnCount())

    def _item(self, cell: Cell) -> QTableWidgetItem:
        if isinstance(cell, str):
            return QTableWidgetItem(cell)
        item = QTableWidgetItem(f"{len(cell.entries):,}")
        item.setForeground(QColor(ACCENT if cell.entries else MUTED))
        font = self.font()
        font.setUnderline(bool(cell.entries))
        item.setFont(font)
        return item

    def _fit_contents(self) -> None:
        self.resizeColumnsToContents()
        for column in range(self.columnCount()):
            self.setColumnWidth(column, self.columnWidth(column) + COLUMN_GAP)
        height = self.verticalHeader().length() + self.horizontalHeader().sizeHint().height() + 2
        likely_width = self.window().width() // 2 + 200  # the view may not have been laid out yet
        if self.horizontalHeader().length() > likely_width:
            height += self.horizontalScrollBar().sizeHint().height()
        self.setFixedHeight(height)

    def _open(self, row: int, column: int) -> None:
        cell = self.rows[row][min(column, len(self.rows[row]) - 1)]
        if isinstance(cell, Subset):
            self.opened.emit(cell)


class DrillDownPanel(QScrollArea):
    """It shows several tables one below the other, each with its title and note."""

    opened = Signal(Subset)

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.views: list[DrillDownView] = []
        self._titles: list[QLabel] = []
        self._notes: list[QLabel] = []
        content = QWidget()
        self._column = QVBoxLayout(content)
        self._column.setContentsMargins(0, 0, 0, 0)
        self._column.setSpacing(3)
        self._column.addStretch()
        self.setWidget(content)

    def show_tables(self, tables: Sequence[DrillDownTable]) -> None:
        """The views are used again, so that the keyboard's focus outlasts a refresh."""
        while len(self.views) < len(tables):
            self._add_view()
        for index, view in enumerate(self.views):
            table = tables[index] if index < len(tables) else DrillDownTable("")
            self._titles[index].setText(table.title)
            self._notes[index].setText(table.note)
            view.show_rows(table.rows)

    def _add_view(self) -> None:
        self._titles.append(label(role="heading"))
        self.views.append(DrillDownView())
        self._notes.append(label(role="muted"))
        self.views[-1].opened.connect(self.opened)
        self.views[-1].currentCellChanged.connect(partial(self._scroll_to, self.views[-1]))
        for widget in (self._titles[-1], self.views[-1], self._notes[-1]):
            self._column.insertWidget(self._column.count() - 1, widget)

    def _scroll_to(self, view: DrillDownView, row: int, *_: int) -> None:
        """The arrow keys move a view's cursor, which the page must follow."""
        if view.hasFocus():
            self.ensureVisible(0, view.y() + view.horizontalHeader().height() + view.rowViewportPosition(row))
