"""The left panel: search, filter and the list of scans."""

from PySide6.QtCore import QModelIndex, Qt, Signal
from PySide6.QtGui import QShortcut
from PySide6.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QHeaderView,
    QLineEdit,
    QTableView,
    QVBoxLayout,
    QWidget,
)

from octreview.gui.scan_table import FIRST_MODEL_COLUMN, LABEL_COLUMN, NAME_COLUMN, ScanTable
from octreview.gui.theme import label, link_button
from octreview.reports.figures import counted
from octreview.review.filters import EVERYTHING, Filter, standard_filters
from octreview.review.session import Session


class ScanList(QWidget):
    current_changed = Signal()
    scrolled = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.current: int | None = None  # an index into the session's entries
        self.table = ScanTable()
        self._filters = [EVERYTHING]
        self._standard_count = 1
        self.search = QLineEdit(placeholderText="Find a name or patient", clearButtonEnabled=True)
        self.filter = QComboBox(maxVisibleItems=24)
        self.filter.setAccessibleName("Filter")
        self.filter.setMinimumContentsLength(16)
        self.filter.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.count = label(role="muted", wrap=False)
        self.show_all = link_button("Show all")
        self.view = self._make_view()

        top, bottom = QHBoxLayout(), QHBoxLayout()
        top.addWidget(self.search, 4)
        top.addWidget(self.filter, 5)
        bottom.addWidget(self.count, 1)
        bottom.addWidget(self.show_all)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(8, 6, 2, 0)
        layout.addLayout(top)
        layout.addWidget(self.view)
        layout.addLayout(bottom)

        self.search.textChanged.connect(self._apply_filter)
        self.search.returnPressed.connect(self.view.setFocus)
        down = QShortcut(Qt.Key.Key_Down, self.search)
        down.setContext(Qt.ShortcutContext.WidgetShortcut)
        down.activated.connect(self.view.setFocus)
        self.filter.activated.connect(self._choose_filter)
        self.show_all.clicked.connect(self.clear_filter)
        self.view.selectionModel().currentRowChanged.connect(self._on_row)
        self.view.verticalScrollBar().valueChanged.connect(self.scrolled)

    def _make_view(self) -> QTableView:
        view = QTableView(showGrid=False, wordWrap=False)
        view.setTabKeyNavigation(False)
        view.setModel(self.table)
        view.setAccessibleName("Scans")
        view.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        view.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        view.setTextElideMode(Qt.TextElideMode.ElideLeft)  # the end of a path tells scans apart
        view.keyboardSearch = lambda text: None  # type: ignore[method-assign]  # a stray key must not jump
        font = view.font()
        font.setPointSizeF(font.pointSizeF() * 0.9)
        view.setFont(font)
        view.verticalHeader().hide()
        view.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        view.verticalHeader().setDefaultSectionSize(view.fontMetrics().height() + 8)
        view.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        view.horizontalHeader().setHighlightSections(False)
        return view

    def show_session(self, session: Session) -> None:
        self.current = None
        self.table.show_session(session)
        self._filters = standard_filters(session.cards, session.class_maps)
        self._standard_count = len(self._filters)
        header, width = self.view.horizontalHeader(), self.view.fontMetrics().horizontalAdvance
        header.setSectionResizeMode(NAME_COLUMN, QHeaderView.ResizeMode.Stretch)
        for column in range(LABEL_COLUMN, self.table.columnCount()):
            header.resizeSection(column, width("unreadable" if column == FIRST_MODEL_COLUMN else "NORMAL") + 12)
        self.view.setColumnHidden(LABEL_COLUMN, True)  # until a scan has one
        self.clear_filter()

    def update_entries(self, changed: set[int]) -> None:
        self.table.admit(changed)
        if self.view.isColumnHidden(LABEL_COLUMN) and any(self.table.entries[index].scan.label for index in changed):
            self.view.setColumnHidden(LABEL_COLUMN, False)
        if not changed.isdisjoint(self.visible()):
            self.view.viewport().update()
        if self.current is None and self.table.rows:
            self.select_row(0)
        self._show_count()

    def show_only(self, subset: Filter) -> None:
        """Offer and choose a passing filter, such as one cell of the confusion matrix."""
        self._set_filters([*self._filters[: self._standard_count], subset], self._standard_count)

    def start_search(self) -> None:
        self.search.setFocus()
        self.search.selectAll()

    def clear_filter(self) -> None:
        self._set_filters(self._filters[: self._standard_count], 0)

    def visible(self) -> list[int]:
        first = max(0, self.view.rowAt(0))
        return self.table.rows[first : first + self.view.height() // self.view.verticalHeader().defaultSectionSize()]

    def neighbour(self, step: int) -> int | None:
        row = self.view.currentIndex().row() + step
        return self.table.rows[row] if self.current is not None and 0 <= row < len(self.table.rows) else None

    def step(self, step: int) -> bool:
        """False at either end of the list."""
        if (index := self.neighbour(step)) is not None:
            self.select(index)
        return index is not None

    def select(self, index: int) -> None:
        if self.table.row_of(index) is None:
            self.clear_filter()
        self.select_row(self.table.row_of(index) or 0)

    def select_row(self, row: int) -> None:
        self.view.setCurrentIndex(self.table.index(row, NAME_COLUMN))

    def _set_filters(self, filters: list[Filter], chosen: int) -> None:
        self._filters = filters
        self.filter.clear()
        self.filter.addItems([each.name for each in filters])
        self.filter.setCurrentIndex(chosen)
        self.search.clear()
        self._choose_filter()

    def _choose_filter(self) -> None:
        self._apply_filter()
        self.view.setFocus()

    def _apply_filter(self) -> None:
        keeps, text = self._filters[self.filter.currentIndex()].keeps, self.search.text().strip().lower()
        self.table.set_filter(
            (lambda entry: text in f"{entry.scan.path} {entry.scan.patient}".lower() and keeps(entry))
            if text
            else keeps
        )
        if self.table.rows:
            self.select_row(0 if self.current is None else self.table.row_of(self.current) or 0)
        else:
            self.current = None
            self.current_changed.emit()
        self._show_count()
        self.scrolled.emit()

    def _on_row(self, row: QModelIndex) -> None:
        if row.isValid() and self.table.rows[row.row()] != self.current:
            self.current = self.table.rows[row.row()]
            self.current_changed.emit()
            self._show_count()

    def _show_count(self) -> None:
        shown, total = len(self.table.rows), len(self.table.entries)
        narrowed = self.filter.currentIndex() > 0 or bool(self.search.text())
        place = "" if self.current is None else f"{self.view.currentIndex().row() + 1:,} of "
        self.count.setText(place + counted(shown, "scan") + (f" (of {total:,} in the folder)" if narrowed else ""))
        self.show_all.setVisible(narrowed)
