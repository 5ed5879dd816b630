"""What all pages of the Analysis tab share."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QFrame, QHeaderView, QScrollArea, QTableWidgetItem, QVBoxLayout, QWidget

from octreview.analysis.cohort import Cohort, Subset
from octreview.gui.analysis.cell_table import CellTable
from octreview.gui.common.theme import ACCENT, MUTED, label
from octreview.reports.drill_down import Cell, LinkTable

COLUMN_GAP = 18


class Page(QWidget):
    opened = Signal(Subset)
    asked = Signal()  # its own controls have changed
    needs_reference = True

    def work(self) -> Callable[[Cohort], Any]:
        """What to work out in the background. It must not touch a widget."""
        raise NotImplementedError

    def show_result(self, result: Any) -> None:
        raise NotImplementedError

    def pictures(self) -> dict[str, QWidget]:
        """Those that can be saved, by name."""
        return {}


class Links(CellTable):
    """As tall as its rows, so that only the page scrolls."""

    opened = Signal(Subset)

    def __init__(self) -> None:
        super().__init__()
        self.rows: Sequence[Sequence[Cell]] = []
        self.setShowGrid(False)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 7)
        self.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.chosen.connect(self._open)

    def show_rows(self, rows: Sequence[Sequence[Cell]]) -> None:
        header, *self.rows = rows or [[]]
        self.setColumnCount(len(header))
        self.setRowCount(len(self.rows))
        self.setHorizontalHeaderLabels(list(map(str, header)))
        link = self.font()
        link.setUnderline(True)
        for line, row in enumerate(self.rows):
            for column, cell in enumerate(row):
                item = QTableWidgetItem(cell if isinstance(cell, str) else f"{len(cell.entries):,}")
                if isinstance(cell, Subset):
                    item.setForeground(QColor(ACCENT if cell.entries else MUTED))
                    item.setFont(link if cell.entries else self.font())
                self.setItem(line, column, item)
        self.resizeColumnsToContents()
        for column in range(len(header)):
            self.setColumnWidth(column, self.columnWidth(column) + COLUMN_GAP)
        scrolls = self.horizontalHeader().length() > self.window().width() // 2 + 200
        height = self.verticalHeader().length() + self.horizontalHeader().sizeHint().height()
        self.setFixedHeight(height + 2 + scrolls * self.horizontalScrollBar().sizeHint().height())
        self.setVisible(bool(rows))

    def _open(self, line: int, column: int) -> None:
        if isinstance(cell := self.rows[line][column], Subset):
            self.opened.emit(cell)


class Tables(QScrollArea):
    opened = Signal(Subset)

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.links: list[Links] = []
        self._texts: list[tuple[Any, Any]] = []
        self._stack = QVBoxLayout(page := QWidget())
        self._stack.setContentsMargins(0, 0, 0, 0)
        self._stack.setSpacing(3)
        self._stack.addStretch()
        self.setWidget(page)

    def show_tables(self, tables: Sequence[LinkTable]) -> None:
        while len(self.links) < len(tables):
            self.links.append(links := Links())
            self._texts.append(texts := (label(role="heading"), label(role="muted")))
            links.opened.connect(self.opened)
            for part in (texts[0], links, texts[1]):
                self._stack.insertWidget(self._stack.count() - 1, part)
        for at, (links, (title, note)) in enumerate(zip(self.links, self._texts, strict=True)):
            table = tables[at] if at < len(tables) else LinkTable("", [])
            title.setText(table.title)
            note.setText(table.note)
            links.show_rows(table.rows)


class TablesPage(Page):
    def __init__(self) -> None:
        super().__init__()
        self.tables = Tables()
        self.tables.opened.connect(self.opened)
        self.stack = QVBoxLayout(self)
        self.stack.setContentsMargins(0, 0, 0, 0)
        self.stack.addWidget(self.tables, 1)

    def show_result(self, result: Any) -> None:
        self.tables.show_tables(result)
