"""The left panel draws the list of scans."""

from PySide6.QtCore import QModelIndex, Qt, QTimer, Signal
from PySide6.QtGui import QResizeEvent, QShortcut
from PySide6.QtWidgets import QHeaderView, QTableView, QVBoxLayout, QWidget

from octreview.gui.browser.list_controls import ListControls
from octreview.gui.browser.scan_table import FIRST_MODEL_COLUMN, LABEL_COLUMN, NAME_COLUMN, ScanTable
from octreview.gui.common.theme import label, link_button, row
from octreview.review.state.review_state import ReviewState
from octreview.review.worklists import EVERYTHING
from octreview.support.text import counted


class ScanView(QTableView):
    def keyboardSearch(self, search: str) -> None:
        """A stray key must not jump to another scan."""

    def resizeEvent(self, event: QResizeEvent) -> None:
        """The current row stays in sight when a localizer takes some of the list's room."""
        super().resizeEvent(event)
        if event.size().height() < event.oldSize().height():
            self.scrollTo(self.currentIndex())


class ListPanel(QWidget):
    scrolled = Signal()

    def __init__(self, state: ReviewState) -> None:
        super().__init__()
        self._state, self._scans = state, state.scans
        self._following_state = False
        self.table = ScanTable(state.session, state.scans.rows, self)
        self.controls = ListControls(state)
        self.view = self._make_view()
        self.count = label(role="muted", wrap=False)
        self.show_all = link_button("Show all")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(8, 6, 2, 0)
        layout.addWidget(self.controls)
        layout.addWidget(self.view)
        layout.addLayout(row(self.count, self.show_all, stretched=self.count))

        self.controls.chosen.connect(self.view.setFocus)
        down_from_search = QShortcut(Qt.Key.Key_Down, self.controls.search)
        down_from_search.setContext(Qt.ShortcutContext.WidgetShortcut)
        down_from_search.activated.connect(self.view.setFocus)
        self.show_all.clicked.connect(self._show_all)
        self.view.selectionModel().currentRowChanged.connect(self._on_row)
        self.view.clicked.connect(self._on_row)  # the row may be current already, with a slice beside it on screen
        self.view.verticalScrollBar().valueChanged.connect(self.scrolled)
        self._stepper = QTimer(self)
        self._stepper.timeout.connect(self._take_step)
        self._scans.steps_pending.connect(self._stepper.start)
        self._scans.moved.connect(self._show_cursor)
        state.listed.connect(self._scroll_to_cursor)  # rows that came later may have gone in above it
        self._show_cursor()

    def _make_view(self) -> QTableView:
        view = ScanView(showGrid=False, wordWrap=False)
        view.setTabKeyNavigation(False)
        view.setModel(self.table)
        view.setAccessibleName("Scans")
        view.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        view.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        view.setTextElideMode(Qt.TextElideMode.ElideLeft)  # the end of a path tells scans apart
        font = view.font()
        font.setPointSizeF(font.pointSizeF() * 0.9)
        view.setFont(font)
        view.verticalHeader().hide()
        view.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        view.verticalHeader().setDefaultSectionSize(view.fontMetrics().height() + 8)
        header = view.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        header.setHighlightSections(False)
        header.setTextElideMode(Qt.TextElideMode.ElideRight)
        header.setSectionResizeMode(NAME_COLUMN, QHeaderView.ResizeMode.Stretch)
        for column in range(LABEL_COLUMN, self.table.columnCount()):
            header.resizeSection(column, view.fontMetrics().horizontalAdvance(self._widest_text(column)) + 12)
        view.setColumnHidden(LABEL_COLUMN, True)  # until a scan has one
        return view

    def _widest_text(self, column: int) -> str:
        if self._state.session.role.blind:
            return "UNGRADABLE"
        if FIRST_MODEL_COLUMN <= column < self.table.grade_column:
            return "unreadable"
        return "NORMAL"

    def in_view(self) -> list[int]:
        """Return the indices of the entries whose rows can be seen."""
        first = max(0, self.view.rowAt(0))
        count = self.view.height() // self.view.verticalHeader().defaultSectionSize()
        return self._scans.rows.indices[first : first + count]

    def refresh(self, changed: set[int]) -> None:
        self.view.setColumnHidden(LABEL_COLUMN, not self._state.session.labels)
        if not changed.isdisjoint(self.in_view()):
            self.view.viewport().update()
        self._show_count()

    def start_search(self) -> None:
        self.controls.search.setFocus()
        self.controls.search.selectAll()

    def _show_all(self) -> None:
        self._state.choice.show_only(EVERYTHING)
        self.controls.chosen.emit()

    def _take_step(self) -> None:
        self._scans.take_step()
        if self._scans.settled:
            self._stepper.stop()

    def _on_row(self, index: QModelIndex) -> None:
        if index.isValid() and not self._following_state:
            self._scans.go_to_row(index.row())

    def _show_cursor(self) -> None:
        cursor_row = self._scans.row
        if cursor_row is not None and cursor_row != self.view.currentIndex().row():
            self._following_state = True
            self.view.setCurrentIndex(self.table.index(cursor_row, NAME_COLUMN))
            self._following_state = False
        self._show_count()

    def _scroll_to_cursor(self) -> None:
        self.view.scrollTo(self.view.currentIndex())

    def _show_count(self) -> None:
        listed, total = len(self._scans.rows.indices), len(self._state.session.entries)
        text = counted(listed, "scan")
        if self._scans.row is not None:
            text = f"{self._scans.row + 1:,} of {text}"
        if listed < total:
            text += f" (of {total:,} in the folder)"
        self.count.setText(text)
        self.show_all.setVisible(self._state.choice.is_narrowed)
